"""Synthetic labelled tables of ordinary and odd shapes."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Shape(NamedTuple):
    rows: int = 5_000
    columns: int = 20  # a quarter of them are categories
    classes: int = 2
    categories: int = 8  # in the first category column; the others have 8
    blank: float = 0.0
    dtype: str = "category"  # of the category columns

    def __str__(self):
        unusual = [
            f"{self.columns:,} columns" * (self.columns != 20),
            f"{self.classes:,} classes" * (self.classes != 2),
            f"{self.categories:,} categories" * (self.categories != 8),
            f"{self.blank:.0%} blanks" * (self.blank != 0),
        ]
        return ", ".join([f"{self.rows:,} rows", *filter(None, unusual)])


def make_table(shape: Shape, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """The class follows from three numbers and the first category, with 5% of noise."""
    rng = np.random.default_rng(seed)
    n_text = shape.columns // 4
    numbers = rng.normal(size=(shape.columns - n_text, shape.rows)).round(3)
    sizes = [shape.categories] + [8] * (n_text - 1)
    codes = [rng.integers(size, size=shape.rows) for size in sizes]
    score = numbers[0] + np.abs(numbers[1]) * (numbers[2] > 0) + (codes[0] % 3 == 0)
    labels = score.argsort().argsort() * shape.classes // shape.rows
    labels = np.where(rng.random(shape.rows) < 0.05, rng.permutation(labels), labels)

    def blanked(values, blank):
        return np.where(rng.random(shape.rows) < shape.blank, blank, values)

    columns = {f"n{i}": blanked(values, np.nan) for i, values in enumerate(numbers)}
    for i, (values, size) in enumerate(zip(codes, sizes, strict=True)):
        levels = pd.Categorical.from_codes(blanked(values, -1), [f"level{j}" for j in range(size)])
        columns[f"c{i}"] = pd.Series(levels).astype(shape.dtype)
    names = np.array([f"class{i}" for i in range(shape.classes)], object)
    return pd.DataFrame(columns), pd.Series(names[labels], name="label")
