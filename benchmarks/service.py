"""A bounded load test of `treerules serve` on loopback, while its rule file is rewritten and broken.

    python -m benchmarks.service [--seconds 10] [--clients 4] [--rules 200]

Every answer must be a 200 whose outcome belongs to the fingerprint beside it, and that must be the fingerprint of a
sound version. Exits with 1 otherwise. The clients share the machine with the server, which lowers the rates.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any

from treerules import parse
from treerules.support.atomic import write_text

RECORD = {"amount": 250.5, "region": "north", "age": 41}
POLL_SECONDS = 0.02


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    versions: set[int] = field(default_factory=set)
    lost: int = 0
    wrong: int = 0


def version_text(version: int, n_rules: int) -> str:
    """Synthetic rules that `RECORD` falls through. Cut within the default's number, the text still parses."""
    rng = random.Random(version)
    rules = [
        f'if amount > {rng.randint(300, 9000)} and age < {rng.randint(18, 90)} and region != "r{index}" then 0\n'
        for index in range(n_rules)
    ]
    return "".join(rules) + f"default {1000 + version}\nexample {{age: 41}} gives {1000 + version}\n"


@contextmanager
def serving(path: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "treerules", "serve", str(path), "--port", "0", "--interval", str(POLL_SECONDS)]
    log = path.with_suffix(".log")
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            while not (started := re.search(r"http://127\.0\.0\.1:(\d+)\n", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.05)
            yield int(started[1])
        finally:
            server.terminate()


def ask(connection: HTTPConnection, path: str, content: object = None) -> Any:
    connection.request(
        "GET" if content is None else "POST", path, None if content is None else json.dumps(content).encode()
    )
    response = connection.getresponse()
    answer = json.loads(response.read())
    if response.status != 200:
        raise HTTPException(f"{response.status}: {answer}")
    return answer


def keep_asking(port: int, sound: dict[str, int], stop: Event) -> Tally:
    tally = Tally()
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        while not stop.is_set():
            start = time.perf_counter()
            try:
                answer = ask(connection, "/decide", RECORD)
            except (OSError, HTTPException):
                tally.lost += 1
                connection.close()
                continue
            tally.seconds.append(time.perf_counter() - start)
            tally.versions.add(answer["outcome"])
            tally.wrong += sound.get(answer["fingerprint"]) != answer["outcome"]
    return tally


def await_health(connection: HTTPConnection, **wanted: object) -> None:
    deadline = time.monotonic() + 30
    while not wanted.items() <= (health := ask(connection, "/health")).items():
        if time.monotonic() > deadline:
            raise RuntimeError(f"Health never showed {wanted}: {health}")
        time.sleep(POLL_SECONDS)


def spoil(path: Path, text: str, version: int) -> None:
    """Leaves the file in turn broken, cut short so that it still parses, failing its example, and absent."""
    faulty = [text[: len(text) // 2], text[: text.index("default") + 10], text.replace("gives 1", "gives 2"), None]
    if (content := faulty[version % len(faulty)]) is None:
        path.unlink()
    else:
        path.write_text(content)


def run(seconds: float, clients: int, n_rules: int, least_reloads: int = 4) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "load.rules"
        path.write_text(version_text(0, n_rules))
        sound = {parse(path.read_text()).fingerprint: 1000}
        stop = Event()
        with serving(path) as port, closing(HTTPConnection("127.0.0.1", port, timeout=30)) as control:
            await_health(control, status="ok")
            with ThreadPoolExecutor(clients) as pool:
                start = time.perf_counter()
                futures = [pool.submit(keep_asking, port, sound, stop) for _ in range(clients)]
                try:
                    for version in count(1):
                        text = version_text(version, n_rules)
                        spoil(path, text, version)
                        await_health(control, status="degraded")
                        fingerprint = parse(text).fingerprint
                        sound[fingerprint] = 1000 + version
                        (write_text if version % 3 else Path.write_text)(path, text)
                        await_health(control, status="ok", fingerprint=fingerprint, reloads=version)
                        if version >= least_reloads and time.perf_counter() - start > seconds:
                            break
                finally:
                    stop.set()
                tallies = [future.result() for future in futures]
            elapsed = time.perf_counter() - start
            start = time.perf_counter()
            batch = ask(control, "/batch", [RECORD] * 10_000)["decisions"]
            batch_rate = len(batch) / (time.perf_counter() - start)
    latencies = [value for tally in tallies for value in tally.seconds]
    return {
        "requests": len(latencies),
        "lost": sum(tally.lost for tally in tallies),
        "wrong": sum(tally.wrong for tally in tallies),
        "reloads": version,
        "versions_answering": len(set().union(*(tally.versions for tally in tallies))),
        "requests_per_second": round(len(latencies) / elapsed),
        "median_ms": round(1000 * statistics.median(latencies), 2),
        "p99_ms": round(1000 * statistics.quantiles(latencies, n=100)[-1], 2),
        "batch_records_per_second": round(batch_rate),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--rules", type=int, default=200)
    options = parser.parse_args()
    result = run(options.seconds, options.clients, options.rules)
    print(json.dumps(result, indent=2))
    sys.exit(bool(result["lost"] or result["wrong"]))
