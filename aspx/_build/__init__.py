"""Ways to make a Classifier from data, networks, tables and functions."""
