"""A ruleset as a program."""
