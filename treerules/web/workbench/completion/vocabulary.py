"""The names and values that completion offers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from treerules.language.errors import RuleFileError
from treerules.language.lark_parser import STATEMENT_STARTS, scan
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.web.trial import Trial
from treerules.web.workbench.held_table import HeldTable

_DECLARATIONS = ("TARGET", "INPUT", "LET", "SCORE")
_LITERALS = ("STRING", "NUMBER", "TRUE", "FALSE")
_MOST_ERRORS = 20
_MOST_CLASSES = 100


class Vocabulary(NamedTuple):
    model: RuleModel
    X: Any
    classes: Sequence[Outcome]

    @classmethod
    def of_trial(cls, trial: Trial) -> "Vocabulary":
        return cls(trial.model, trial.table.X, () if trial.numeric else trial.classes)

    @classmethod
    def of_faulty(cls, text: str, table: HeldTable) -> "Vocabulary":
        """From the table, and from those declarations in `text` that have no error."""
        model = _declared(*_declarations(text))
        with suppress(TreeRulesError):
            typed = table.typed_for(model)
            labels = typed.y.drop_duplicates().tolist()[:_MOST_CLASSES]
            return cls(model, typed.X, list(dict.fromkeys((*model.labels, *labels))))
        return cls(model, pd.DataFrame(columns=list(dict.fromkeys(table.headers))), model.labels)


def _declarations(text: str) -> tuple[tuple[str, ...], str]:
    """Each on one line, and some outcome for a default. A statement is taken to begin where a line does."""
    statements: list[list[Any]] = [[]]
    tokens = [token for token in scan(text) if token.type != "COMMENT"]
    for before, token in pairwise([None, *tokens]):
        if token and token.type in STATEMENT_STARTS and (not before or "\n" in text[before.end : token.start]):
            statements.append([])
        statements[-1].append(token)
    kept = [own for own in statements if own and own[0].type in _DECLARATIONS]
    listed = (token for own in kept if own[0].type == "TARGET" for token in own[3:4])
    given = (token for before, token in pairwise(tokens) if before.type in ("THEN", "DEFAULT"))
    outcome = next((token.text for token in (*listed, *given) if token.type in _LITERALS), "0")
    return tuple(" ".join(" ".join(token.text for token in own).splitlines()) for own in kept), outcome


@lru_cache(maxsize=1)
def _declared(declarations: tuple[str, ...], outcome: str) -> RuleModel:
    lines = list(declarations)
    for _ in range(_MOST_ERRORS):
        try:
            return parse_model("\n".join([*lines, f"default {outcome}"]))
        except RuleFileError as error:
            if not (lines and error.span):
                break
            # An unfinished statement shows as an error at the start of the next.
            del lines[min(max(0, error.span.line - 1 - (error.span.column == 1)), len(lines) - 1)]
    return parse_model("default 0")
