"""Prefect flows. Their parameters are names and paths only, because Prefect stores them."""
