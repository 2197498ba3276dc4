"""Readers of the files in which other programs save a network."""
