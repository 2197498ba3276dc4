"""The backend for naive Bayes of any width."""
