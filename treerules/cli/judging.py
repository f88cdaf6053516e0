"""The options that overrule what a rule file records of its weights, counts and costs."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from treerules.cli.common import parse_costs
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

WeightOption = Annotated[
    str | None, typer.Option("--weight", metavar="COLUMN", help="The column of row weights, if not the rules' own.")
]
CountOption = Annotated[
    str | None,
    typer.Option("--count", metavar="COLUMN", help="How many cases each row stands for, if not the rules' own column."),
]
UnweightedOption = Annotated[
    bool, typer.Option("--unweighted", help="Do without the weight and count columns that the rules record.")
]
CostOption = Annotated[
    list[str] | None,
    typer.Option(
        "--cost",
        metavar="ACTUAL:PREDICTED=COST",
        help="The cost of one kind of error; others cost 1. Replaces the rules' own costs, as does `none`.",
    ),
]


def weight_arguments(weight: str | None, count: str | None, unweighted: bool) -> dict[str, Any]:
    """`sample_weight` and `count`, as the library takes them."""
    fallback = 1 if unweighted else None
    return {"sample_weight": fallback if weight is None else weight, "count": fallback if count is None else count}


def read_costs(
    texts: Sequence[str] | None, models: Iterable[RuleModel], labels: Iterable[Outcome] = ()
) -> Costs | None:
    """From the values of --cost, which may name outcomes and labels. None leaves the rules' own costs in force."""
    if texts and "none" in texts:
        if len(texts) > 1:
            raise TreeRulesError("--cost none cannot go with other costs. Any --cost replaces those in the file.")
        return {}
    known = (name for model in models for name in (*model.labels, *model.outcomes))
    return parse_costs(texts, tuple(dict.fromkeys((*known, *labels))))
