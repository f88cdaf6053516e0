"""Catching the most of a rare class within a limit on the share of rows flagged, or on the flags' precision."""
