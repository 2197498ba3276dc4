"""The audit of a classifier on a data set: its search, its result, its wording and its page.

Start at `run.audit`, which calls the searches in turn.
"""
