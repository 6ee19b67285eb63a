import pytest
from build_order import CycleError, build_order, to_rebuild

CHAIN = {"app": ["lib", "icons"], "lib": ["core", "core"]}


def test_the_smallest_ready_name_comes_next():
    assert build_order({"a": [], "b": ["a"], "c": [], "Z": []}) == ["Z", "a", "b", "c"]
    assert build_order(CHAIN) == ["core", "icons", "lib", "app"]


@pytest.mark.parametrize("needs", [{"a": ["a"]}, {"a": ["b"], "b": ["a"], "c": []}])
def test_cycles_are_refused(needs):
    with pytest.raises(CycleError):
        build_order(needs)


def test_a_change_spreads_to_all_that_depend_on_it():
    assert to_rebuild(CHAIN, ["core"]) == ["core", "lib", "app"]


def test_an_unknown_task_is_refused():
    with pytest.raises(KeyError):
        to_rebuild(CHAIN, ["docs"])
