"""A tree from all rows of a table that is several times as large as the worker's memory cap.

usage: python -m benchmarks.cluster {dask,spark,memory} [--rows N] [--cap MB] [--depth N]

It writes synthetic Parquet files to a temporary folder, and fits on an eighth of them and then on all.
Equal digests mean equal trees. `memory` reads the table into pandas, to compare with.
"""

import argparse
import hashlib
import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from treerules import TreeClassifier

COLUMNS = 20
ROWS_PER_FILE = 125_000


def write_file(folder, number):
    rng = np.random.default_rng(number)
    X = pd.DataFrame({f"x{column}": rng.integers(10_000, size=ROWS_PER_FILE) / 100 for column in range(COLUMNS)})
    risky = (X.x0 > 70) & (X.x1 < 40) | (X.x2 > 90)
    path = Path(folder, f"{number:05}.parquet")
    X.assign(risky=risky ^ (rng.random(ROWS_PER_FILE) < 0.05)).to_parquet(path, compression=None)
    return str(path)


@contextmanager
def on_dask(cap):
    """Dask ends a worker that reaches 95% of its cap."""
    import dask.dataframe as dd
    from distributed import Client

    limits = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": f"{cap}MB"}
    with Client(host="127.0.0.1", dashboard_address=None, **limits):
        yield lambda paths: (dd.read_parquet(paths), "risky")


@contextmanager
def on_spark(cap):
    """The cap is on the JVM's heap. Spark's Python worker comes on top, and is part of the measured peak."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.driver.memory": f"{cap}m", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        yield lambda paths: (session.read.parquet(*paths), "risky")


@contextmanager
def in_memory(_cap):
    def read(paths):
        table = pd.read_parquet(paths)
        return table, table.pop("risky")

    yield read


@contextmanager
def watched():
    """The peak resident megabytes of this process and of its children together, and the CPU seconds of all."""
    driver, done = psutil.Process(), threading.Event()
    used = {"driver": 0, "workers": 0}

    def cpu_seconds():
        return sum(sum(own.cpu_times()[:4]) for own in (driver, *driver.children(recursive=True)))

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                workers = sum(own.memory_info().rss for own in driver.children(recursive=True))
                used["workers"] = max(used["workers"], workers / 1e6)
                used["driver"] = max(used["driver"], driver.memory_info().rss / 1e6)

    watcher, before = threading.Thread(target=watch, daemon=True), cpu_seconds()
    watcher.start()
    yield used
    done.set()
    watcher.join()
    used["cpu"] = cpu_seconds() - before


def main(engine, rows, cap, depth):
    model = TreeClassifier("cart", alpha=0.0001, max_depth=depth, max_bins=256, n_jobs=1)
    with tempfile.TemporaryDirectory() as folder, engine(cap) as read:
        paths = [write_file(folder, number) for number in range(max(rows // ROWS_PER_FILE, 8))]
        print("      rows  table, MB  driver, MB  workers, MB  CPU, s  wall, s  leaves  digest")
        for own in (paths[: len(paths) // 8], paths):
            start = time.perf_counter()
            with watched() as used:
                tree = model.fit(*read(own)).tree_
            counted = sum(tree.model.decided_rows)
            print(
                f"{counted:10,} {counted * COLUMNS * 8 / 1e6:10,.0f} {used['driver']:11,.0f} {used['workers']:12,.0f}"
                f" {used['cpu']:7.0f} {time.perf_counter() - start:8.0f} {tree.n_leaves:7}"
                f"  {hashlib.sha256(tree.to_text().encode()).hexdigest()[:8]}",
                flush=True,
            )


if __name__ == "__main__":
    engines = {"dask": on_dask, "spark": on_spark, "memory": in_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", choices=engines)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--cap", type=int, default=750)
    parser.add_argument("--depth", type=int, default=3)
    options = parser.parse_args()
    main(engines[options.engine], options.rows, options.cap, options.depth)
