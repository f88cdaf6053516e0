"""Decision Model and Notation."""
