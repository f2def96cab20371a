"""Patient data in one shape, whatever format it came in."""
