"""Row weights."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import open_column
from treerules.data.convert import CellError, typed_column
from treerules.data.raw import Coded
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType


def read_weights(sample_weight: Any, n_rows: int, *, whole: bool = True) -> NDArray[np.float64] | None:
    """One finite weight of 0 or more per row. They must not all be 0, if these rows are the `whole` table."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, float(sample_weight))
    raw = open_column(sample_weight, "sample_weight")
    if len(raw) != n_rows:
        raise DataError(f"The table has {n_rows:,} rows, but sample_weight has {len(raw):,} values.")
    if isinstance(raw, Coded):
        raw = Coded(raw.codes, [float(value) if isinstance(value, bool) else value for value in raw.values])
    weights = typed_column(raw, Input("sample_weight", InputType.NUMBER)).values
    usable = (weights >= 0) & (weights < np.inf)
    if not usable.all():
        row = int(usable.argmin())
        raise CellError(f"sample_weight must be a finite number of 0 or more, not {weights[row]}.", None, row)
    if whole and n_rows and not weights.any():
        raise DataError("Every sample_weight is zero. At least one weight must be above zero.")
    return weights
