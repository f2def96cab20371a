"""Runs described in YAML."""
