"""Means, intervals and measures, worked out from a table of runs."""
