"""Runs DMN in Drools: its makers' native build, which answers over HTTP on the loopback interface."""

import json
import platform
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.formats.node_consumers import NODE_FOLDER

PROGRAM = NODE_FOLDER / "node_modules/@kie-tools/jitexecutor-native/dist" / sys.platform / "jitexecutor"


@contextmanager
def running():
    """Gives a function from a document and a record to the result of its last decision."""
    if not PROGRAM.is_file() or platform.machine() != "x86_64":
        pytest.skip("needs `npm install` in tests/formats/node, on x86-64 Linux or macOS")
    PROGRAM.chmod(0o755)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [PROGRAM, "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
            for _ in range(200):
                try:
                    client.get("/q/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.05)
            yield lambda text, record: _evaluate(client, text, record)
    finally:
        process.kill()
        process.wait()


def _evaluate(client, text, record):
    context = {"record": record} if '_input_record" name="record"' in text and "record" not in record else record
    body = json.dumps({"model": text, "context": context}, default=lambda moment: moment.isoformat())
    response = client.post("/jitdmn/dmnresult", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 200, f"{response.text[:600]}\n{text}"
    answer = response.json()
    errors = [message["message"] for message in answer["messages"] if message["severity"] == "ERROR"]
    assert not errors, f"{errors[0]}\n{record}"
    last = re.findall(r'<decision id="([^"]*)"', text)[-1]
    return next(own["result"] for own in answer["decisionResults"] if own["decisionId"] == last)
