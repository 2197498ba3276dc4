"""A classifier that is known only by asking it."""
