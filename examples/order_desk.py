"""A small order desk that embeds the engine. The policy is in order_desk.rules, and may be edited while it runs.

    python examples/order_desk.py

Each order is decided and stored with its rule and the policy's version and digest, so that it can be audited later.
The version is the author's label. The digest changes with any edit that a caller could see, even a reworded reason.
"""

import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path

from treerules import DataError, Decision, LiveRules

POLICY = Path(__file__).with_suffix(".rules")


@dataclass(frozen=True)
class Order:
    customer: str
    total: float
    country: str | None
    payment: str


class OrderDesk:
    def __init__(self, policy: LiveRules, database: sqlite3.Connection) -> None:
        self.policy = policy
        self.database = database
        database.execute(
            "CREATE TABLE IF NOT EXISTS orders"
            " (id INTEGER PRIMARY KEY, customer, total, unpaid, action, rule, version, digest)"
        )

    def place(self, order: Order) -> Decision:
        """Decide and record an order. One that the rules cannot read raises `DataError` and is not recorded."""
        decision = self.policy.decide(asdict(order) | self._history(order.customer))
        unpaid = order.total if decision.outcome == "ship" and order.payment == "invoice" else 0
        with self.database:
            self.database.execute(
                "INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    order.customer,
                    order.total,
                    unpaid,
                    decision.outcome,
                    decision.rule,
                    decision.version,
                    decision.digest,
                ),
            )
        return decision

    def settle(self, customer: str) -> None:
        """Record that the customer has paid every invoice."""
        with self.database:
            self.database.execute("UPDATE orders SET unpaid = 0 WHERE customer = ?", (customer,))

    def _history(self, customer: str) -> dict[str, float]:
        query = "SELECT COUNT(*), TOTAL(total), TOTAL(unpaid) FROM orders WHERE customer = ? AND action = 'ship'"
        past_orders, past_spend, unpaid = self.database.execute(query, (customer,)).fetchone()
        return {"past_orders": past_orders, "past_spend": past_spend, "unpaid": unpaid}


SYNTHETIC_ORDERS = [
    Order("C-1", 280, "DE", "invoice"),
    Order("C-1", 260, "DE", "invoice"),
    Order("C-1", 30, "DE", "invoice"),
    Order("C-2", 900, "US", "card"),
    Order("C-3", 20, "fr", "card"),
    Order("C-3", 250, "FR", "card"),
    Order("C-4", 45, "BR", "card"),
    Order("C-5", 45, "NL", ""),
]


def main() -> None:
    with LiveRules(POLICY) as policy:
        desk = OrderDesk(policy, sqlite3.connect(":memory:"))
        for order in SYNTHETIC_ORDERS:
            try:
                decision = desk.place(order)
                verdict = f"{decision.outcome:8} {decision.reason or ''}"
            except DataError as error:
                verdict = f"{'invalid':8} {error}"
            print(f"{order.customer} {order.total:6.2f}  {verdict}".rstrip())
        desk.database.close()


if __name__ == "__main__":
    main()
