import runpy
from pathlib import Path

from treerules import parse


def test_each_step_shortens_the_rules_and_they_stay_accurate(capsys):
    walk = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tree_to_rules.py"))
    paths, pruned, selected = (walk[stage].n_conditions for stage in ("paths", "pruned", "selected"))
    assert paths > pruned >= selected >= walk["rules"].n_conditions > 0
    assert walk["accuracy"] > (walk["test"].status == "good").mean() + 0.1
    printed = capsys.readouterr().out.partition("Ranked:\n")[2].partition("\nAccuracy")[0]
    assert parse(printed) == walk["rules"]
