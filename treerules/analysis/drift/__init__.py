"""Whether new rows are still like those that a ruleset was measured on."""
