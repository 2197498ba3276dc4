"""A classifier that is a table of evaluations."""
