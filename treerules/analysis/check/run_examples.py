"""Running the `example` lines of a ruleset."""

from treerules.analysis.check.findings import Finding
from treerules.language.display import decider_text
from treerules.language.formatter import format_value
from treerules.model.errors import DataError
from treerules.model.reference import first_match
from treerules.model.rules import Example, RuleModel
from treerules.model.schema import Value


def example_record(model: RuleModel, example: Example) -> dict[str, Value | None]:
    """The example's record, with the inputs that it leaves out missing."""
    return {**dict.fromkeys(item.name for item in model.used_inputs), **dict(example.record)}


def failing_examples(model: RuleModel) -> list[Finding]:
    findings = []
    for example in model.examples:
        expected = f"This example should give {format_value(example.outcome)}, but"
        record = example_record(model, example)
        try:
            rule = model.deciders[first_match(model, record)]
        except DataError as error:
            message = f"{expected} it is refused: {error}"
            findings.append(Finding("failing-example", "error", message, None, example.span, record))
            continue
        if rule.outcome != example.outcome:
            message = f"{expected} {decider_text(rule.name)} gives {format_value(rule.outcome)}."
            findings.append(Finding("failing-example", "error", message, rule.name, example.span, record))
    return findings
