"""Prefect flows; each reads like a recipe."""
