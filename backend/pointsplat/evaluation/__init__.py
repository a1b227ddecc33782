"""Measuring a reconstruction against cameras that it never saw."""
