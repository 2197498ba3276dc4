"""Bayesian networks as classifiers."""
