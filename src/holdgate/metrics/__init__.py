"""Metrics and their bounds, as pure functions of counts. docs/statistics.md gives the methods."""
