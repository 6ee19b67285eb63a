"""Amounts of money that never lose a cent."""

from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, Decimal

_PLACES = {"EUR": 2, "USD": 2, "JPY": 0, "KWD": 3}


@dataclass(frozen=True)
class Money:
    units: int
    currency: str

    def __post_init__(self) -> None:
        if self.currency not in _PLACES:
            raise ValueError(f"unknown currency {self.currency!r}")

    def __add__(self, other: "Money") -> "Money":
        if other.currency != self.currency:
            raise ValueError("currencies differ")
        return Money(self.units + other.units, self.currency)

    def __str__(self) -> str:
        places = _PLACES[self.currency]
        whole, fraction = divmod(abs(self.units), 10**places)
        sign = "-" if self.units < 0 else ""
        decimals = f".{fraction:0{places}}" if places else ""
        return f"{sign}{whole:,}{decimals} {self.currency}"

    def times(self, factor: Decimal) -> "Money":
        exact = self.units * factor
        return Money(int(exact.to_integral_value(ROUND_HALF_EVEN)), self.currency)

    def allocate(self, weights: list[int]) -> list["Money"]:
        total = sum(weights)
        if total == 0 or min(weights) < 0:
            raise ValueError("weights must not be negative, and one must be positive")
        size, sign = abs(self.units), -1 if self.units < 0 else 1
        shares = [size * weight // total for weight in weights]
        remainders = [size * weight % total for weight in weights]
        order = sorted(range(len(weights)), key=lambda index: (-remainders[index], index))
        for index in order[: size - sum(shares)]:
            shares[index] += 1
        return [Money(sign * share, self.currency) for share in shares]
