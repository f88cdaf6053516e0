"""Rules that add up: scorecards for two classes, and estimates of a number."""
