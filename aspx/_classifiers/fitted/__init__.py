"""Reads a fitted scikit-learn, XGBoost or LightGBM model as a classifier of the right sort."""
