"""Backends for a classifier whose evaluations can be listed."""
