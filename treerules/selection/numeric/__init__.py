"""Model selection where the target is a number."""
