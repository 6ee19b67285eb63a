"""How many roles a run of `--xcb-write` may call, and for which arms."""

from dataclasses import dataclass

from pytest_xcb.verdict.facts import Arm

DEFAULT_ROUNDS = 3


@dataclass(frozen=True)
class WritingPlan:
    """The arms, with the options `--xcb-rounds`, `--xcb-invent` and `--xcb-concern`."""

    arms: tuple[Arm, ...]
    rounds: int = DEFAULT_ROUNDS
    invent: int = 0
    concern: str = ""

    @property
    def inventor(self) -> Arm | None:
        """The first arm that can invent does so for all, so that they meet the same faults."""
        return next((arm for arm in self.arms if self.invent and arm.evidence != "baseline"), None)

    def rounds_of(self, arm: Arm) -> int:
        """The baseline reads no feedback, so it would give the same answer again."""
        return 1 if arm.evidence == "baseline" else self.rounds

    @property
    def most_invocations(self) -> int:
        return sum(map(self.rounds_of, self.arms)) + bool(self.inventor)
