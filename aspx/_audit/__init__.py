"""The audit of a classifier on a data set: its search, its result, its wording and its page.

Start at `run.audit`, which calls the searches in turn.
"""

# Importing this registers the results' text with `_show`, so that any result of an audit can print itself.
from aspx._audit import wording as wording
