"""`treerules report`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import DataArgument, RulesArgument, refuse_to_replace
from treerules.cli.judge_options import ByOption, Judging, weight_arguments
from treerules.cli.output import progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PAGE", help="The HTML file to write.")],
    against: Annotated[Path | None, typer.Option(metavar="OLD", help="Show what changed since this rule file.")] = None,
    rows: Annotated[
        int, typer.Option(metavar="N", min=0, help="Include data: up to N mistakes of each rule, and N changed rows.")
    ] = 0,
    by: ByOption = None,
    drift: Annotated[bool, typer.Option("--drift", help="Compare the rows with those that RULES records.")] = False,
    judging: Judging,
    force: Annotated[bool, typer.Option("--force", help="Replace PAGE even if it is not an earlier report.")] = False,
    reading: ReadOptions,
) -> None:
    """Write one self-contained, printable page on the rules and how they do on labelled rows."""
    from treerules.analysis.judging import Terms
    from treerules.language.parse import load_model
    from treerules.support.atomic import write_text
    from treerules.web.report import Earlier, is_report, render_report
    from treerules.web.trial import ClassTrial, NumericTrial, Trial, costs_among

    refuse_to_replace(output, force or is_report(output), [rules, data, against])
    models = [load_model(path) for path in (against, rules) if path is not None]
    old, new = models[0], models[-1]
    numeric = old.computes_outcome or new.computes_outcome
    if numeric and any(isinstance(rule.outcome, str | bool) for model in models for rule in model.deciders):
        raise TreeRulesError("One rule file computes a number and the other gives classes. Leave out --against.")
    if numeric and judging.cost:
        raise TreeRulesError("These rules compute a number, so there are no classes for --cost to price.")
    table = judging.read(data, reading, models)
    # As in `diff`, both files are judged on the same rows.
    terms = Terms.of(new if new.purpose else old, **judging.weights)
    weights = weight_arguments(terms.sample_weight, terms.count, unweighted=True)

    def costs_for(classes: Sequence[Outcome]) -> Costs | None:
        return costs_among(judging.costs(models, classes), classes)

    def trial_of(model: RuleModel) -> Trial:
        return NumericTrial(model, table, **weights) if numeric else ClassTrial(model, table, costs_for, **weights)

    with progress("Writing the report"):
        earlier = Earlier(against.name, old, trial_of(replace(old, purpose=new.purpose))) if against else None
        data_name = "standard input" if str(data) == "-" else data.name
        page = render_report(trial_of(new), rules.name, data_name, earlier, rows, by=by, with_drift=drift)
        write_text(output, page)
    say(f"Wrote {output}")
