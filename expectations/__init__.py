"""Great Expectations suites, as YAML."""
