"""Learning steps applied to rules that people wrote."""
