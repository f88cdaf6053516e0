"""The compact method."""
