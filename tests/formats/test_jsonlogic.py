import json

import pytest

from tests.formats import cases
from tests.formats.cases import spell_time
from tests.formats.node_consumers import check_in_node
from treerules.formats.targets import export


def datalogic(case, gives):
    engine = pytest.importorskip("datalogic_py", reason="datalogic-py is not installed").Engine()
    rule = engine.compile(export(case.model, "jsonlogic", gives=gives))
    return [rule.evaluate(record) for record in json.loads(json.dumps(case.records, default=spell_time))]


def test_json_logic_js():
    chosen = [*cases.WRITTEN, cases.INFINITY, *cases.generated(120, seed=1)]
    chosen.append(cases.for_each_name([name for name in cases.AWKWARD_TEXT if "." not in name]))
    chosen = [case for case in chosen if not any("." in item.name for item in case.model.used_inputs)]
    check_in_node("jsonlogic", chosen, spell_time)


def test_datalogic():
    for case in [*cases.WRITTEN, *cases.generated(120, seed=2)]:
        for gives in ("outcome", "rule"):
            case.check(datalogic(case, gives), gives)


def test_an_engine_that_cannot_read_a_dotted_name_says_so():
    with pytest.raises(AssertionError, match="Unrecognized operation val"):
        check_in_node("jsonlogic", [cases.for_each_name(["Sepal.Length"])], spell_time)


def test_a_time_outside_utc_gives_null():
    times = ["2024-01-31T09:00:00Z", "2024-01-31T11:00:00+02:00", None]
    case = cases.grid("if t < 2024-01-31T10:00:00Z then 1 default 0", t=times)
    assert datalogic(case, "outcome") == [1, None, 0]
