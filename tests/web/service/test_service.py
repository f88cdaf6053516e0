import random
import shutil
import socket
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.openapi.models import OpenAPI
from fastapi.testclient import TestClient

from benchmarks.service import run
from tests.generators import probe_records, random_model, random_policy
from treerules import LiveRules, RuleSet
from treerules.cli import main
from treerules.language.display import json_record
from treerules.model.reference import first_match
from treerules.web.service import MAX_BATCH_RECORDS, create_app

LOANS = Path(__file__).parents[3] / "examples" / "loans.rules"
RECORD = {"age": 19, "income": 1, "amount": 1, "debt_ratio": None, "home": "rent", "grade": "A", "late_payments": False}


@pytest.fixture
def live(tmp_path):
    return LiveRules(shutil.copyfile(LOANS, tmp_path / "loans.rules"), interval=None)


def client_of(live, **options):
    """Calls the application in this process; no socket is opened."""
    return TestClient(create_app(live, **options), base_url="http://127.0.0.1:8000")


def test_each_answer_carries_rule_reason_and_fingerprint(live):
    client, fingerprint = client_of(live), {"fingerprint": live.current.fingerprint}
    decision = {
        "outcome": "refer",
        "rule": "young",
        "reason": "Applicant is under 21",
        "confidence": None,
        "warnings": [],
        "outputs": {},
        "reasons": ["Applicant is under 21"],
    }
    audit = {"version": None, "digest": live.current.digest}
    decision, fingerprint = decision | audit, fingerprint | audit
    assert client.post("/decide", json=RECORD).json() == decision | fingerprint
    assert client.post("/batch", json=[RECORD] * 500).json() == {"decisions": [decision] * 500} | fingerprint
    explanation = {"explanation": live.current.explain(RECORD).to_dict()}
    assert client.post("/explain", json=RECORD).json() == decision | explanation | fingerprint
    assert "boat" in client.post("/decide", json=RECORD | {"home": "boat"}).json()["warnings"][0]


@pytest.mark.parametrize("seed", range(15))
def test_answers_agree_with_the_reference_and_fit_the_published_schema(tmp_path, seed):
    jsonschema = pytest.importorskip("jsonschema")
    rng = random.Random(seed)
    model = random_model(rng)
    RuleSet(model).save(tmp_path / "a.rules")
    client = client_of(LiveRules(tmp_path / "a.rules", interval=None))
    records = list(map(json_record, probe_records(model, rng, 30, loose_types=False)))
    batch = client.post("/batch", json=records).json()
    expected = [model.deciders[first_match(model, record)] for record in records]
    assert [(d["rule"], d["outcome"]) for d in batch["decisions"]] == [(rule.name, rule.outcome) for rule in expected]

    document = client.get("/openapi.json").json()
    OpenAPI.model_validate(document)
    used = {item.name: records[0][item.name] for item in model.used_inputs}
    samples = {
        "Record": used,
        "Batch": batch,
        "Answer": client.post("/decide", json=used).json(),
        "Explained": client.post("/explain", json=used).json(),
        "Health": client.get("/health").json(),
        "Error": client.post("/decide", json=1).json(),
    }
    for name, sample in samples.items():
        jsonschema.validate(sample, {"$ref": f"#/components/schemas/{name}", "components": document["components"]})


@pytest.mark.parametrize("route", ["/decide", "/explain", "/batch"])
@pytest.mark.parametrize(
    ("record", "field"),
    [
        (RECORD | {"age": None}, "age"),
        (RECORD | {"income": "lots"}, "income"),
        (RECORD | {"income": 2**53 + 1}, "income"),
        (RECORD | {"home": {"a": [1]}}, "home"),
        ({key: value for key, value in RECORD.items() if key != "grade"}, "grade"),
    ],
)
def test_bad_input_names_the_field(live, route, record, field):
    response = client_of(live).post(route, json=[RECORD, record] if route == "/batch" else record)
    answer = response.json()
    assert (response.status_code, answer["field"], answer["record"]) == (422, field, 1 if route == "/batch" else None)
    assert field in answer["error"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("/decide", b"", 400),
        ("/decide", b"\xff{", 400),
        ("/decide", b"[" * 100_000, 400),
        ("/decide", b'{"age": ' + b"9" * 5000 + b"}", 400),
        ("/decide", b'{"age": 1, "age": 2}', 422),
        ("/decide", b'{"age": "\\ud800"}', 422),
        ("/decide", b"[]", 422),
        ("/batch", b"{}", 422),
        ("/batch", b"[" + b"0," * MAX_BATCH_RECORDS + b"0]", 413),
    ],
    ids=range(9),
)
def test_a_malformed_body_is_refused(live, route, body, status):
    response = client_of(live).post(route, content=body)
    assert (response.status_code, bool(response.json()["error"])) == (status, True)


@pytest.mark.parametrize("body", [b" " * 101, iter([b" " * 60, b" " * 60])], ids=["declared", "chunked"])
def test_a_body_past_the_limit_is_refused(live, body):
    response = client_of(live, max_body=100).post("/decide", content=body)
    assert (response.status_code, "100 bytes" in response.json()["error"]) == (413, True)


def test_health_and_openapi_follow_the_file(live):
    client, path = client_of(live), Path(live.path)
    assert client.get("/openapi.json").json()["components"]["schemas"]["Record"]["required"] == list(RECORD)
    text, fingerprint = path.read_text(), live.current.fingerprint
    path.write_text(text.replace("age < 21", "age < 1"))
    live.reload()
    health = client.get("/health").json()
    assert (health["status"], health["fingerprint"], "example" in health["problem"]) == ("degraded", fingerprint, True)
    assert client.post("/decide", json=RECORD).json()["rule"] == "young"
    path.write_text(text.replace("income", "salary"))
    live.reload()
    assert client.get("/health").json()["status"] == "ok"
    assert client.head("/health").status_code == 200
    assert "salary" in client.get("/openapi.json").json()["components"]["schemas"]["Record"]["required"]


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Basic s3cret", "Bearer ", b"Bearer \xe9"])
def test_a_token_guards_everything_but_the_bare_status(live, header):
    client, headers = client_of(live, token="s3cret"), {"Authorization": header} if header else {}
    for route in ("/decide", "/batch", "/explain"):
        assert client.post(route, json=RECORD, headers=headers).status_code == 401
    assert client.get("/openapi.json", headers=headers).status_code == 401
    assert client.get("/health", headers=headers).json() == {"status": "ok"}
    assert client.post("/decide", json=RECORD, headers={"Authorization": "Bearer s3cret"}).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:80", 200), ("[::1]:80", 200), ("[::1]", 200), ("a.test", 403)]
)
def test_without_a_token_only_loopback_names_are_answered(live, host, status):
    assert client_of(live).post("/decide", json=RECORD, headers={"Host": host}).status_code == status


def test_it_mounts_in_another_application(live):
    outer = FastAPI()
    outer.mount("/rules", create_app(live))
    client = TestClient(outer, base_url="http://localhost")
    assert client.post("/rules/decide", json=RECORD).json()["rule"] == "young"
    assert client.get("/rules/openapi.json").json()["servers"] == [{"url": "/rules"}]


@pytest.mark.parametrize("options", [["--host", "0.0.0.0"], ["--host", ""], ["--host", "::", "--token", ""]])
def test_any_other_address_needs_a_token(options, capsys, monkeypatch):
    monkeypatch.delenv("TREERULES_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("a socket was opened"))
    assert main(["serve", str(LOANS), *options]) == 2
    assert "token" in capsys.readouterr().err


def test_a_busy_port_is_a_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["serve", str(LOANS), "--port", str(busy.getsockname()[1])]) == 2
    assert "Cannot listen" in capsys.readouterr().err


def test_reloads_under_load_lose_no_request(monkeypatch):
    monkeypatch.delenv("TREERULES_TOKEN", raising=False)
    result = run(seconds=0, clients=2, n_rules=5)
    assert (result["lost"], result["wrong"], result["reloads"]) == (0, 0, 4)
    assert result["versions_answering"] >= 2


@pytest.mark.parametrize(("path", "status"), [("/nowhere", 404), ("/decide", 405)])
def test_a_wrong_route_or_method_is_refused_in_the_usual_shape(live, path, status):
    response = client_of(live).get(path)
    assert (response.status_code, list(response.json())) == (status, ["error", "field", "record"])
    assert response.headers.get("allow") == ("POST" if status == 405 else None)


@pytest.mark.parametrize("seed", range(15))
def test_format_2_answers_fit_the_published_schema(tmp_path, seed):
    jsonschema = pytest.importorskip("jsonschema")
    rng = random.Random(seed)
    rules = RuleSet(random_policy(rng))
    rules.save(tmp_path / "a.rules")
    client = client_of(LiveRules(tmp_path / "a.rules", interval=None))
    document = client.get("/openapi.json").json()
    OpenAPI.model_validate(document)
    records = probe_records(rules.model, rng, 10, loose_types=False)
    answer = client.post("/batch", json=[json_record(record) for record in records]).json()
    assert answer["decisions"] == [rules.decide(record).to_dict() for record in records]
    jsonschema.validate(answer, {"$ref": "#/components/schemas/Batch", "components": document["components"]})
