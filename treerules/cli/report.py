"""`treerules report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import (
    DataArgument,
    RulesArgument,
    TargetOption,
    read_data,
    refuse_to_replace,
)
from treerules.cli.judging import (
    ByOption,
    CostOption,
    CountOption,
    UnweightedOption,
    WeightOption,
    read_costs,
    weight_arguments,
)
from treerules.cli.output import progress, say
from treerules.cli.reading import reads_data
from treerules.data.files.options import ReadOptions
from treerules.model.costs import Costs
from treerules.model.schema import Outcome


@reads_data
def command(
    rules: RulesArgument,
    data: DataArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PAGE", help="The HTML file to write.")],
    against: Annotated[Path | None, typer.Option(metavar="OLD", help="Show what changed since this rule file.")] = None,
    rows: Annotated[
        int, typer.Option(metavar="N", min=0, help="Include data: up to N mistakes of each rule, and N changed rows.")
    ] = 0,
    by: ByOption = None,
    drift: Annotated[bool, typer.Option("--drift", help="Compare the rows with those that RULES records.")] = False,
    target: TargetOption = None,
    weight: WeightOption = None,
    count: CountOption = None,
    unweighted: UnweightedOption = False,
    cost: CostOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace PAGE even if it is not an earlier report.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write one self-contained, printable page on the rules and how they do on labelled rows."""
    from treerules.analysis.evaluate.tally import refuse_computed_outcome
    from treerules.analysis.terms import Terms
    from treerules.language.parse import load_model
    from treerules.support.atomic import write_text
    from treerules.web.report import is_report, render_report
    from treerules.web.trial import ClassTrial, costs_among

    refuse_to_replace(output, force or is_report(output), [rules, data, against])
    models = [load_model(path) for path in (against, rules) if path is not None]
    for model in models:
        refuse_computed_outcome(model)
    table = read_data(data, reading, models, target=target)
    # As in `diff`, both files are judged on the same rows.
    terms = Terms.of(models[-1] if models[-1].purpose else models[0], **weight_arguments(weight, count, unweighted))
    weights = weight_arguments(terms.sample_weight, terms.count, unweighted=True)

    def costs_for(classes: Sequence[Outcome]) -> Costs | None:
        return costs_among(read_costs(cost, models, classes), classes)

    with progress("Writing the report"):
        trials = [ClassTrial(model, table, costs_for, **weights) for model in models]
        page = render_report(
            trials[-1],
            rules.name,
            trials[0] if against else None,
            against.name if against else "",
            rows,
            by=by,
            with_drift=drift,
        )
        write_text(output, page)
    say(f"Wrote {output}")
