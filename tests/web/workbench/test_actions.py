import http.client
import json
import random
import re
import signal
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from tests.generators import probe_records, random_model, random_policy
from tests.web.workbench_fixtures import DATA, RULES, open_workbench, serving, write_files
from treerules import TreeRulesError, parse
from treerules.analysis.evaluate import evaluate
from treerules.cli import main
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table
from treerules.engine.record import RecordEngine
from treerules.language.formatter import format_model
from treerules.language.rule_file import ChangedOnDiskError, Revision
from treerules.model.purpose import Purpose
from treerules.web.server import listen, make_server, url_of
from treerules.web.trial import try_rules
from treerules.web.workbench.actions import Workbench
from treerules.web.workbench.app import create_app
from treerules.web.workbench.held_table import HeldTable

EDITED = RULES.replace("< 30", "< 35")


def figures(workbench, text, **view):
    return workbench.figures(text, workbench.file()["version"], view or {"name": "rules"})


def words(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_saving_keeps_line_ends_the_byte_order_mark_and_permissions(tmp_path):
    workbench = open_workbench(tmp_path, "\ufeff" + RULES.replace("\n", "\r\n"))
    workbench.path.chmod(0o640)
    mode, opened = workbench.path.stat().st_mode, workbench.file()
    assert opened["text"] == RULES
    workbench.save(EDITED, opened["version"])
    assert workbench.path.read_bytes().decode() == "\ufeff" + EDITED.replace("\n", "\r\n")
    assert workbench.path.stat().st_mode == mode
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.rules"]


def test_saving_leaves_mixed_line_ends_where_they_are(tmp_path):
    mixed = RULES.replace("number\n", "number\r\n").replace('young"\n', 'young"\r\n').replace(".\n", ".\r")
    workbench = open_workbench(tmp_path, mixed)
    workbench.save("# New.\n" + EDITED, workbench.file()["version"])
    assert workbench.path.read_bytes().decode() == "# New.\n" + mixed.replace("< 30", "< 35")


@pytest.mark.parametrize("seed", range(3))
def test_any_line_ends_read_back_as_the_text_that_was_saved(seed):
    rng = random.Random(seed)
    for _ in range(300):
        old = Revision("".join(rng.choices(["a", "b", "\r", "\n", "\r\n"], k=12)))
        text = "".join(rng.choices("ab\n\n", k=12))
        assert old.edited(text).text == text
        assert old.edited(old.text) == old


def test_a_second_tab_cannot_overwrite_what_the_first_saved(tmp_path):
    workbench = open_workbench(tmp_path)
    version = workbench.file()["version"]
    workbench.save(EDITED, version)
    for stale in (version, "made-up"):
        with pytest.raises(ChangedOnDiskError):
            workbench.save(RULES + "# second tab", stale)
    assert workbench.path.read_text() == EDITED


def test_a_file_that_can_no_longer_be_read_is_not_saved_over(tmp_path):
    workbench = open_workbench(tmp_path)
    version = workbench.file()["version"]
    workbench.path.write_bytes(b"\xff\x00\x81")
    with pytest.raises(TreeRulesError, match=r"^Not saved: the file on disk can no longer be read"):
        workbench.save(EDITED, version)
    assert workbench.path.read_bytes() == b"\xff\x00\x81"


def test_rows_show_the_lets_of_their_rule_and_changed_rows_lead_with_the_edited_test(tmp_path):
    text = 'target status\nlet half = age / 2\nrule a: if home = "owner" and half < 11 then "bad"\ndefault "good"'
    workbench = open_workbench(tmp_path, text)
    own = words(figures(workbench, text, name="rule", line="a", at=0, back={})["figures"]["panel"])
    assert "home half age id grade 1 bad bad ✓ owner 10 20" in own
    changed = words(figures(workbench, text.replace("11", "13"), name="changed")["figures"]["panel"])
    assert "half age home id grade 2 good good ✓ default bad a 12.5 25 owner" in changed


def test_a_histogram_counts_the_cases_that_each_row_stands_for(tmp_path):
    text = 'target y\npurpose counted by n\nrule a: if x < 2 then "p"\ndefault "q"'
    workbench = open_workbench(tmp_path, text, "x,n,y\n1,70,p\n1,3,q\n2,500,q\n9,0,p\n,4,p\n")
    panel = words(figures(workbench, text, name="rule", line="a", at=0, back={})["figures"]["panel"])
    assert "x 573 rows, and 4 with no value" in panel
    assert "1 p: 70 q: 3 2 q: 500" in panel


def test_changed_decisions_and_mistakes_are_counted_in_cases(tmp_path):
    text = 'target y\npurpose counted by n\nrule a: if x < 2 then "p"\ndefault "q"'
    workbench = open_workbench(tmp_path, text, "x,n,y\n1,70,p\n2,3,p\n2,500,q\n2,0,q\n9,1,q\n")
    shown = figures(workbench, text.replace("< 2", "< 3"), name="rule", line="a", at=0, back={})["figures"]
    assert "Changed decisions 503 3 now right, 500 now wrong" in words(shown["summary"])
    assert "Its rows 573 Its mistakes 500" in words(shown["panel"])


def test_an_explanation_has_no_escape_codes(tmp_path):
    home = "می\u200cرود\u3000x"
    text = RULES.replace('"rent"', f'"{home}"')
    workbench = open_workbench(tmp_path, text, DATA.replace("rent", home))
    panel = figures(workbench, text, name="record", row=4)["figures"]["panel"]
    assert "\\u" not in words(panel)
    assert "is &#34;می\u200cرود\u3000x&#34;" in panel.replace("<bdi>", "")


def test_a_misspelt_column_is_an_error_in_place_and_is_not_saved(tmp_path):
    text = 'target status\nif age < 30 then "bad"\ndefault "good"'
    workbench = open_workbench(tmp_path, text)
    (problem,) = figures(workbench, text.replace("age", "agee"))["error"]["problems"]
    assert "Did you mean 'age'?" in problem["message"]
    assert problem["span"][:2] == (2, 4)
    with pytest.raises(TreeRulesError, match="Not saved"):
        workbench.save(text.replace("age", "agee"), workbench.file()["version"])


def test_a_broken_file_opens_and_can_be_mended(tmp_path):
    workbench = open_workbench(tmp_path, RULES.replace("<", "=<"))
    assert "nothing to compare with" in figures(workbench, RULES, name="changed")["figures"]["panel"]
    workbench.save(RULES, workbench.file()["version"])
    assert workbench.path.read_text() == RULES


def test_an_edited_rule_without_a_name_is_shown_beside_its_old_self(tmp_path):
    workbench = open_workbench(tmp_path, RULES.replace("rule young: ", ""))
    old_name, edited = parse(workbench.file()["text"]).rules[1].name, EDITED.replace("rule young: ", "")
    assert "changed age &lt; 35 bad 4 saved 2" in words(figures(workbench, edited)["figures"]["panel"])
    view = figures(workbench, workbench.file()["text"], name="rule", line=old_name, at=1, back={})["figures"]["view"]
    assert "age is less than 35" in figures(workbench, edited, **view)["figures"]["panel"]


@pytest.mark.parametrize(
    ("opened", "edited", "shown"),
    [
        ("if age < 30", 'if age < 30 and grade > "low"', "grade"),
        ("rule young: if age < 30", "rule minor: if age < 30", "minor"),
        ("rule young: if age < 30", 'if age > 90 then "good"\nrule young: if age < 18', "less than 18"),
        ("rule young: if age < 30", "rule old: if age > 70", "no longer in the text"),
        ("if age < 30", 'if home = "owner"', "no longer in the text"),
        ('if age < 30 then "bad"\nif age > 70', 'if age > 70 then "bad"\nif age > 80', "no longer in the text"),
    ],
)
def test_an_open_panel_follows_its_rule_and_never_becomes_another(opened, edited, shown, tmp_path):
    before, after = (RULES.replace("rule young: if age < 30", own) for own in (opened, edited))
    workbench = open_workbench(tmp_path, before)
    view = figures(workbench, before, name="rule", line=parse(before).rules[1].name, at=1, back={})["figures"]["view"]
    assert shown in words(figures(workbench, after, **view)["figures"]["panel"])


def test_costs_are_compared_and_outlive_their_outcome(tmp_path):
    rules = RULES.replace('"good", "bad"', '"good", "bad", "refer"')
    workbench = open_workbench(tmp_path, rules, costs=["bad:good=5", "good:refer=2"])
    assert "Cost 1 -10 saved 11" in words(figures(workbench, EDITED)["figures"]["summary"])


def test_with_costs_a_rule_is_worth_the_cost_that_it_saves(tmp_path):
    workbench = open_workbench(tmp_path, costs=["bad:good=5"])
    listed = words(figures(workbench, RULES, name="rules", order="saving")["figures"]["panel"])
    # Without `young`, one bad row costs 5 and one good row no longer costs 1.
    assert re.search(r"If removed young .* \+4 cost renter .* \+5 cost default", listed)
    own = figures(workbench, RULES, name="rule", line="young", at=1, back={})["figures"]["panel"]
    assert "Cost if removed +4" in words(own)


def test_long_lists_come_in_pages(tmp_path):
    workbench = open_workbench(tmp_path, data=DATA + "x,31,owner,high,bad\n" * 58)
    panel = words(figures(workbench, EDITED, name="changed", page=99)["figures"]["panel"])
    assert "Rows 51–60 of 60 ← Previous" in panel


def test_the_table_is_typed_anew_when_the_rules_declare_it_otherwise(tmp_path):
    _, data = write_files(tmp_path, data="code,status\n007,a\n7,b\nNA,b\n1,\n")
    held = HeldTable(data, ReadOptions(), "status", None)
    models = [parse(f'if {test} then "a"\ndefault "b"').model for test in ("code = 7", 'code in {"007", "NA"}')]
    expected = [read_table(data, None, model, target="status") for model in models]
    data.unlink()
    for model, table in zip(models, expected, strict=True):
        pd.testing.assert_frame_equal(held.typed_for(model).X, table.X)
        assert held.typed_for(model).notes == table.notes


@pytest.mark.filterwarnings("ignore::treerules.model.errors.UnknownValueWarning")
@pytest.mark.parametrize("seed", range(12))
def test_every_view_renders_and_a_clicked_row_is_explained_by_its_own_rule(seed, tmp_path):
    rng = random.Random(seed)
    model = random_model(rng, n_rules=4, markers=False)
    rows = pd.DataFrame(probe_records(model, rng, 20, respelt=False, loose_types=False))
    rows.assign(truth=rng.choices(model.outcomes, k=20)).to_parquet(data := tmp_path / "a.parquet")
    path, _ = write_files(tmp_path, text := format_model(model))
    workbench = Workbench(path, data, ReadOptions(), "truth", lambda classes: None)
    for position, rule in enumerate(model.deciders):
        assert "figures" in figures(workbench, text, name="rule", line=rule.name, at=position, back={})
    assert "What would alter" in figures(workbench, text, name="record", row=3)["figures"]["panel"]
    json.dumps(workbench.findings(text))
    trial = try_rules(model, table := read_table(data, None, model, target="truth"), lambda classes: None)
    assert trial.evaluation == evaluate(model, table.X, table.y)
    decided = [RecordEngine(model).decide(trial.record(row)).rule for row in range(20)]
    assert decided == [model.deciders[position].name for position in trial.first]


@pytest.mark.filterwarnings("ignore::treerules.model.errors.UnknownValueWarning")
@pytest.mark.parametrize("seed", range(12))
def test_every_view_of_a_policy_renders_and_it_is_completed_at_any_place(seed, tmp_path):
    rng = random.Random(seed)
    model = random_policy(rng, n_rules=3, markers=False, counts=False)
    model = replace(model, purpose=Purpose())
    rows = pd.DataFrame(probe_records(model, rng, 20, respelt=False, loose_types=False))
    truths = rng.choices([1.5, 2, 70] if model.computes_outcome else model.labels[:2], k=20)
    rows.assign(truth=truths).to_parquet(data := tmp_path / "a.parquet")
    path, _ = write_files(tmp_path, text := format_model(model))
    workbench = Workbench(path, data, ReadOptions(), "truth", lambda classes: None)
    views = [{"name": name} for name in ("rules", "scorecard", "changed", "record", "suggestions")]
    for view in views:  # which grows by the first row of each table, and by each rule and line
        panel = figures(workbench, text, **view)["figures"]["panel"]
        assert "no longer in the text" not in panel
        links = [json.loads(link) for link in re.findall("<tr data-view='([^']*)'", panel)]
        views += links if view["name"] in ("rules", "scorecard") else links[:1]
    json.dumps(workbench.findings(text))
    for at in rng.choices(range(len(text)), k=30):
        before, after = text[:at], text[at:].partition("\n")[0]
        answer = workbench.complete(rng.choice([text, before]), before, after, explicit=True)
        assert before.endswith(answer["typed"])
        assert all(after.startswith(option["rest"]) for option in answer["options"])


def request(server, method, path, body=None, **changed):
    host = f"127.0.0.1:{server.server_address[1]}"
    headers = {"Host": host, "Origin": f"http://{host}", **changed}
    connection = http.client.HTTPConnection(*server.server_address)
    try:
        connection.request(method, path, body, {name: value for name, value in headers.items() if value})
        return connection.getresponse().status
    finally:
        connection.close()


def test_only_its_own_page_on_this_machine_can_read_or_save(tmp_path):
    workbench = open_workbench(tmp_path)
    with serving(workbench) as server, serving(workbench) as other:
        own, body = f"/{server.token}/", json.dumps({"text": EDITED, "version": workbench.file()["version"]})
        for path in ("/", "/api/save", f"/{other.token}/api/save", own[:-2] + "/api/save"):
            assert [request(server, method, path) for method in ("GET", "POST")] == [403, 403]
        for headers in (
            {"Origin": None},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{other.server_address[1]}"},
            {"Host": "elsewhere.invalid", "Origin": "http://elsewhere.invalid"},
        ):
            assert request(server, "POST", own + "api/file", **headers) == 403
        assert request(server, "GET", own, Host="elsewhere.invalid", Origin=None) == 403
        assert request(server, "GET", own + "../a.csv") == request(server, "POST", own + "api/page") == 404
        assert request(server, "POST", own + "api/save", json.dumps({**json.loads(body), "path": "b.rules"})) == 400
        assert request(server, "POST", own + "api/save", **{"Content-Length": str(10**12)}) == 413
        assert workbench.path.read_text() == RULES
        assert request(server, "POST", own + "api/save", body) == 200
        assert workbench.path.read_text() == EDITED
        assert request(server, "POST", own + "api/save", body) == 409


def test_the_command_prints_its_address_serves_and_stops_on_ctrl_c(tmp_path):
    rules, _ = write_files(tmp_path)
    command = [Path(sys.executable).with_name("treerules"), "edit", rules, "-", "--no-browser"]
    # A shell's background jobs inherit an ignored Ctrl+C.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, previous)
        try:
            process.stdin.write(DATA)
            process.stdin.close()
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", url)
            with build_opener(ProxyHandler({})).open(url) as response:
                assert "default-src 'none'" in response.headers["Content-Security-Policy"]
                assert "measured on standard input" in response.read().decode()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_stopping_during_a_long_check_answers_the_page_and_prints_no_traceback(capfd):
    begun, finish = threading.Event(), threading.Event()
    slow = SimpleNamespace(actions={"findings": lambda: begun.set() or finish.wait(30)})
    server = make_server(create_app(slow, "token"), timeout_graceful_shutdown=0)
    with listen("127.0.0.1", 0, protected=True) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with closing(http.client.HTTPConnection(*listener.getsockname())) as connection:
            try:
                connection.request("POST", "/token/api/findings", "{}", {"Origin": url_of(listener)})
                assert begun.wait(30)
                server.should_exit = True
                assert connection.getresponse().status == 503
            finally:
                server.should_exit = True
                finish.set()
                thread.join()
    assert "Traceback" not in capfd.readouterr().err


def test_the_command_refuses_a_table_that_does_not_fit_and_a_busy_port(tmp_path, capsys):
    with serving(open_workbench(tmp_path)) as server:
        command = ["edit", *map(str, write_files(tmp_path)), "--no-browser"]
        assert main([*command, "--port", str(server.server_address[1])]) == 2
        assert main([*command, "--target", "statsu"]) == 2
    messages = capsys.readouterr().err
    assert "Cannot listen on 127.0.0.1, port" in messages
    assert "Did you mean 'status'?" in messages
