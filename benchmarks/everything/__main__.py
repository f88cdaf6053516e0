"""Time every feature through Python, the command line and HTTP, on small, large and odd synthetic inputs.

    python -m benchmarks.everything [PATTERN ...] [--scale 10] [--list] [--cpu] [--profile]

A case runs if its row matches every pattern, as in `python -m benchmarks.everything command 'learn|predict'`.
Prints a Markdown table. Each time is the best of the runs that fit in a tenth of a second; a longer case runs once.
Compiled loops are loaded beforehand, except in commands, which are whole processes with warm caches on disk.
"""

import argparse
import cProfile
import os
import pstats
import re
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain

from benchmarks.everything.library import python_cases
from benchmarks.everything.processes import command_cases, http_cases
from benchmarks.everything.workload import Inputs
from treerules import TreeRulesError, TreeRulesWarning

SECONDS_PER_CASE = 0.1


def cpu_time():
    """Of this process and its finished commands."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def best_time(run, clock):
    times = []
    while sum(times) < SECONDS_PER_CASE:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def shown(seconds):
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="regular expressions")
    parser.add_argument("--scale", type=int, default=1, help="make the large inputs this many times as large")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--profile", action="store_true", help="also show where this process spends each case's time")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, except for HTTP")
    options = parser.parse_args()
    large = Inputs(options.scale)
    warnings.simplefilter("ignore", TreeRulesWarning)
    print("| Interface | Feature | Input | Time |\n|---|---|---|--:|")
    with ExitStack() as servers:
        for case in chain(python_cases(large), command_cases(large), http_cases(large, servers)):
            row = f"| {case.interface} | {case.feature} | {case.input} |"
            if not all(re.search(pattern, row, re.IGNORECASE) for pattern in options.patterns):
                continue
            # A server does its work in a process that is still running, whose processor time is not ours.
            clock = cpu_time if options.cpu and case.interface != "HTTP" else time.perf_counter
            try:
                run = None if options.list else case.prepare()
                print(row, shown(best_time(run, clock)) if run else "", "|", flush=True)
            except TreeRulesError as refusal:  # such as an export that cannot express the rules
                print(row, "refused:", str(refusal).partition("\n")[0], "|", flush=True)
                continue
            if run and options.profile:
                profile = cProfile.Profile()
                with ThreadPoolExecutor(1) as aside:  # from the main thread, learning would move to another
                    aside.submit(profile.runcall, run).result()
                pstats.Stats(profile, stream=sys.stderr).strip_dirs().sort_stats("cumulative").print_stats(25)


if __name__ == "__main__":
    main()
