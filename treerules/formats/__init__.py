"""A ruleset in other languages and formats."""
