"""From trees to a ranked list of rules: the steps of C4.5."""
