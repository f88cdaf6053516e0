"""How a column writes its numbers or dates: what the `written` option of an input records."""

from dataclasses import dataclass

from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.schema import Input

WAYS = {
    ".": "decimal point",
    ",": "decimal comma",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
    "serial": "day numbers",
}


@dataclass(frozen=True)
class Notation:
    """`way` is a key of WAYS. With `percent`, 12% is 0.12; with the unit %, it is 12."""

    way: str | None = None
    units: tuple[str, ...] = ()
    percent: bool = False
    first_year: int | None = None

    @property
    def symbols(self) -> tuple[str, ...]:
        """All that may stand beside a number."""
        return (*self.units, "%") if self.percent else self.units

    def __str__(self) -> str:
        parts = [WAYS.get(self.way or ""), "percent" * self.percent, *(f"unit {unit}" for unit in self.units)]
        return "; ".join(filter(None, [*parts, (self.first_year and f"years from {self.first_year}") or ""]))

    @classmethod
    def of(cls, item: Input) -> "Notation":
        ways = {words: way for way, words in WAYS.items()}
        way, units, percent, first_year = None, [], False, None
        for part in item.written_parts:
            if part in ways:
                way = ways[part]
            elif part == "percent":
                percent = True
            elif part.startswith("unit "):
                units.append(part.removeprefix("unit ").strip())
            elif (year := part.removeprefix("years from ")).isdecimal() and len(year) == 4:
                first_year = int(year)
            else:
                known = [*ways, "percent", "unit kg", "years from 1930"]
                raise TreeRulesError(
                    f"Input {item.name!r} is written {part!r}, which is none of: {', '.join(known)}. "
                    f"{did_you_mean(part, known)}".strip()
                )
        return cls(way, tuple(units), percent, first_year)
