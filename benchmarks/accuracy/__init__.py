"""survflow against six tuned peers. Run `python -m benchmarks.accuracy --help`."""
