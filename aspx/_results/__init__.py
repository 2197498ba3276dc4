"""Explanations as plain values that know nothing of solvers."""
