"""Searches a network's inputs for counterexamples, and proves that there are none."""
