"""Runs exports in the JavaScript libraries of node/package.json."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import pytest

from treerules.formats.targets import export

NODE_FOLDER = Path(__file__).parent / "node"


def require_node():
    if not shutil.which("node") or not (NODE_FOLDER / "node_modules").is_dir():
        pytest.skip("needs Node.js and `npm install` in tests/formats/node")


def check_in_node(target, chosen, spell_time, **options):
    require_node()

    def wire(value):
        special = isinstance(value, float) and not math.isfinite(value)
        return {"number": json.dumps(value)} if special else value

    jobs = [(case, gives) for case in chosen for gives in ("outcome", "rule")]
    work = [
        {
            "text": export(case.model, target, gives=gives, **options),
            "records": [{name: wire(value) for name, value in record.items()} for record in case.records],
        }
        for case, gives in jobs
    ]
    command = ["node", NODE_FOLDER / "consume.js", target]
    done = subprocess.run(command, input=json.dumps(work, default=spell_time).encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for (case, gives), answers in zip(jobs, json.loads(done.stdout), strict=True):
        case.check(answers, gives)
