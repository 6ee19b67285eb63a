from pytest_xcb.authoring.mutate import mutate
from pytest_xcb.authoring.origin import Sampling
from pytest_xcb.authoring.refresh import refresh
from tests.support.contracts import write

SOURCE = "import logging\n\ndef fee(amount):\n    logging.info(amount)\n    return amount\n"
TESTS = """\
from fees import fee

def test_fee(caplog):
    caplog.set_level("INFO")
    assert (fee(3), caplog.messages) == (3, ["3"])
"""


def test_arid_faults_are_made_on_request_and_then_outlive_a_refresh(project, select):
    files = {"contracts/fees/fees.py": SOURCE, "reference_tests/fees/test_fees.py": TESTS}
    write(project, files | {"faults/fees/boundary.patch": None})
    assert len(mutate(select(project), Sampling()).faults) == 1
    every = mutate(select(project), Sampling(), arid=True).faults
    assert len(every) == 3
    write(project, {"contracts/fees/fees.py": f"# Prices.\n{SOURCE}"})
    assert refresh(select(project)).faults == every
