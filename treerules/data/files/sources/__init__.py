"""The cells of each file format."""
