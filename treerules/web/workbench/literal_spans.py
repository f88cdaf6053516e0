"""Where the value of a cut is written, so that dragging it changes those characters alone."""

import re

from treerules.analysis.evaluate.histogram import Cut
from treerules.language.lark_parser import Token, scan
from treerules.language.source_text import SourceText
from treerules.model.conditions import Compare
from treerules.model.rules import RuleModel
from treerules.model.source import Span


def literal_span(cut: Cut, model: RuleModel, text: str) -> Span | None:
    """In the test or, if that names a constant, in its `let`. `model` must have been parsed from `text`."""
    span = cut.test.span
    if constant := cut.test.constant(cut.operand, cut.value):
        span = next((let.span for let in (*model.constants, *model.lets) if let.name == constant.name), None)
    if span is None:
        return None
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    start, end = starts[span.line - 1] + span.column - 1, starts[span.end_line - 1] + span.end_column - 1
    tokens = [token for token in scan(text[:end], start) if token.type not in ("COMMENT", "LPAR", "RPAR")]
    if constant:
        literal = tokens[3:]  # after `let name =`
    elif isinstance(cut.test, Compare):
        literal = tokens[2:]
    else:
        middle = next(at for at, token in enumerate(tokens) if at > 2 and token.type == "AND")
        literal = tokens[middle + 1 :] if cut.operand else tokens[2:middle]
    return SourceText(text).span(Token("", "", literal[0].start, literal[-1].end))
