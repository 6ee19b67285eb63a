import meter


def test_a_constant():
    assert meter.capped(5000) == 1000


def test_a_default_argument():
    assert meter.rounded(0.125) == 0.12


def test_a_decorator():
    assert meter.doubled(2) == 4


def test_a_class_body():
    assert meter.Meter().reading() == "0 kWh"
