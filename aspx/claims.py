"""Claims about every input of a classifier, which `aspx.verify` proves or refutes.

A claim is about every possible complete input that meets `given`. That maps an observation to a value, a list
of values, or for numbers a tuple `(low, high)`, in which either end may be None. Each claim also takes a
`name`, for the report.

>>> import aspx
>>> from aspx.claims import Implies
>>> aspx.verify(aspx.examples.admissions(), [Implies({"work": "+", "gpa": "+"}, "+")]).passed
True
"""

from aspx._claims.equivalent import Equivalent
from aspx._claims.implies import Implies
from aspx._claims.irrelevant import Irrelevant
from aspx._claims.monotone import Monotone
from aspx._claims.never import Never

__all__ = ["Equivalent", "Implies", "Irrelevant", "Monotone", "Never"]
