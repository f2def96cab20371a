"""Survival losses."""
