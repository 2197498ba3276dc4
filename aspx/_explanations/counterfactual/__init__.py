"""Counterfactual explanations: the influences that lead to the decision. Start at `question`."""
