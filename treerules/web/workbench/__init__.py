"""A local page that evaluates a rule file as it is edited."""
