"""Bounds on a ruleset. They let every layer above walk the model by plain recursion."""

MAX_FILE_BYTES = 20_000_000
MAX_CONDITION_DEPTH = 32  # levels of `and`, `or` and `not`
MAX_PARENTHESES = 100  # open at one time
# Some exports must write a `let` out in full, so these two count through the `let`s that it refers to.
MAX_EXPRESSION_DEPTH = 100
MAX_EXPRESSION_TERMS = 10_000
MAX_ROUNDING_DIGITS = 15  # float64 has no more
# Each test holds the values of the set that it names, so a short file could otherwise make a huge model.
MAX_NAMED_VALUES = 5_000_000
