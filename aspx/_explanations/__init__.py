"""The kinds of explanation. Each is a `Question`, and `Explainer` has a method for each."""
