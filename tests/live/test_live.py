import os
import subprocess
import sys
import time

import pytest

from treerules import LiveRules, TreeRulesError, parse

OLD = 'if age < 18 then 0\ndefault 10 because "Adult"\nexample {age: 5} gives 0\nexample {age: 30} gives 10\n'
NEW = OLD.replace("18", "21").replace("10", "25")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(OLD)
    return path


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def measured(text):
    return parse(text).measure({"age": [5, 30, 40]}, parse(text).predict({"age": [5, 30, 40]})).to_text()


def test_a_change_is_taken_up_without_a_call_until_closed(path):
    with LiveRules(path, interval=0.01) as live:
        before = live.current
        path.write_text(NEW)
        eventually(lambda: live.status.reloads == 1)
        assert (live.decide({"age": 30}).outcome, before.decide({"age": 30}).outcome) == (25, 10)
    path.write_text(OLD)
    time.sleep(0.05)
    assert live.current == parse(NEW)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (NEW.replace("<", "=<").encode(), "a.rules:1:8: '=<'"),
        (NEW.replace("21", "3").encode(), "a.rules:3:1: This example should give 0"),
        (b"", "no default"),
        (b"\xff", "UTF-8"),
        (None, "No such file"),
    ],
)
@pytest.mark.parametrize("mended", [OLD, NEW])
def test_a_faulty_file_leaves_the_old_rules_until_it_is_mended(path, content, problem, mended):
    live = LiveRules(path, interval=None)
    path.unlink() if content is None else path.write_bytes(content)
    assert problem in live.reload().problem
    assert live.current == parse(OLD)
    path.write_text(mended)
    assert live.reload().problem is None
    assert live.current == parse(mended)


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.partition(" because")[0] + "\n",
        lambda text: text.partition("example")[0].replace(" because", "\n because"),
        lambda text: text + "example {age: 1} gives 0\n" * ("25" in text) + "# end\n",
        measured,
        lambda text: measured(text) + "example {age: 1} gives 0\n",
        lambda text: parse(text).export("json"),
    ],
    ids=["examples", "crlf", "number last", "reason last", "end mark", "counts", "example after counts", "json"],
)
def test_no_cut_of_the_next_version_is_swapped_in(path, shape):
    path.write_bytes(shape(OLD).encode())
    live, whole = LiveRules(path, interval=None), shape(NEW).encode()
    for length in range(len(whole.rstrip())):
        path.write_bytes(whole[:length])
        assert live.reload().reloads == 0, whole[:length]
    path.write_bytes(whole)
    assert (live.reload().reloads, live.status.problem) == (1, None)


@pytest.mark.parametrize("ending", ["a + fee * 2\n", "a\n    + fee * 2\n", "1 with {fee: fee * 2}\n"])
def test_no_cut_of_a_computed_default_is_swapped_in(path, ending):
    whole = f"input a: number input fee: number\ndefault {ending}"
    path.write_text(whole.replace("2", "3"))
    live = LiveRules(path, interval=None)
    for length in range(whole.index("default"), len(whole)):
        path.write_text(whole[:length])
        assert live.reload().reloads == 0, whole[:length]
    path.write_text(whole)
    assert live.reload().rules == parse(whole)


def test_examples_are_removed_by_marking_the_end(path):
    live = LiveRules(path, interval=None)
    path.write_text("default 1\n")
    assert "# end" in live.reload().problem
    path.write_text("default 1\n# end\n")
    assert live.reload().rules == parse("default 1")


def test_an_editor_that_writes_no_final_line_break_is_followed(path):
    path.write_text('default "a"')
    live = LiveRules(path, interval=None)
    path.write_text('default "b"')
    assert live.reload().rules.default.outcome == "b"


def test_a_file_that_is_still_growing_is_not_judged(path, monkeypatch):
    live = LiveRules(path, interval=0.001)
    texts = iter([NEW + "#\n" * lines for lines in range(20)])
    monkeypatch.setattr("treerules.live.read_rule_text", lambda _: next(texts, None) or live.close() or OLD)
    eventually(lambda: not live._thread.is_alive())
    assert live.status.reloads == 0


def test_a_faulty_file_stops_the_start(path):
    path.write_text(OLD.replace("18", "3"))
    with pytest.raises(TreeRulesError, match="should give 0"):
        LiveRules(path)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_repointed_link_is_followed(path):
    link, other = path.with_name("current"), path.with_name("b.rules")
    link.symlink_to(path)
    live = LiveRules(link, interval=None)
    other.write_text(NEW)
    link.unlink()
    link.symlink_to(other)
    assert live.reload().rules == parse(NEW)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_still_follows_the_file(path):
    script = f"""
import os, pathlib, time, treerules
live = treerules.LiveRules({str(path)!r}, interval=0.01)
if os.fork() == 0:
    pathlib.Path(live.path).write_text({NEW!r})
    while not live.status.reloads and time.monotonic() < {time.monotonic() + 30}:
        time.sleep(0.01)
    print(live.current.default.outcome)
else:
    os.wait()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "25\n"
