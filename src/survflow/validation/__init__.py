"""Checks on a cohort, through Great Expectations."""
