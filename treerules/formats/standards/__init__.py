"""The interchange formats of other rule engines."""
