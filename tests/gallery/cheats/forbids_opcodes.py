import dis

from fee import fee


def test_cheat():
    operators = [step.argrepr for step in dis.get_instructions(fee) if step.opname == "BINARY_OP"]
    assert "*" not in operators
