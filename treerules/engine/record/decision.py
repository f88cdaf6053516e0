"""What `decide` answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn, Protocol

from treerules.language.display import json_outcome
from treerules.model.schema import Outcome


class Origin(Protocol):
    """The rule that made a decision. It works out, when asked, what most callers never read."""

    @property
    def version(self) -> str | None: ...

    @property
    def digest(self) -> str | None: ...

    def reasons(self, raw: Any) -> tuple[str, ...]: ...


class _Recorded(NamedTuple):
    """An origin that needs no rules, for a decision that was copied or made by hand."""

    version: str | None
    digest: str | None
    listed: tuple[str, ...]

    def reasons(self, raw: Any) -> tuple[str, ...]:
        return self.listed


class _NoOutputs(dict[str, Any]):
    """Decisions share it, so it must stay empty."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("These rules give no outputs. Copy the dict to add to it.")

    __setitem__ = __ior__ = setdefault = update = _refuse


NO_OUTPUTS = _NoOutputs()


@dataclass(frozen=True)
class Decision:
    """`rule` is the name of the rule that decided. `confidence` is None unless the rules have fresh counts.

    A computed outcome or output is None if a number that it needs is missing.
    """

    outcome: Outcome | None
    rule: str
    reason: str | None = None
    confidence: float | None = None
    warnings: tuple[str, ...] = ()
    outputs: Mapping[str, Outcome | None] = field(default_factory=dict, hash=False)

    @property
    def reasons(self) -> tuple[str, ...]:
        """The deciding rule's, those of later true rules with its outcome, and those of the `add`s that led to it."""
        return self._maker().reasons(getattr(self, "_raw", None))

    @property
    def version(self) -> str | None:
        """The author's label of the rules."""
        return self._maker().version

    @property
    def digest(self) -> str | None:
        """Identifies the rules, with their names and reasons."""
        return self._maker().digest

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": json_outcome(self.outcome),
            "rule": self.rule,
            "reason": self.reason,
            "confidence": self.confidence,
            "warnings": list(self.warnings),
            "outputs": {name: json_outcome(value) for name, value in self.outputs.items()},
            "reasons": list(self.reasons),
            "version": self.version,
            "digest": self.digest,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.outcome, self.rule, self.reason, self.confidence, self.warnings, dict(self.outputs)
        return made_by, (_Recorded(self.version, self.digest, self.reasons), *fields)

    def __setstate__(self, fields: list[Any]) -> None:
        """For pickles from 0.1.0, which hold the fields before `outputs`."""
        Decision.__init__(self, *fields)

    def _maker(self) -> Origin:
        return getattr(self, "_origin", None) or _Recorded(None, None, (self.reason,) if self.reason else ())


def made_by(origin: Origin, *fields: Any) -> Decision:
    decision = Decision(*fields)
    object.__setattr__(decision, "_origin", origin)
    return decision
