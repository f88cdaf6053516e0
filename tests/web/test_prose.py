import pytest

from treerules.web.prose import marked, prose


def test_a_right_to_left_name_is_isolated_whole_and_markup_stays_text():
    assert prose('<b> שם פרטי > גיל2 or "תל אביב - יפו"') == (
        "&lt;b&gt; <bdi>שם פרטי</bdi> &gt; <bdi>גיל2</bdi> or <bdi>&#34;תל אביב - יפו&#34;</bdi>"
    )


@pytest.mark.parametrize(
    ("old", "new", "now"),
    [
        (
            "If a is 2.5 and b is 2.5 and c is 2.5, then x.",
            "If a is 0.5 and b is 2.5 and c is 0.5, then x.",
            "If a is <ins>0.5</ins> and b is 2.5 and c is <ins>0.5</ins>, then x.",
        ),
        ("If a is 1, then x.", "If a is 1 and b < 1, then x.", "If a is 1<ins> and b &lt; 1</ins>, then x."),
    ],
)
def test_only_what_changed_is_marked(old, new, now):
    assert marked(old, new)[1] == now
