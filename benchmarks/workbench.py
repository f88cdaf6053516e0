"""Times the workbench in Chromium: from the last keystroke until the new figures are painted.

Run from the repository's root: python -m benchmarks.workbench [--rules 100] [--rows 100000]
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.engine import workload
from tests.web.browser import LAPTOP, chromium
from treerules import parse

# Resolves with the milliseconds from the next keystroke to the first frame painted after the summary changes.
STOPWATCH = """() => { window.timing = new Promise((resolve) => {
  let start;
  addEventListener("keydown", (event) => (start = event.timeStamp), { capture: true, once: true });
  const observer = new MutationObserver(() => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  observer.observe(document.getElementById("summary"), { childList: true });
}); }"""


def write_files(folder, n_rules, n_rows):
    """Synthetic rules of 2 to 6 conditions on 20 inputs, and rows whose labels they give, with 10% of noise."""
    lines = [f"input {name}: number" for name in workload.NUMBERS]
    lines += [f"input {name}: category {{{json.dumps(levels)[1:-1]}}}" for name, levels in workload.CATEGORIES.items()]
    for number, rule in enumerate(workload.make_rules(n_rules)):
        tests = [f"{name} {op} {json.dumps(value)}" for ((name, op, value),) in rule.clauses]
        condition = " and ".join(tests).replace("[", "{").replace("]", "}")
        lines.append(f'rule r{number}: if {condition} then "{rule.outcome}"')
    text = "\n".join([*lines, f'default "{workload.DEFAULT}"'])
    rows, rng = workload.make_rows(n_rows), np.random.default_rng(0)
    labels = np.where(rng.random(n_rows) < 0.1, rng.choice(workload.OUTCOMES, n_rows), parse(text).predict(rows))
    (folder / "bench.rules").write_text(text)
    rows.assign(label=labels).to_csv(folder / "bench.csv", index=False)
    return text


def time_edits(page, edits, pause_ms):
    """Each edit types a digit into a threshold, which gives a text that the server has not seen."""
    times = []
    for edit in range(edits):
        page.wait_for_timeout(pause_ms)
        page.evaluate(STOPWATCH)
        page.keyboard.press(str(edit % 9 + 1))
        times.append(page.evaluate("window.timing"))
        assert page.get_attribute("body", "data-figures") == "current"
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=100)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--edits", type=int, default=12)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        text = write_files(Path(folder), options.rules, options.rows)
        command = [sys.executable, "-c", "from treerules.cli import main; main()", "edit", "bench.rules", "bench.csv"]
        server = subprocess.Popen(
            [*command, "-t", "label", "--no-browser"], cwd=folder, stdout=subprocess.PIPE, text=True
        )
        try:
            page = browser.new_page(viewport=LAPTOP)
            page.goto(server.stdout.readline())
            page.wait_for_selector("#rules")
            threshold = re.search(r"[<>]=? -?\d+\.\d+", text)[0]
            print(f"{options.rules} rules, {options.rows:,} rows; milliseconds from keystroke to painted figures")
            # After 450 ms the check of the previous text has just started, and competes for the interpreter.
            for situation, link, pause_ms in [
                ("rule list, server idle", None, 2000),
                ("rule list, during a check", None, 450),
                ("one rule with histograms", "#rules tbody tr:first-child", 2000),
                ("changed rows", "text=Changed rows", 2000),
                ("during a search for edits", "#tabs >> text=Suggestions", 600),
            ]:
                if link:
                    page.click(link)
                put_cursor_after(page, threshold)
                times = time_edits(page, options.edits, pause_ms)
                print(f"{situation:28} median {statistics.median(times):4.0f}  worst {max(times):4.0f}")
        finally:
            server.terminate()
            server.wait()


def put_cursor_after(page, text):
    page.focus(".cm-content")
    for key in ("Control+Home", "Control+f"):
        page.keyboard.press(key)
    page.keyboard.type(text)
    for key in ("Enter", "Escape", "ArrowRight"):
        page.keyboard.press(key)


if __name__ == "__main__":
    main()
