"""Trees and rulesets as text, HTML, DOT and plots."""

import io
import shutil
import subprocess
from array import array
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import pytest

from tests.learn.trees.tables import mixed_table, numeric_table, repeated
from treerules import RuleClassifier, TreeClassifier, TreeRulesError, parse
from treerules.formats.pictures.tree_views import tree_text
from treerules.language.formatter import format_condition

AWKWARD = ["<script>&amp;", r"$\nope{$ \N", 'a "b"\x1b[31m']


@pytest.fixture
def awkward():
    X, y = repeated(["<i>$x$"], *(([value], value, 3) for value in AWKWARD))
    return TreeClassifier("id3").fit(X, y).tree_


@pytest.fixture
def pyplot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


def assert_shows_tests(text, tree):
    for node in range(1, len(tree.model)):
        assert format_condition(tree.model.condition(node)) in text.replace("\xa0", " ")


def test_text_nests_branches_and_says_where_it_is_cut_off():
    X, y = repeated(["a", "b"], ((1, True), "x", 4), ((1, False), "y", 3), ((3, True), "y", 9), ((3, False), "y", 9))
    tree = TreeClassifier("id3").fit(X, y).tree_
    assert str(tree).splitlines() == [
        "a <= 2",
        '|   b = false: "y" {"y": 3}',
        '|   b = true: "x" {"x": 4}',
        'a > 2: "y" {"y": 18}',
    ]
    assert tree.to_text(max_depth=0) == 'all rows: "y" {"y": 21, "x": 4}, splits further\n'
    with pytest.raises(TreeRulesError, match="max_depth"):
        tree.to_text(-1)


def test_the_order_in_which_fractions_were_added_does_not_show():
    X, y = repeated(["a"], ((1,), "x", 1), ((1,), "y", 1))
    leaf = TreeClassifier().fit(X, y).tree_.model
    for noise in (-4e-15, 4e-15):
        tree = replace(leaf, weights=array("d", [19.95 + noise, 19.95 - noise]))
        assert tree_text(tree) == 'all rows: "x" {"x": 19.9, "y": 19.9}\n'


def test_html_is_well_formed_and_keeps_text_as_text(awkward):
    for page in (awkward._repr_html_(), awkward.to_rules()._repr_html_()):
        root = ElementTree.fromstring(page.replace(" open>", ">").replace("<br>", ""))
        assert_shows_tests("".join(root.itertext()), awkward)
        assert not {"script", "i"} & {element.tag for element in root.iter()}
    assert "\x1b" not in awkward.to_text()


def test_a_notebook_shows_what_an_estimator_learned():
    X, y = mixed_table(0)
    tree, rules = TreeClassifier().fit(X, y), RuleClassifier("c45").fit(X, y)
    assert tree.tree_._repr_html_() in tree._repr_mimebundle_()["text/html"]
    assert rules.ruleset_._repr_html_() in rules._repr_mimebundle_()["text/html"]
    assert "TreeClassifier" in TreeClassifier()._repr_mimebundle_()["text/html"]


def test_large_models_are_shown_in_part():
    tree = TreeClassifier("cart", pruning=None).fit(*numeric_table(0, rows=8000)).tree_
    assert tree.n_leaves > 1000 >= tree._repr_html_().count("<div") - 1
    assert "splits further" in tree._repr_html_()
    assert f"{tree.n_leaves - 200:,} more" in tree.to_rules()._repr_html_()


def test_stale_counts_are_not_shown():
    text = TreeClassifier().fit(*mixed_table(0)).tree_.to_rules().to_text()
    assert "confidence" in parse(text)._repr_html_()
    page = parse(text.replace("<=", "<", 1))._repr_html_()
    assert "stale" in page
    assert "confidence" not in page


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_every_test_as_written(awkward):
    for source, edges in ((awkward.to_graphviz(), 3), (awkward.to_rules().to_graphviz(), 0)):
        drawn = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True).stdout
        assert_shows_tests("".join(ElementTree.fromstring(drawn).itertext()), awkward)
        assert drawn.count(b'class="edge"') == edges


def test_plots_keep_text_as_text(awkward, pyplot):
    for ax in (awkward.plot(), awkward.to_rules().plot()):
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
        assert_shows_tests(" ".join(text.get_text() for text in ax.texts), awkward)


@pytest.mark.parametrize("own_axes", [False, True])
def test_plotted_labels_fit_and_never_overlap(pyplot, own_axes):
    tree = TreeClassifier("id3", max_depth=3).fit(*mixed_table(0, rows=100)).tree_
    for shown in (tree, tree.to_rules()):
        ax = shown.plot(pyplot.subplots(figsize=(12, 9))[1] if own_axes else None)
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
