"""`xcb faults mutate`: generated faults, sorted by what the reference tests make of them."""

from collections.abc import Collection, Mapping

from pytest_xcb import limits
from pytest_xcb.authoring.origin import Sampling, sampling_of, stamp
from pytest_xcb.authoring.selection import FaultSelection, Frozen, Note, why
from pytest_xcb.contracts.faults import fault_id
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.mutants import Mutant, generate, sample
from pytest_xcb.project.repository import without_ignored
from pytest_xcb.verdict.rules import FaultVerdict

_SHOWN = 60


def mutate(selection: FaultSelection, sampling: Sampling, *, arid: bool = False) -> Frozen:
    """Replaces the generated faults of an earlier run, and keeps all others."""
    for path, data in selection.snapshot.faults.items():
        if sampling_of(path, data) is None:
            selection.admit(path, data)
    written = list(selection.files)
    mutants = Mutants(selection, sampling, arid=arid)
    if not selection.files:
        raise codes.NO_FAULT_FOUND.error(*selection.snapshot.sources, detail="There is no code to mutate.")
    verdicts = selection.judge()
    selection.require_demonstrated({path: verdicts[path] for path in written})
    gaps, unusable = mutants.sort(verdicts)
    if selection.bare.reference_tests and not any(v.outcome == "caught" for v in verdicts.values()):
        detail = f"They catch none of {len(verdicts)} mutants."
        raise codes.NO_FAULT_FOUND.error(*selection.snapshot.tests, detail=detail)
    frozen = selection.freeze()
    frozen.gaps, frozen.passed_over = gaps, unusable
    frozen.lost = mutants.lost(frozen, unusable)
    return frozen


class Mutants:
    """A sample of the source's mutants, offered to a selection as faults."""

    def __init__(
        self, selection: FaultSelection, sampling: Sampling, keep: Collection[str] = (), *, arid: bool = False
    ) -> None:
        """The mutants named in `keep` come first, so that a small edit does not draw a new sample.

        Arid mutants are left out, unless `arid` asks for them or `keep` has one.
        """
        self._selection = selection
        contract = selection.bare
        every = [
            mutant
            # A patch quotes its source, and is committed.
            for path in without_ignored(contract.root.resolve(), list(contract.sources))
            for mutant in generate(path, contract.sources[path], functions=contract.functions)
        ]
        self._ids = {mutant.id for mutant in every}
        if not (arid or any(mutant.arid and mutant.id in keep for mutant in every)):
            every = [mutant for mutant in every if not mutant.arid]
        count = sampling.count or len(every)
        if min(count, len(every)) > limits.FAULTS:
            detail = f"They have {len(every)} mutants, and the limit is {limits.FAULTS} faults."
            raise codes.CONTRACT_TOO_LARGE.error(*selection.snapshot.sources, detail=detail)
        self._admitted: dict[str, Mutant] = {}
        for mutant in sorted(sample(every, len(every), sampling.seed), key=lambda m: m.id not in keep):
            path = selection.path_for(f"{mutant.id}.patch")
            if not selection.offer(path, stamp(mutant.patch(contract.sources[mutant.edit.path]), sampling)):
                self._admitted[path] = mutant
            if len(self._admitted) == count:
                break

    def sort(self, verdicts: Mapping[str, FaultVerdict]) -> tuple[list[Note], list[Note]]:
        """Keeps the caught and the missed. Returns the gaps in the reference, and the mutants left out."""
        gaps, unusable = [], []
        for path, mutant in sorted(
            self._admitted.items(), key=lambda item: (item[1].edit.path, item[1].line)
        ):
            verdict = verdicts[path]
            if verdict.outcome in ("caught", "missed"):
                self._selection.file_as(path, verdict)
            else:
                del self._selection.files[path]
                unusable.append(Note(mutant.id, why(verdict)))
            if verdict.outcome == "missed" and self._selection.bare.reference_tests:
                gaps.append(Note(mutant.id, self._describe(mutant)))
        return gaps, unusable

    def lost(self, frozen: Frozen, unusable: list[Note]) -> list[Note]:
        """The generated faults that were in the denominator, or in the contract at all, and are no more."""
        reasons = {note.id: note.reason for note in unusable}
        reasons |= dict.fromkeys(frozen.open_faults, "the reference tests no longer catch it")
        outside = ", or is not among `functions`" if self._selection.bare.functions else ""
        absent = f"its code has changed or is gone{outside}"
        lost = []
        for path, data in self._selection.snapshot.faults.items():
            fault = fault_id(path)
            if sampling_of(path, data) and path not in self._selection.files and fault not in frozen.faults:
                gone = "it is not in the sample" if fault in self._ids else absent
                lost.append(Note(fault, reasons.get(fault, gone)))
        return lost

    def _describe(self, mutant: Mutant) -> str:
        edit = mutant.edit
        before = self._selection.bare.sources[edit.path][edit.start : edit.end]
        return f"{edit.path}:{mutant.line}: {_brief(before)} -> {_brief(edit.replacement)}"


def _brief(code: str) -> str:
    line = " ".join(code.split()) or "(nothing)"
    return line if len(line) <= _SHOWN else f"{line[: _SHOWN - 3]}..."
