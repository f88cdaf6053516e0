import random

import pytest

from tests.generators import random_model
from treerules import TreeRulesError
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.language.statistics import rewrite_counts
from treerules.model.counts import Counts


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
