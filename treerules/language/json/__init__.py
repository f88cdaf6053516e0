"""The JSON form of a ruleset."""
