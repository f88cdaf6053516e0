"""SQL `CASE` expressions."""
