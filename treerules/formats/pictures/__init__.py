"""Trees and rulesets as drawings and notebook tables."""
