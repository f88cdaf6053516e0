"""The public functions that give rulesets without an estimator: the c45 steps, `relearn` and `from_sklearn`."""
