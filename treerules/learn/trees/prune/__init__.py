"""The ways to prune a grown tree."""
