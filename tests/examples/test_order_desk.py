import shutil
import sqlite3
from contextlib import closing

from examples.order_desk import POLICY, Order, OrderDesk, main
from treerules import LiveRules, load


def test_the_demonstration(capsys):
    main()
    actions = [line.split()[2] for line in capsys.readouterr().out.splitlines()]
    assert actions == ["ship", "ship", "decline", "review", "ship", "review", "review", "invalid"]


def test_the_policy_is_sound_and_formatted():
    # A customer without past orders has no usual size.
    assert {finding.kind for finding in load(POLICY).check()} == {"zero-divisor"}
    assert load(POLICY).to_text() == POLICY.read_text()


def test_payment_and_a_policy_edit_change_decisions_and_are_audited(tmp_path):
    path = shutil.copyfile(POLICY, tmp_path / "policy.rules")
    policy = LiveRules(path, interval=None)
    with closing(sqlite3.connect(":memory:")) as database:
        desk, order, first = OrderDesk(policy, database), Order("C-1", 290, "DE", "invoice"), policy.current
        assert [desk.place(order).outcome for _ in range(3)] == ["ship", "ship", "decline"]
        desk.settle("C-1")
        assert desk.place(order).outcome == "ship"
        path.write_text(path.read_text().replace("unpaid > 500", "unpaid > 100"))
        policy.reload()
        assert desk.place(order).rule == "credit_limit"
        audit = database.execute("SELECT version, digest FROM orders ORDER BY id").fetchall()
    assert audit == [("2027-01", first.digest)] * 4 + [("2027-01", load(path).digest)]
