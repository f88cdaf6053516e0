"""Time `decide` and `predict` beside other rule and query engines, and check that all give the same answers.

    pip install datalogic-py zen-engine polars duckdb
    python -m benchmarks.engine [decide] [predict] [inputs] [policies] [start]
        [--rules 20 200 2000] [--rows 1000000]

Each time is the best of several runs after one that warms up. Rules are prepared beforehand for every engine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import treerules
from benchmarks.engine import peers, policies
from benchmarks.engine.workload import CATEGORIES, make_floats, make_rows, make_rules, rule_text

SECONDS_PER_TIMING = 1.5
START_UP = """
import json, sys, treerules
treerules.load(sys.argv[1]).decide(json.loads(sys.argv[2]))
"""


def best_time(run):
    """The answer of the first run, and the least time of the next ones."""
    answer, times = run(), []
    while len(times) < 2 or sum(times) < SECONDS_PER_TIMING:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def compare(title, runs, unit, scale, same=np.array_equal):
    """Print one line of times. The first of `runs` is ours."""
    answers, times = zip(*map(best_time, runs.values()), strict=True)
    for name, answer in zip(runs, answers, strict=True):
        if not same(np.asarray(answer, object), np.asarray(answers[0], object)):
            sys.exit(f"{title}: {name} gives other answers than treerules")
    shown = ", ".join(f"{name} {seconds * scale:,.2f}" for name, seconds in zip(runs, times, strict=True))
    print(f"{title}, {unit}: {shown}; {min(times[1:]) / times[0]:.1f}x the fastest peer", flush=True)


def as_records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def rulesets(sizes, with_or=False, on_floats=False):
    for size in sizes:
        rules = make_rules(size, with_or, on_floats)
        title = f"{size:,} rules{' with or' * with_or}{' on 16 undeclared floats' * on_floats}"
        yield title, rules, treerules.parse(rule_text(rules, declared=not on_floats))


def time_decide(options):
    for with_or, on_floats in [(False, False), (True, False), (False, True)]:
        records = as_records((make_floats if on_floats else make_rows)(1000))
        for title, rules, ours in rulesets(options.rules, with_or, on_floats):
            runs = {"treerules": lambda ours=ours, own=records: [ours.decide(record).outcome for record in own]}
            for name, peer in {"datalogic-py": peers.datalogic(rules), "zen-engine": peers.zen_engine(rules)}.items():
                runs[name] = lambda peer=peer, own=records: [peer(record) for record in own]
            compare(f"decide, {title}", runs, "µs per record", 1e6 / len(records))


def compare_predict(title, rules, ours, frame, table):
    runs = {
        "treerules": partial(ours.predict, table),
        "Polars": peers.polars(rules, frame),
        "DuckDB": peers.duck(rules, frame),
        "np.select": peers.numpy_select(rules, frame),
    }
    compare(f"predict, {len(frame):,} rows, {title}", runs, "ms", 1e3)


def time_predict(options):
    frame = make_rows(options.rows)
    for title, rules, ours in rulesets(options.rules):
        compare_predict(title, rules, ours, frame, frame)


def time_inputs(options):
    frame = make_rows(options.rows)
    text = frame.astype(dict.fromkeys(CATEGORIES, "string[pyarrow]"))
    for title, rules, ours in rulesets(options.rules):
        compare_predict(f"{title}, small frame", rules, ours, frame[:100], frame[:100])
        compare_predict(f"{title}, string columns", rules, ours, text, text)
        compare_predict(f"{title}, Polars input", rules, ours, frame, peers.polars_frame(frame))
        compare_predict(f"{title}, Arrow input", rules, ours, frame, pa.table(frame))
    for title, rules, ours in rulesets(options.rules, with_or=True):
        compare_predict(title, rules, ours, frame, frame)


def close(one, other):
    return np.allclose(one.astype(float), other.astype(float), rtol=1e-9, atol=1e-9)


def time_policies(options):
    """An order policy with most features of format 2, a scorecard and a regression."""
    orders, ours = policies.make_orders(options.rows), treerules.parse(policies.ORDERS)
    records, peer = json.loads(orders[:1000].write_json()), policies.zen_orders()
    runs = {
        "treerules": lambda: [(d.outcome, d.outputs["queue"], d.outputs["limit"]) for d in map(ours.decide, records)],
        "zen-engine": lambda: [(d["outcome"], d["queue"], d["limit"]) for d in map(peer, records)],
    }
    compare("decide, orders", runs, "µs per record", 1e3)
    results, peer = ["outcome", "rule", "queue", "limit", "risk"], policies.polars_orders(orders)
    runs = {"treerules": lambda: ours.decisions(orders)[:2000, results], "Polars": lambda: peer()[:2000, results]}
    for _ in range(4):  # the engine loads its compiled loops only once it has done much work
        ours.decisions(orders)
    title = f"decisions, {options.rows:,} rows, orders"
    compare(title, runs, "ms", 1e3, lambda a, b: np.array_equal(a[:, :3], b[:, :3]) and close(a[:, 3:], b[:, 3:]))

    frame = make_rows(options.rows)
    records = as_records(frame[:1000])
    for title, linear in (("scorecard", False), ("regression", True)):
        terms = policies.make_terms(frame, linear)
        ours, peer = treerules.parse(policies.sum_text(terms)), policies.zen_sum(terms)
        title = f"{title} of {len(terms)} terms and {ours.n_conditions} conditions"
        runs = {
            "treerules": lambda ours=ours: [ours.decide(record).outcome for record in records],
            "zen-engine": lambda peer=peer: [peer(record)["outcome"] for record in records],
        }
        compare(f"decide, {title}", runs, "µs per record", 1e3, close)
        runs = {
            "treerules": partial(ours.predict, frame),
            "Polars": policies.polars_sum(terms, peers.polars_frame(frame)),
        }
        for _ in range(4):
            ours.predict(frame)
        compare(f"predict, {options.rows:,} rows, {title}", runs, "ms", 1e3, close)


def time_start(options):
    record = json.dumps(as_records(make_rows(1))[0])
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode on disk.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        for size in options.rules:
            path = Path(folder, "benchmark.rules")
            path.write_text(rule_text(make_rules(size)))
            _, seconds = best_time(
                partial(subprocess.run, [sys.executable, "-c", START_UP, path, record], check=True, env=env)
            )
            print(f"new process: import, load {size:,} rules, decide once: {seconds:.3f} s", flush=True)


def main():
    parts = {
        "decide": time_decide,
        "predict": time_predict,
        "inputs": time_inputs,
        "policies": time_policies,
        "start": time_start,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--rules", nargs="+", type=int, default=[20, 200, 2000])
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
