"""What the fixtures hand to a user's code. Fields may be added; none is renamed or removed."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_xcb.diagnostics import Diagnostic


@dataclass(frozen=True)
class Contract:
    """The part of a contract that a role may see."""

    name: str
    sources: Mapping[str, str]
    requirements: str
    min_detection: float


@dataclass(frozen=True)
class FaultResult:
    """One fault's outcome in a `Qualification`, and the tests that caught it."""

    id: str
    outcome: str
    caught_by: tuple[str, ...]


@dataclass(frozen=True)
class Qualification:
    """One judged attempt, with the names that `report.json` uses. It is true only if qualified."""

    contract: str
    provider: str
    evidence: str
    qualified: bool
    diagnostic: Diagnostic | None
    role_invocations: int
    fault_opportunities: int
    qualified_detections: int
    partial_observations: int
    faults: tuple[FaultResult, ...]

    def __bool__(self) -> bool:
        return self.qualified
