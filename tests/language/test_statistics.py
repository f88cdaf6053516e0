import random
from dataclasses import replace

import pytest

from tests.generators import random_model, random_policy
from treerules import TreeRulesError
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.language.statistics import rewrite_counts
from treerules.model.counts import Counts
from treerules.model.purpose import HeldOut, Purpose


def test_only_the_statistics_change():
    text = '\ufeffIF a>1.0   THEN "x" counts {"x":1} weights {"x":2} because "r" # c\r\ndefault  "y" # d\r\n# end\r\n'
    measured = parse_model(text).with_counts([Counts((("x", 7),)), Counts((("y", 2),), (("y", 0.5),))])
    assert rewrite_counts(text, measured) == (
        '\ufeffIF a>1.0   THEN "x" counts {"x": 7} because "r" # c\r\n'
        'default  "y" counts {"y": 2} weights {"y": 0.5} # d\r\n\r\n'
        f'measured "{measured.fingerprint}"\r\n# end\r\n'
    )


def test_a_comment_within_counts_is_kept():
    text = 'default 1 counts {1: 5, # five\n 0: 1} measured "old"'
    measured = parse_model(text).with_counts([Counts(((1, 9),))])
    assert "# five" in rewrite_counts(text, measured)
    assert parse_model(rewrite_counts(text, measured)) == measured


@pytest.mark.parametrize("seed", range(40))
def test_a_formatted_file_stays_formatted(seed):
    model = random_model(random.Random(seed))
    measured = model.with_counts([Counts(((rule.outcome, 3),)) for rule in model.deciders])
    assert rewrite_counts(format_model(model), measured) == format_model(measured)


def test_counts_of_other_logic_are_refused():
    with pytest.raises(TreeRulesError, match="changed"):
        rewrite_counts("if a > 2 then 1 default 0", parse_model("if a > 1 then 1 default 0"))


@pytest.mark.parametrize("seed", range(60))
def test_purpose_and_held_out_are_added_changed_and_removed(seed):
    rng = random.Random(seed)
    model = (random_policy if seed % 2 else random_model)(rng)
    purpose = rng.choice([Purpose(), Purpose(weight_column="w"), Purpose(weighted=True, flag_rate=0.2)])
    held_out = rng.choice([None, HeldOut("AUC", 0.9, "a test file", 50)])
    measured = replace(model.with_counts([Counts()] * len(model.deciders)), purpose=purpose, held_out=held_out)
    text = rewrite_counts(format_model(model), measured)
    assert parse_model(text) == measured
    assert measured.format_version == 1 or " format 2" in text.partition("\n")[0]


def test_a_held_out_result_does_not_survive_an_edit():
    model = parse_model("if a > 1 then 1 with {b: 2} default 0 with {b: a}").with_counts([Counts(), Counts()])
    text = format_model(replace(model, held_out=HeldOut("accuracy", 0.9, "a test file", 50)))
    assert parse_model(text).with_counts([Counts(), Counts()]).fresh_held_out.rows == 50
    edited = text.replace("a > 1", "a > 2")
    assert parse_model(edited).fresh_held_out is None
    assert "held out" not in rewrite_counts(edited, parse_model(edited).with_counts([Counts(), Counts()]))
