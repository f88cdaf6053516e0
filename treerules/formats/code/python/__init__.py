"""A standalone Python module."""
