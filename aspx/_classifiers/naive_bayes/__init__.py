"""Classifiers whose scores have a term for each observation: naive Bayes and logistic regression."""
