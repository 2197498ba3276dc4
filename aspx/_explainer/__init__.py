"""Runs the encodings on a classifier and decodes their answers."""
