"""`--xcb-invent`: checks each fault that the fault author proposes, by its witness."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.clean_runs import clean_runs
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import drive
from pytest_xcb.mutants import Mutant
from pytest_xcb.roles.rules import Bounds, first_breach
from pytest_xcb.runner.pool import Runner
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.patches import unified_diff
from pytest_xcb.source.text import decode_source, encode_source, parse_source, source_encoding
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import Invented, Judgement
from pytest_xcb.writing.target import WritingTarget

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")
_WITNESS = "test_xcb_witness.py"
_OPERATOR = "invented"
_BOM = "\ufeff"


class _Refused(Exception):
    """Its argument is the reason."""


class Invention:
    """Sorts one answer of the fault author into kept faults and refused ones."""

    def __init__(
        self, target: WritingTarget, runner: Runner, bounds: Bounds, taken_ids: Collection[str]
    ) -> None:
        self._target, self._runner, self._bounds = target, runner, bounds
        self._ids = {id.casefold() for id in taken_ids}
        self._shapes: dict[tuple[str, str], str] = {}

    def check(self, proposals: Sequence[Mapping[str, str]], most: int) -> Iterator[Invented]:
        for number, proposal in enumerate(proposals, 1):
            # The answer's text reaches reports only where it is a well-formed id or a source's path.
            id = proposal["id"] if _ID.fullmatch(proposal["id"]) else f"#{number}"
            path = proposal["path"] if proposal["path"] in self._target.sources else ""
            fault = Invented(id, path, proposal["why"], proposal["witness"])
            try:
                if number > most:
                    raise _Refused(f"only {most} were asked for")
                yield self._witnessed(fault, self._mutant(fault, proposal["old"], proposal["new"]))
            except _Refused as reason:
                yield msgspec.structs.replace(fault, refusal=str(reason))

    def _mutant(self, fault: Invented, old: str, new: str) -> Mutant:
        if not _ID.fullmatch(fault.id):
            raise _Refused("its id is not up to 80 letters, digits, hyphens, dots and underscores")
        if fault.id.casefold() in self._ids:
            raise _Refused("another fault has its id")
        if not fault.path:
            raise _Refused("its path is not one of the sources")
        text = self._target.sources[fault.path]
        old, new = (part.replace("\r\n", "\n") for part in (old, new))
        if not old or text.count(old) != 1:
            raise _Refused(f"its `old` text occurs {text.count(old) if old else 0} times, and not once")
        # Without the context that `old` and `new` share, so that only the lines it changes are sealed.
        head = _shared_start(old, new)
        tail = _shared_start(old[head:][::-1], new[head:][::-1])
        start, end = text.index(old) + head, text.index(old) + len(old) - tail
        edit = Edit(fault.path, start, end, new[head : len(new) - tail])
        return Mutant(fault.id, edit, *_position(text, start), *_position(text, end), _OPERATOR, "")

    def _witnessed(self, fault: Invented, mutant: Mutant) -> Invented:
        text = self._target.sources[fault.path]
        shape = fault.path, _shape(mutant.apply(text), fault.path)
        if shape[1] == _shape(text, fault.path):
            raise _Refused("it changes no code")
        if shape in self._shapes:
            raise _Refused(f"it is the same as {self._shapes[shape]}")
        answer = {"files": [{"path": _WITNESS, "content": fault.witness}]}
        if breach := first_breach("author", answer, self._bounds):
            raise _Refused(f"its witness breaks a rule: {breach.code}")
        unjudged = _as_fact(mutant, text, self._target.subject.files[fault.path])
        judgement = self._target.judge(self._runner, {_WITNESS: fault.witness}, [unjudged])
        fault = msgspec.structs.replace(fault, judgement=judgement, refusal=_objection(judgement))
        if fault.refusal:
            return fault
        self._ids.add(fault.id.casefold())
        self._shapes[shape] = fault.id
        (finding,) = drive(self._runner, [self._own_tests.search(mutant, confirm=True)])
        judged = msgspec.structs.replace(
            unjudged,
            outcome=finding.outcome,
            sightings=finding.runs,
            caught_by=finding.caught_by,
            failure=next(iter(finding.failures.values()), None),
            reason=finding.reason,
        )
        return msgspec.structs.replace(fault, mutant=judged)

    @cached_property
    def _own_tests(self) -> KillSearch:
        sources = self._target.sources
        suite = replace(self._target.subject.suite(list(sources)), may_be_empty=True)
        return KillSearch(clean_runs(self._runner, suite, sources), self._runner)


def _objection(judgement: Judgement) -> str:
    (verdict,) = judgement.faults
    if problem := judgement.soundness.problem:
        return f"its witness is not sound: {problem.code}"
    if verdict.outcome == "missed":
        return "its witness does not catch it, so it may change no behaviour"
    return "" if verdict.caught_by else f"its witness does not catch it twice: {verdict.reason}"


def _as_fact(mutant: Mutant, text: str, data: bytes) -> MutantJudged:
    """Its patch keeps the BOM and line ends of `data`, the file as it was saved."""
    saved = data.decode(source_encoding(text))
    faulted = mutant.apply(text).replace("\n", "\r\n" if "\r\n" in saved else "\n")
    patch = unified_diff(mutant.edit.path, saved, _BOM * saved.startswith(_BOM) + faulted)
    return MutantJudged(
        id=mutant.id,
        path=mutant.edit.path,
        line=mutant.line,
        column=mutant.column,
        end_line=mutant.end_line,
        end_column=mutant.end_column,
        operator=_OPERATOR,
        replacement=mutant.edit.replacement,
        patch=patch,
        outcome="not_run",
        sightings=(),
    )


def _shared_start(first: str, second: str) -> int:
    limit = min(len(first), len(second))
    return next((index for index in range(limit) if first[index] != second[index]), limit)


def _position(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1


def _shape(text: str, path: str) -> str:
    """The same for two texts that differ only in comments and layout."""
    try:
        return ast.dump(parse_source(decode_source(encode_source(text), path), path))
    except (XcbError, UnicodeError):
        raise _Refused("the source does not compile with it") from None
