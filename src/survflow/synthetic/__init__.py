"""A forward simulator with true risks, and checks on what it makes."""
