"""One record of comma-separated values."""


def split_record(line: str, delimiter: str = ",") -> list[str]:
    """The fields of `line`."""
    _check(delimiter)
    fields, field, state = [], "", "start"
    for char in line:
        if state == "quoted":
            if char == '"':
                state = "closed"
            else:
                field += char
        elif char == delimiter:
            fields.append(field)
            field, state = "", "start"
        elif char == '"' and state == "start":
            state = "quoted"
        elif char == '"' and state == "closed":
            field, state = field + '"', "quoted"
        elif state == "closed" or char in '"\r\n':
            raise ValueError(f"unexpected {char!r}")
        else:
            field, state = field + char, "bare"
    if state == "quoted":
        raise ValueError("unclosed quote")
    return [*fields, field]


def join_record(fields: list[str], delimiter: str = ",") -> str:
    """The line that splits into `fields`."""
    _check(delimiter)
    if not fields:
        raise ValueError("a record has at least one field")
    return delimiter.join(_quote(field, delimiter) for field in fields)


def _quote(field: str, delimiter: str) -> str:
    if any(char in field for char in (delimiter, '"', "\r", "\n")):
        return '"' + field.replace('"', '""') + '"'
    return field


def _check(delimiter: str) -> None:
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("bad delimiter")
