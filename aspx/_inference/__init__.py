"""Exact inference on numbered variables. Nothing here knows of labels, classifiers or clingo."""
