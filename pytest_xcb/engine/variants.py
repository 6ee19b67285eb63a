"""The source texts of a blind trial: controls and faults, disguised alike."""

import random
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import cycle, islice

from pytest_xcb.diagnostics.judging import SOURCE_TOO_DEEP
from pytest_xcb.disguise import disguise
from pytest_xcb.engine.baseline import TrialStep
from pytest_xcb.runner.bytecode import precompiled
from pytest_xcb.runner.suite import HASH_SEEDS, Job
from pytest_xcb.source.edits import Edit, apply_edits
from pytest_xcb.source.recursion import deep_recursion
from pytest_xcb.source.text import encode_source
from pytest_xcb.verdict.results import Purpose

CONTROLS = 4
"""One before the faults, two hidden among them, one after."""

FAULT_TEXTS = 6
"""With fewer faults than this, rechecks make up the number: too few texts could be told from the controls
by luck."""

WITH_A_SERVICE = 2
"""Both numbers are multiplied by this. A test can keep notes in a service, whatever resets it, and so count
runs and know a text again. It then has one guess for each text, where it had one for each run."""

CHANCE: random.Random = random.SystemRandom()
"""Draws each attempt's disguises and its order of runs."""


class Variants:
    """The bytes to stage for each run. A fault's are the same in every run under one `seed`."""

    def __init__(
        self,
        sources: Mapping[str, str],
        faults: Mapping[str, Sequence[Edit]],
        counted: Collection[str],
        levels: Mapping[str, str],
        seed: str,
        *,
        has_service: bool = False,
    ) -> None:
        factor = WITH_A_SERVICE if has_service else 1
        self._sources, self.faults, self.levels, self._seed = sources, faults, levels, seed
        label = "+".join(sorted(set(levels.values())))
        self.controls = tuple(f"{label}-{number}" for number in range(1, factor * CONTROLS + 1))
        self.rechecks = tuple(islice(cycle(counted), max(factor * FAULT_TEXTS - len(counted), 0)))

    def control(self, number: int) -> TrialStep:
        return self.step("control", number % len(HASH_SEEDS), self.controls[number])

    def step(self, purpose: Purpose, hash_seed: int, variant: str, draw: int = 0) -> TrialStep:
        """`draw` tells the disguises of one fault apart."""
        texts = apply_edits(self._sources, () if purpose == "control" else self.faults[variant])
        levels = {} if purpose == "undisguised" else self.levels
        seed = f"{self._seed}\0{purpose}\0{variant}\0{draw}\0"
        overlay = {path: disguised(path, text, seed, levels.get(path)) for path, text in texts.items()}
        return TrialStep(purpose, Job(precompiled(overlay), hash_seed), variant)


def fresh_seed() -> str:
    """New for each attempt. Reports show what a test saw of a control, and the next could be told."""
    return CHANCE.randbytes(16).hex()


@lru_cache(maxsize=64)
def disguised(path: str, text: str, seed: str, level: str | None) -> bytes:
    try:
        with deep_recursion():
            return encode_source(disguise(text, (seed + path).encode(), level) if level else text)
    except RecursionError:
        raise SOURCE_TOO_DEEP.error(path) from None
