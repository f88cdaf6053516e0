"""The rows and bins that the search works on."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from treerules.data.columns import LabelledTable
from treerules.learn.core.copies import row_keys
from treerules.learn.core.many_values import pool_values
from treerules.learn.core.problem import MAX_BINS, Problem, pose_problem
from treerules.learn.points.round_bins import with_round_cuts
from treerules.learn.points.tuning import Tuning
from treerules.learn.settings import Settings


def pose(table: LabelledTable, settings: Settings, tuning: Tuning) -> tuple[Problem, LabelledTable]:
    """The problem, and its rows: in an order that follows from their contents, and of a large table a sample."""
    rows = _searched_rows(table, tuning.max_rows)
    if len(rows) < len(table) and settings.min_support > 1:
        settings = replace(settings, min_support=min(settings.min_support / len(table), 1 - 1e-9))
    n_bins = min(max(tuning.max_bins, len(rows) // tuning.rows_per_bin), MAX_BINS)
    problem = with_round_cuts(pose_problem(rows, settings, n_bins), rows.columns_by_name)
    return pool_values(problem, tuning.few_values), rows


def _searched_rows(table: LabelledTable, size: int) -> LabelledTable:
    """In a sample, a rare class keeps more than its share, at a lower weight."""
    keys = row_keys(table)
    order = keys.argsort() if table.weights is None else np.lexsort((table.weights, keys))
    if len(table) <= size:
        return table.take(order)
    sizes = np.bincount(table.labels).clip(1)
    rates = np.clip(size / (2 * len(sizes) * sizes), size / len(table), 1)
    order = order[np.random.default_rng(0).random(len(order)) < rates[table.labels[order]]]
    sample = table.take(order)
    return replace(sample, weights=(1 if sample.weights is None else sample.weights) / rates[sample.labels])


def one_blas_thread() -> AbstractContextManager[Any]:
    """The products are too small for threads to pay, and on a busy machine these wait for each other."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
