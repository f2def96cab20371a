"""Landmark scoring, audits, explanations and the report."""
