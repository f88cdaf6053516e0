"""The cases of the benchmark of everything that start a command, or ask a server on loopback."""

import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import cache, partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.everything.library import warm
from benchmarks.everything.workload import SMALL, Case, timestamps, usual
from benchmarks.service import ask, serving

TREERULES = [sys.executable, "-m", "treerules"]
LOANS = str(Path(__file__).parents[2] / "examples" / "loans.csv")
# An installed package has its bytecode on disk.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

# Words with a dot are files of the workload.
ON_RULES = [
    "fmt --check old.rules",
    "check old.rules",
    "explain old.rules record.json",
    "export old.rules --to python",
    "import export.sql",
]
ON_ROWS = [
    "predict old.rules rows.csv -o out.csv",
    "eval old.rules rows.csv -t label",
    "diff old.rules new.rules rows.csv -t label",
    "report old.rules rows.csv -t label -o out.html",
]
MONITORING = [
    "suggest new.rules rows.csv -t label",
    "drift measured.rules rows.csv",
    "eval old.rules rows.csv -t label --by c3",
    "report measured.rules rows.csv -t label --by c3 --drift -o out.html",
]
ON_FEW_ROWS = ["prune old.rules rows.csv -t label", "compare rows.csv -t label --folds 2"]
LEARNING = [
    "-t status",
    "-t status --no-validate",
    "-t status --frontier",
    "-t status --method c45",
    "-t status --method points",
    "-t status --flag-rate 0.1",
    "-t status --time applied",
    "-t amount",
]


def run_command(arguments, **environment):
    done = subprocess.run([*TREERULES, *arguments], capture_output=True, text=True, env=ENVIRONMENT | environment)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:  # 1 is for findings
        sys.exit(f"{arguments} failed: {done.stderr}")


def first_learn():
    with TemporaryDirectory() as empty:
        run_command(["learn", LOANS, "-t", "status"], NUMBA_CACHE_DIR=empty)


def command(line, w):
    return partial(run_command, [w.file(word) if "." in word else word for word in line.split()])


@cache
def fill_caches():
    run_command(["learn", LOANS, "--target", "status", "--no-validate"])


def command_case(line, title, prepare):
    return Case("Command", f"`{line}`", title, lambda: fill_caches() or prepare())


def command_cases(large):
    yield command_case("--version", "", lambda: partial(run_command, ["--version"]))
    yield command_case("learn loans.csv -t status", "2,000 rows, the first time after installing", lambda: first_learn)
    for options in LEARNING:
        learn = partial(run_command, ["learn", LOANS, *options.split()])
        yield command_case(f"learn loans.csv {options}", "2,000 rows", lambda learn=learn: learn)
    for line in ON_RULES:
        for w in (SMALL, large.long_rules, large.format_2_rules[0]):
            yield command_case(line, w.rules_title, partial(command, line, w))
    layouts, tenth = ("%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"), usual(20, large.rows // 10)
    for line, w in [
        *((line, w) for line in ON_ROWS + MONITORING for w in (SMALL, large.medium)),
        *((line, w) for line in ON_ROWS for w in large.format_2),
        *((line, SMALL) for line in ON_FEW_ROWS),
        *((line, w) for line in ON_ROWS[:2] for w in large.odd),
        *((ON_ROWS[0], timestamps(layout, large.rows)) for layout in layouts),
        ("predict old.rules rows.csv --reasons -o out.csv", large.policy),
        ("predict old.rules rows.parquet -o out.parquet", large.long_table),
        ("predict old.rules rows.jsonl -o out.jsonl", large.medium),
        ("predict old.rules rows.csv -o out.xlsx", large.medium),
        ("predict old.rules rows.xlsx -o out.csv", tenth),
        ("learn rows.csv -t label", tenth),
    ]:
        yield command_case(line, str(w), partial(command, line, w))


@contextmanager
def workbench(w):
    """Yields a function that posts to `treerules edit`."""
    arguments = ["edit", w.file("old.rules"), w.file("rows.csv"), "-t", "label", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*TREERULES, *arguments], text=True, env=ENVIRONMENT, **pipes) as server:
        try:
            url, opener = server.stdout.readline().strip(), build_opener(ProxyHandler({}))

            def post(action, **content):
                origin = {"Origin": f"http://{urlsplit(url).netloc}"}
                with opener.open(Request(f"{url}api/{action}", json.dumps(content).encode(), origin)) as answer:
                    return json.load(answer)

            yield post
        finally:
            server.terminate()


def http_cases(large, servers):
    """`servers` is the stack that stops them."""
    ports, editors, edits = {}, {}, count()

    def request(path, body, w):
        if id(w) not in ports:
            ports[id(w)] = servers.enter_context(serving(w.file("old.rules")))
        connection = servers.enter_context(closing(HTTPConnection("127.0.0.1", ports[id(w)])))
        return warm(ask, connection, path, body(w))

    def edit(action, view, w):
        if id(w) not in editors:
            editors[id(w)] = servers.enter_context(workbench(w))
        post = editors[id(w)]
        more = {"version": post("file")["version"], "view": view(w)} if view else {}
        if action == "complete":
            more = {"before": w.text.rpartition("default")[0] + "if ", "after": "", "explicit": True}

        return warm(lambda: post(action, text=f"{w.edited_text}# edit {next(edits)}\n", **more))

    for w in (SMALL, large.long_rules, *large.format_2_rules):
        for path, body in [
            ("/decide", lambda w: w.record),
            ("/explain", lambda w: w.record),
            ("/openapi.json", lambda w: None),
        ]:
            yield Case("HTTP", f"`{path}`", w.rules_title, partial(request, path, body, w))
        yield Case("HTTP", "`/batch`", str(w), partial(request, "/batch", lambda w: w.records, w))
    for w in (SMALL, large.medium, large.scorecard):
        for title, action, view in [
            ("figures", "figures", lambda w: {"name": "rules"}),
            ("histograms", "figures", lambda w: {"name": "rule", "line": w.rules.rules[-1].name, "back": {}}),
            ("findings", "findings", None),
            ("suggestions", "suggestions", None),
            ("completions", "complete", None),
            ("counts", "measure", None),
        ]:
            yield Case("HTTP", f"workbench {title} after an edit", str(w), partial(edit, action, view, w))
