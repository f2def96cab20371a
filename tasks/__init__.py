"""Prefect tasks. They pass paths, never patient data, and import heavy libraries only when they run.

A task's output is named after a digest of its inputs and appears whole or not at all, so a task that finds
its output has nothing to do.
"""
