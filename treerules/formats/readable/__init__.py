"""A ruleset for people to read."""
