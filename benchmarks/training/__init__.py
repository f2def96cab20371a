"""Speed of training and prediction, beside peers. Run `python -m benchmarks.training --help`."""
