"""Runs exports in the JavaScript libraries of node/package.json."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import pytest

NODE_FOLDER = Path(__file__).parent / "node"


def require_node():
    if not shutil.which("node") or not (NODE_FOLDER / "node_modules").is_dir():
        pytest.skip("needs Node.js and `npm install` in tests/formats/node")


def run_in_node(target, jobs, spell_time):
    """The answers to each job: an export, and its records."""
    require_node()

    def wire(value):
        special = isinstance(value, float) and not math.isfinite(value)
        return {"number": json.dumps(value)} if special else value

    work = [
        {"text": text, "records": [{name: wire(value) for name, value in record.items()} for record in records]}
        for text, records in jobs
    ]
    command = ["node", NODE_FOLDER / "consume.js", target]
    done = subprocess.run(command, input=json.dumps(work, default=spell_time).encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)
