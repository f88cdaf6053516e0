"""The options that overrule what a rule file records of its weights, counts and costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treerules.cli.common import TargetOption, parse_costs, read_data
from treerules.cli.output import note
from treerules.data.files.options import ReadOptions
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

if TYPE_CHECKING:
    from treerules.data.files.reader import FileTable, TableReader

NO_TARGET = "The data has no target column, so right and wrong are not judged. Name one with --target."

WeightOption = Annotated[
    str | None, typer.Option("--weight", metavar="COLUMN", help="The column of row weights, if not the rules' own.")
]
CountOption = Annotated[
    str | None,
    typer.Option("--count", metavar="COLUMN", help="How many cases each row stands for, if not the rules' own column."),
]
ByOption = Annotated[
    str | None,
    typer.Option("--by", metavar="COLUMN", help="Give figures for each value of a column, or each month of a date."),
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


@dataclass(frozen=True)
class Judging:
    """The options of the commands that judge rules on labelled rows."""

    target: TargetOption = None
    weight: WeightOption = None
    count: CountOption = None
    unweighted: UnweightedOption = False
    cost: CostOption = None

    @property
    def weights(self) -> dict[str, Any]:
        return weight_arguments(self.weight, self.count, self.unweighted)

    def read(
        self,
        path: "Path | TableReader",
        reading: ReadOptions,
        models: Sequence[RuleModel],
        labels: Literal["required", "optional"] = "required",
    ) -> "FileTable":
        """The table to judge these rules on. Where they compute their outcome, `optional` labels are not read."""
        from treerules.analysis.judging import Terms

        computed = labels == "optional" and any(model.computes_outcome for model in models)
        table = read_data(path, reading, models, target=self.target, labels="none" if computed else labels)
        for model in models if computed or table.y is not None else ():
            Terms.of(model, **self.weights).refuse_doubtful_columns(table)
        if not computed and table.y is None:
            note(NO_TARGET)
        return table

    def costs(self, models: Iterable[RuleModel], labels: Iterable[Outcome] = ()) -> Costs | None:
        """From the values of --cost, which may name outcomes and labels. None leaves the rules' own costs in force."""
        if self.cost and "none" in self.cost:
            if len(self.cost) > 1:
                raise TreeRulesError("--cost none cannot go with other costs. Any --cost replaces those in the file.")
            return {}
        known = (name for model in models for name in (*model.labels, *model.outcomes))
        return parse_costs(self.cost, tuple(dict.fromkeys((*known, *labels))))
