"""The training loop and the search."""
