"""What `check` returns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

from treerules.language.display import TextResult, json_record, printable, record_text
from treerules.language.literals import format_name
from treerules.model.phrases import listing, plural, series
from treerules.model.schema import Value
from treerules.model.source import Span

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
Kind = Literal[
    "never-true",
    "shadowed",
    "redundant-rule",
    "redundant-condition",
    "unused-input",
    "unused-let",
    "stale-statistics",
    "failing-example",
    "zero-divisor",
    "memorised-list",
    "percent-limit",
    "overlap",
    "undecided",
    "decides-no-row",
    "harmful-rule",
    "over-budget",
    "unknown-value",
    "unknown-label",
]

_NAMES_LISTED = 6
_UNDECIDED_LISTED = 20


@dataclass(frozen=True)
class Finding:
    """`rule` names the rule at fault and `related` the others involved; `record` shows the finding, if one can."""

    kind: Kind
    severity: Severity
    message: str
    rule: str | None = None
    span: Span | None = None
    record: Mapping[str, Value | None] | None = None
    related: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "severity": self.severity,
            "message": self.message,
            "rule": self.rule,
            "related": list(self.related),
            **(self.span._asdict() if self.span else dict.fromkeys(Span._fields)),
            "record": None if self.record is None else json_record(self.record),
        }

    def to_text(self, filename: str | None = None) -> str:
        """`file:line:column: severity: message [kind]`, which editors and CI logs turn into a link."""
        place = ":".join(map(str, filter(None, (filename, *(self.span[:2] if self.span else ())))))
        record = "" if self.record is None else f" Record: {record_text(self.record)}"
        return printable(f"{place}{': ' * bool(place)}{self.severity}: {self.message}{record} [{self.kind}]")

    def __str__(self) -> str:
        return self.to_text()


@dataclass(frozen=True)
class CheckResult(Sequence[Finding], TextResult):
    """The findings, in the order of the file."""

    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> "CheckResult":
        return cls(tuple(sorted(findings, key=lambda finding: finding.span[:2] if finding.span else (0, 0))))

    def __len__(self) -> int:
        return len(self.findings)

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | Sequence[Finding]:
        return self.findings[index]

    def at_least(self, severity: Severity) -> tuple[Finding, ...]:
        grave = SEVERITIES[: SEVERITIES.index(severity) + 1]
        return tuple(finding for finding in self.findings if finding.severity in grave)

    @property
    def ok(self) -> bool:
        """Whether there is neither an error nor a warning."""
        return not self.at_least("warning")

    @property
    def counts(self) -> dict[Severity, int]:
        found = Counter(finding.severity for finding in self.findings)
        return {severity: found[severity] for severity in SEVERITIES}

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "counts": self.counts, "findings": [finding.to_dict() for finding in self.findings]}

    def __str__(self) -> str:
        return "\n".join((*self.lines(), self.summary()))

    def __repr__(self) -> str:
        return f"<CheckResult: {self.summary()}>"

    def lines(self, filename: str | None = None) -> Iterator[str]:
        """A large file may have hundreds of unused inputs or undecided questions; those share lines."""
        unused = [finding for finding in self.findings if finding.kind == "unused-input"]
        n_undecided = 0
        for finding in self.findings:
            n_undecided += finding.kind == "undecided"
            if finding.kind == "unused-input" and len(unused) > 1:
                if finding is unused[0]:
                    message = f"No rule uses the inputs {listed([item.related[0] for item in unused])}."
                    yield replace(finding, message=message).to_text(filename)
            elif finding.kind != "undecided" or n_undecided <= _UNDECIDED_LISTED:
                yield finding.to_text(filename)
        if n_undecided > _UNDECIDED_LISTED:
            yield f"Undecided as well: {plural(n_undecided - _UNDECIDED_LISTED, 'more question')}, listed by --json."

    def summary(self) -> str:
        errors, warnings, notes = self.counts.values()
        if not self.findings:
            return "No findings."
        return f"{plural(errors, 'error')}, {plural(warnings, 'warning')}, {notes:,} for information."


def listed(names: Sequence[str]) -> str:
    """`a, b and c`; a long list is cut short."""
    if len(names) > _NAMES_LISTED:
        return listing(names, _NAMES_LISTED - 1, format_name)
    return series(map(format_name, names), "and")
