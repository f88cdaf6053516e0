"""Each edit gives the same rules in the text as in the model, on random policies in random layouts."""

import random
import warnings

import numpy as np
import pytest

import treerules
from tests.generators import FEATURES, probe_records, random_policy
from treerules.language.formatter import format_model
from treerules.language.lark_parser import scan
from treerules.suggestions import significance, suggest

KINDS = {"move threshold", "add condition", "drop condition", "add value", "remove value"}
KINDS |= {"add rule", "remove rule", "move rule", "change points"}


def scrambled(text, rng):
    """The same tokens, with other spaces, line ends and comments between them."""
    end = rng.choice(["\n", "\r\n"])
    gaps = [" "] * 8 + [end, end * 2, f"{end}\t", f" # note{end}", f"{end}  # above{end}"]
    pieces, done = [rng.choice(["", "\ufeff"])], 0
    for token in scan(text):
        pieces += [rng.choice(gaps) if token.start > done else "", token.text]
        done = token.end
    return "".join(pieces)


def comments(text):
    return sorted(token.text for token in scan(text) if token.type == "COMMENT")


def test_the_text_and_the_rows_are_as_each_suggestion_says(monkeypatch):
    monkeypatch.setattr("treerules.suggestions._SHARED_GAIN", 2)
    monkeypatch.setattr("treerules.suggestions._MOST_TESTED", 100)
    monkeypatch.setattr(significance.Judge, "gain", lambda *_: significance.Gain(1.0, 1.0, 1.0))
    seen = set()
    for seed in range(40):
        rng = random.Random(seed)
        features = [own for own in FEATURES if own not in ("computed", "notes")]
        model = random_policy(rng, features=features, n_rules=rng.randint(2, 5), counts=False)
        text = scrambled(format_model(model), rng) if seed % 2 else format_model(model)
        records, rules = probe_records(model, rng, 120), treerules.parse(text)
        y = np.array(rng.choices([model.label_of(own.outcome) for own in model.deciders], k=len(records)), object)

        def right(ruleset, y=y, records=records, model=model):
            return np.array([model.label_of(ruleset.decide(record).outcome) for record in records], object) == y

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", treerules.TreeRulesWarning)
            found = suggest(text, records, list(y), top=12, test=(records, list(y)))
        before = right(rules)
        for own in found:
            after = right(own.ruleset)
            assert (own.mended, own.spoiled) == ((after & ~before).sum(), (before & ~after).sum()), (seed, own)
            assert own.text == text[: own.edit.start] + own.edit.replacement + text[own.edit.end :]
            assert comments(own.text) == comments(text), (seed, own)
            assert ("\r\n" not in text) or "\n" not in own.text.replace("\r\n", "")
            seen.add(own.kind)
    assert seen == KINDS


@pytest.mark.parametrize(
    ("old", "true", "kind", "new"),
    [
        ('if a>0.8 then "bad" # x', "a > 0.5", "move threshold", 'if a>0.5 then "bad" # x'),
        ('if a >= 0.8 then "bad"', "a >= 0.5", "move threshold", 'if a >= 0.5 then "bad"'),
        ('if not (a < 0.8) then "bad"', "a >= 0.5", "move threshold", 'if not (a < 0.5) then "bad"'),
        ('if a BETWEEN .2 and .4 then "bad"', "a between 0.2 and 0.7", "move threshold", None),
        ('let top = 0.8\nif a > top then "bad"', "a > 0.5", "move threshold", 'let top = 0.5\nif a > top then "bad"'),
        ('let s = a + b\nif s > 1.5 then "bad"', "s > 1", "move threshold", 'let s = a + b\nif s > 1 then "bad"'),
        ('if day < 2024-01-03 then "bad"', "day < 2024-01-06", "move threshold", 'if day < 2024-01-06 then "bad"'),
        ('if a > 0.5 then "bad"', 'a > 0.5 and c = "x"', "add condition", 'if a > 0.5 and c = "x" then "bad"'),
        (
            'if a > 0.7 or a < 0.3 then "bad"',
            "(a > 0.7 or a < 0.3) and b > 0.6",
            "add condition",
            'if (a > 0.7 or a < 0.3) and b > 0.6 then "bad"',
        ),
        (
            'if a > 0.2\n  and b > 0.2  # why\n  then "bad"',
            'a > 0.2 and b > 0.2 and c != "x"',
            "add condition",
            'if a > 0.2\n  and b > 0.2  # why\n  and c != "x"\n  then "bad"',
        ),
        ('if (mail contains "7") and a > 0.5 then "bad"', "a > 0.5", "drop condition", 'if a > 0.5 then "bad"'),
        ('if a > 0.5\n  and mail contains "7"\n  then "bad"', "a > 0.5", "drop condition", 'if a > 0.5\n  then "bad"'),
        ('if c = "x" then "bad"', 'c in {"x", "z"}', "add value", 'if c in {"x", "z"} then "bad"'),
        ('if c not in {"w","x",} then "bad"', 'c != "x"', "remove value", 'if c not in {"x",} then "bad"'),
        (
            'let risky = {"w"}\nif c in risky then "bad"',
            'c in {"w", "y"}',
            "add value",
            'let risky = {"w", "y"}\nif c in risky then "bad"',
        ),
        (
            'if a > 0.8 then "bad"',
            'a > 0.8 or (b > 0.5 and c = "x")',
            "add rule",
            'if a > 0.8 then "bad"\nif c = "x" and b > 0.5 then "bad"',
        ),
        ('if a > 0.8 then "bad"\nif mail contains "7" then "bad"', "a > 0.8", "remove rule", 'if a > 0.8 then "bad"'),
        (
            '\n# one\nif a > 0.3 then "bad"\n# two\nif mail contains "7" then "good"  # beside',
            'a > 0.3 and not (mail contains "7")',
            "move rule",
            '\n# two\nif mail contains "7" then "good"  # beside\n# one\nif a > 0.3 then "bad"',
        ),
        (
            'score s starts at 0\nadd 2 to s if mail contains "7"\nadd 5 to s if a > 0.5\nif s >= 10 then "bad"',
            'a > 0.5 and mail contains "7"',
            None,
            None,
        ),
    ],
)
def test_a_fault_is_mended_in_the_rules_own_words(old, true, kind, new):
    rng = np.random.default_rng(0)
    X = {"a": rng.integers(11, size=2000) / 10, "b": rng.integers(11, size=2000) / 10}
    X |= {"c": rng.choice(list("wxyz"), 2000), "mail": rng.integers(10**5, size=2000).astype(str)}
    X["day"] = np.datetime64("2024-01-01") + rng.integers(9, size=2000)
    y = treerules.parse(f'{"let s = a + b" * (true[0] == "s")} if {true} then "bad" default "good"').predict(X)
    best = suggest(f'{old}\ndefault "good"\n', X, y)[0]
    assert (best.ruleset.predict(X) == y).all()
    assert best.kind == (kind or best.kind)
    assert best.text == (f'{new}\ndefault "good"\n' if new else best.text)
