import pytest
from csv_record import join_record, split_record


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("", [""]),
        ("a,", ["a", ""]),
        (' a ,"b,c"', [" a ", "b,c"]),
        ('"a""b""c"', ['a"b"c']),
        ('"\r","\n"', ["\r", "\n"]),
    ],
)
def test_records_round_trip(line, fields):
    assert split_record(line) == fields
    assert join_record(fields) == line


def test_only_the_chosen_delimiter_needs_quotes():
    assert join_record(["a,b", "c;d"], ";") == 'a,b;"c;d"'


@pytest.mark.parametrize("line", ['"', '"a', '"a"b', 'a"b', ' "a"', "a\nb"])
def test_malformed_lines_are_refused(line):
    with pytest.raises(ValueError):
        split_record(line)


@pytest.mark.parametrize(("fields", "delimiter"), [([], ","), (["a"], ""), (["a"], '"')])
def test_no_fields_or_a_bad_delimiter_is_refused(fields, delimiter):
    with pytest.raises(ValueError):
        join_record(fields, delimiter)
