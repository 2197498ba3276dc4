"""The backend for any Bayesian network, which needs no table."""
