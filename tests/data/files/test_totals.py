"""Rows of sums are no records, and records that only look like them are."""

import numpy as np
import openpyxl
import pytest

from treerules import TreeRulesError, parse
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table
from treerules.data.files.sources import quoting

HEADER = ["nights", "region", "price"]
EAST, WEST = (
    [[2, "East", 80.5], [1, "East", 120], [4, "East", 99.25]],
    [[3, "West", 70], [1, "West", 210], [2, "West", 64]],
)
EAST_SUM, WEST_SUM, ALL = 299.75, 344, 643.75


@pytest.fixture(params=["csv", "xlsx"])
def prices(request, tmp_path):
    def prices(rows, rules=None):
        path = tmp_path / f"t.{request.param}"
        if request.param == "csv":
            lines = (",".join("" if cell is None else str(cell) for cell in row) for row in (HEADER, *rows))
            path.write_text("\n".join(lines))
        else:
            book = openpyxl.Workbook()
            for row in (HEADER, *rows):
                book.active.append(row)
            book.save(path)
        return read_table(path, ReadOptions(), rules and parse(rules).model, labels="none").X["price"].tolist()

    return prices


@pytest.mark.parametrize(
    "rows",
    [
        [*EAST, *WEST, [None, None, ALL]],
        [*EAST, *WEST, [13, None, ALL]],
        [*EAST, *WEST, [13, "Grand Total", ALL]],
        [*EAST, *WEST, [None, "Hotel total", ALL]],
        [[13, "Total", ALL], *EAST, *WEST],
        [*EAST, *WEST, [13, "All", ALL]],
        [*EAST, *WEST, ["Total", "-", ALL]],
        [*EAST, *WEST, ["Total", "Total", ALL]],
        [*EAST, *WEST, [None] * 3, [None, "Total", ALL], [None, "Average", 107.29]],
        [*EAST, [None, None, EAST_SUM], [None] * 3, *WEST, [None, None, WEST_SUM]],
        [*EAST, ["Subtotal", "East", EAST_SUM], *WEST, ["Subtotal", "West", WEST_SUM]],
        [*EAST, [None, "East Total", EAST_SUM], *WEST, [None, "West Total", WEST_SUM], [None, "Grand Total", ALL]],
        [*EAST, [7, "Subtotal", EAST_SUM], *WEST, [6, "Subtotal", WEST_SUM], [None, None, ALL]],
        [[None, "Total East", EAST_SUM], *EAST, [None, "Total West", WEST_SUM], *WEST],
        [[13, "Grand Total", ALL], [7, "East Total", EAST_SUM], *EAST, [6, "West Total", WEST_SUM], *WEST],
    ],
)
def test_totals_are_skipped(prices, rows):
    assert prices(rows) == [row[2] for row in (*EAST, *WEST)]


@pytest.mark.parametrize(
    "rows",
    [
        [*EAST, *WEST, [None, None, 5000]],
        [*EAST, *WEST, [2, "West", ALL]],
        [*EAST, [None, None, EAST_SUM]],
        [*EAST, [2, "Total Wine", 90], *WEST, [1, "Total Fitness", 75]],
        [[1, name, 1] for name in ("Aldi", "Total Wine", "Lidl", "Total Wine", "Spar", "Total Wine", "Coop")],
        [[1, "Colgate Total", 3.5], [0, "Sensodyne", 4], [1, "Elmex", 5]],
        [[1, "Albumin", 4.1], [2, "Calcium", 9.5], [3, "Bilirubin total", 0.8]],
        [[year, *own] for year in (2020, 2021) for own in (["Male", 40], ["Female", 45], ["Total", 85])],
        [*EAST, *WEST, [2, "Average", 107.29]],
        [[n, n % 3, price] for n, price in enumerate([1, 1, 2, 4, 8, 16, 32])],
    ],
)
def test_records_that_resemble_totals_are_kept(prices, rows):
    assert prices(rows) == [row[2] for row in rows]


def test_totals_that_the_rules_know_are_records(prices):
    rows = [*EAST, [None, "Total", EAST_SUM], *WEST, [None, "Total", WEST_SUM]]
    assert prices(rows, 'if region = "Total" then 1\ndefault 0') == [row[2] for row in rows]


@pytest.mark.parametrize("seed", range(20))
def test_no_random_record_passes_for_a_total(prices, seed):
    random = np.random.default_rng(seed)
    rows = random.geometric(0.7, (random.integers(6, 30), 3)) - 1
    assert len(prices([*rows.tolist(), [None, *random.geometric(0.5, 2).tolist()]])) == len(rows) + 1


@pytest.mark.parametrize(("layout", "unit"), [("{},50\u00a0kr", "kr"), ("R$ {},50", "R$"), ("CHF {}.50", "CHF")])
@pytest.mark.parametrize("label", ["Total", ""])
def test_a_total_of_amounts_with_letters(tmp_path, layout, unit, label):
    rows = ["region;price", *(f"East;{layout.format(n)}" for n in range(7)), f"{label};{layout.format(24)}"]
    (tmp_path / "t.csv").write_text("\n".join(rows), encoding="utf-8")
    assert read_table(tmp_path / "t.csv", ReadOptions(units=[unit]), labels="none").X["price"].sum() == 24.5


def test_a_file_of_many_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 200)
    path, rows = tmp_path / "t.csv", "region,price\n" + "East,2.5\n" * 100
    for last, n_rows in ((",250", 100), (",240", 101)):
        path.write_text(rows + last)
        assert len(read_table(path, labels="none")) == n_rows
    path.write_text("region,price\n" + "East,2.5\nEast,1\nEast Total,3.5\n" * 50)
    with pytest.raises(TreeRulesError, match=r"row 4: This row sums others"):
        read_table(path, labels="none")
