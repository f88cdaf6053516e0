import random
import re
from dataclasses import replace

import pandas as pd
import pytest

from tests.generators import probe_records, random_policy
from treerules.cli import main
from treerules.language.formatter import format_model
from treerules.model.purpose import Purpose


@pytest.mark.parametrize("seed", range(6))
def test_any_policy_is_reported_against_an_edit_of_it(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    new = replace(random_policy(rng, n_rules=4, markers=False, counts=False), purpose=Purpose())
    old = replace(new, rules=tuple(rng.sample(new.rules, 3)))
    rows = pd.DataFrame(probe_records(new, rng, 30, respelt=False, loose_types=False))
    truths = rng.choices([1.5, 2, 70] if new.computes_outcome else new.labels[:2], k=30)
    rows.assign(truth=truths, shop=rng.choices("ab", k=30)).to_parquet("a.parquet")
    for name, model in (("old", old), ("new", new)):
        (tmp_path / name).write_text(format_model(model), encoding="utf-8")
    options = ["--against", "old", "--target", "truth", "--by", "shop", "--rows", str(seed % 2 * 3)]
    assert main(["report", "new", "a.parquet", "-o", "r.html", *options]) == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    total = re.search(r"changes on <b>(\d+)", page)
    by_edit = [int(rows) for rows in re.findall(r"(?:changes|has a part in) (\d+) (?:changed )?decision", page)]
    assert max(by_edit) <= (int(total[1]) if total else 0) <= sum(by_edit)
    assert page.count('<tbody id="rule-') == 5
