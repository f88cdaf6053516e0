"""Running the `example` lines of a ruleset."""

from treerules.analysis.check.findings import Finding
from treerules.analysis.verdicts import same_value
from treerules.language.display import decider_text, value_text
from treerules.language.literals import format_value
from treerules.model.errors import DataError
from treerules.model.reference import first_true, outcome, read_record
from treerules.model.rules import Example, RuleModel
from treerules.model.schema import Value


def example_record(model: RuleModel, example: Example) -> dict[str, Value | None]:
    """The example's record, with the inputs that it leaves out missing."""
    return {**dict.fromkeys(item.name for item in model.used_inputs), **dict(example.record)}


def failing_examples(model: RuleModel) -> list[Finding]:
    return [finding for example in model.examples if (finding := run_example(model, example))]


def run_example(model: RuleModel, example: Example) -> Finding | None:
    """None if it passes."""
    by = "" if example.rule is None else f" by {decider_text(example.rule)}"
    expected = f"This example should give {format_value(example.outcome)}{by}, but"
    record = example_record(model, example)
    try:
        values = read_record(model, record)
    except DataError as error:
        return Finding("failing-example", "error", f"{expected} it is refused: {error}", None, example.span, record)
    position = first_true(model.rules, values, model.schema)
    rule, given = model.deciders[position], outcome(model, position, values)
    if same_value(given, example.outcome) and example.rule in (None, rule.name):
        return None
    message = f"{expected} {decider_text(rule.name)} gives {value_text(given)}."
    return Finding("failing-example", "error", message, rule.name, example.span, record)
