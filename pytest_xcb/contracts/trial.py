"""Runs one suite on the correct source, the controls and the faults, blind to which is which."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, cycle, islice, zip_longest

from pytest_xcb.contracts.model import Fault, LoadedContract
from pytest_xcb.contracts.staging import candidate_files, hidden_paths, reference_files
from pytest_xcb.diagnostics.judging import SOURCE_TOO_DEEP
from pytest_xcb.disguise import disguise
from pytest_xcb.runner.bytecode import precompiled
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job, Suite, TimeLimits
from pytest_xcb.source.text import encode_source
from pytest_xcb.verdict.results import Purpose, Run

CONTROLS = 4
"""One before the faults, two hidden among them, one after."""

FAULT_TEXTS = 6
"""With fewer faults than this, rechecks make up the number: too few texts could be told from the controls
by luck."""

_SHUFFLED_TOGETHER = 16
"""So few that a disguise is still cached when its second run comes."""

CHANCE: random.Random = random.SystemRandom()
"""Draws each attempt's disguises and its order of runs."""


@dataclass(frozen=True)
class TrialStep:
    purpose: Purpose
    seed: int
    variant: str = ""
    fault: Fault | None = None
    draw: int = 0
    """Tells the disguises of one fault apart."""


class Variants:
    """The bytes to stage for each step. A fault's are the same in every run under one `seed`."""

    def __init__(self, contract: LoadedContract, levels: Mapping[str, str], seed: str) -> None:
        self._contract, self.levels, self.seed = contract, levels, seed
        label = "+".join(sorted(set(levels.values())))
        self.controls = tuple(f"{label}-{number}" for number in range(1, CONTROLS + 1))
        counted = [fault for fault in contract.faults if not fault.open]
        self.rechecks = tuple(islice(cycle(counted), max(FAULT_TEXTS - len(counted), 0)))

    def control(self, number: int) -> TrialStep:
        return TrialStep("control", number % len(HASH_SEEDS), self.controls[number])

    def recheck_steps(self) -> list[TrialStep]:
        return [
            TrialStep("recheck", (draw + 1) % len(HASH_SEEDS), fault.id, fault, draw)
            for draw, fault in enumerate(self.rechecks)
        ]

    def made_ahead(self) -> Iterator[object]:
        """Each step of this makes and compiles one of the first disguises, which a run then finds cached."""
        faults = (fault for fault in self._contract.faults if not fault.open)
        steps = chain(map(self.control, range(CONTROLS)), fault_steps(faults)[::2], self.recheck_steps())
        return (precompiled(self.overlay(step)) for step in islice(steps, _SHUFFLED_TOGETHER))

    def overlay(self, step: TrialStep) -> dict[str, bytes]:
        sources = step.fault.apply(self._contract.sources) if step.fault else self._contract.sources
        if step.purpose in ("correct", "reordered"):
            return {path: encode_source(text) for path, text in sources.items()}
        seed = f"{self.seed}\0{step.purpose}\0{step.variant}\0{step.draw}\0"
        return {path: _disguised(path, text, seed, self.levels.get(path)) for path, text in sources.items()}


def fresh_seed() -> str:
    """New for each attempt. Reports show what a test saw of a control, and the next could be told."""
    return CHANCE.randbytes(16).hex()


@lru_cache(maxsize=64)
def _disguised(path: str, text: str, seed: str, level: str | None) -> bytes:
    try:
        return encode_source(disguise(text, (seed + path).encode(), level) if level else text)
    except RecursionError:
        raise SOURCE_TOO_DEEP.error(path) from None


def _digest(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for path, data in sorted(files.items()):
        digest.update(f"{path}\0{len(data)}\0".encode() + data)
    return digest.hexdigest()


def reference_suite(contract: LoadedContract) -> Suite:
    return Suite(
        reference_files(contract),
        contract.reference_tests,
        contract.pythonpath,
        tuple(contract.sources),
        hidden=(contract.project, contract.root, *hidden_paths(contract)),
        options=tuple(f"--deselect={test}" for test in contract.deselect),
    )


def candidate_suite(contract: LoadedContract, files: Mapping[str, str]) -> Suite:
    prefix = "" if contract.tests_dir in ("", ".") else f"{contract.tests_dir}/"
    staged = {prefix + name: encode_source(text) for name, text in files.items()}
    return Suite(
        candidate_files(contract) | staged,
        tuple(staged),
        contract.pythonpath,
        tuple(contract.sources),
        id_prefix=prefix,
        hidden=(contract.project, contract.root, *hidden_paths(contract)),
        untrusted=True,
    )


def perform(
    runner: Runner,
    suite: Suite,
    variants: Variants,
    steps: Iterable[TrialStep],
    allowances: TimeLimits | None = None,
) -> Iterator[Run]:
    started: list[tuple[TrialStep, str]] = []

    def jobs() -> Iterator[Job]:
        for step in steps:
            overlay = variants.overlay(step)
            started.append((step, _digest(overlay)))
            yield Job(precompiled(overlay), step.seed, allowances, reverse=step.purpose == "reordered")

    for position, finished in enumerate(runner.stream(suite, jobs())):
        step, digest = started[position]
        yield Run(step.purpose, HASH_SEEDS[step.seed], finished.result, step.variant, digest)


def correct_steps() -> list[TrialStep]:
    return [TrialStep("correct", seed) for seed in range(len(HASH_SEEDS))]


def fault_steps(faults: Iterable[Fault]) -> list[TrialStep]:
    return [TrialStep("fault", seed, fault.id, fault) for fault in faults for seed in range(len(HASH_SEEDS))]


def blind_trial(
    runner: Runner, suite: Suite, variants: Variants, faults: Sequence[Fault], record: Callable[[Run], None]
) -> None:
    """A candidate's runs: the correct source and a control first, the same last, and the faults between."""
    opening = []
    for run in perform(
        runner, suite, variants, [TrialStep("correct", 0), TrialStep("control", 1, variants.controls[0])]
    ):
        record(run)
        opening.append(run.result)
    allowances = TimeLimits.calibrated(runner.limits, opening)

    # With no test to credit, the faults' runs could show nothing.
    credible = any(case.status == "passed" for case in opening[0].tests.values())
    middle = [
        TrialStep("correct", 1),
        *_mixed(faults if credible else (), variants),
        TrialStep("control", 0, variants.controls[-1]),
    ]
    for steps in (middle, [TrialStep("correct", 0), TrialStep("reordered", 1)]):
        for run in perform(runner, suite, variants, steps, allowances):
            record(run)


def _mixed(faults: Sequence[Fault], variants: Variants) -> Iterator[TrialStep]:
    """Two controls run exactly as faults do: once under each hash seed, in an order drawn for each seed.

    A test that tells a disguise from the original, and finds a way to count runs, must still guess them.
    """
    seeds = range(len(HASH_SEEDS))
    texts = [fault_steps([fault]) for fault in faults]
    texts += ([TrialStep("control", seed, control) for seed in seeds] for control in variants.controls[1:-1])
    texts += ([step] for step in variants.recheck_steps() if faults)
    CHANCE.shuffle(texts)
    for start in range(0, len(texts), _SHUFFLED_TOGETHER):
        steps = list(chain.from_iterable(texts[start : start + _SHUFFLED_TOGETHER]))
        CHANCE.shuffle(steps)
        by_seed = [[step for step in steps if step.seed == seed] for seed in seeds]
        yield from filter(None, chain.from_iterable(zip_longest(*by_seed)))
