"""How much work an audit does. Its bounds are counts, so its result is the same on any machine.

The steps are those of `aspx._clock`. Only a `timeout` brings in the time.
"""

import math
from collections import Counter
from contextlib import AbstractContextManager

from aspx._clock import Clock, current_clock, within, within_steps

# A row may have thousands of prime implicants, and millions if it is wide. Past this many rows or
# observations, they are counted on a sample of this size.
MANY_ROWS = 2_000
LONG_SAMPLE = 500
MANY_OBSERVATIONS = 20
WIDE_SAMPLE = 50

# Potential influences: for one row, and to share among the sets of observations that rows record.
INFLUENCE_ROW_STEPS = 20_000
INFLUENCE_STEPS = 100_000

# Counting one kind of explanation, where that takes a search: for one row, and for the default sample.
COUNT_ROW_STEPS = 2_000
COUNT_STEPS = 8_000

# The reason of one flipped row.
REASON_ROW_STEPS = 200_000

# Reasons without a protected value, for the counted rows that lack one: for one row, and for all.
UNPROTECTED_ROW_STEPS = 2_000
UNPROTECTED_STEPS = 5_000

# Smallest changes: for one row, for all, and the most searches.
SMALLEST_ROW_STEPS = 2_000
SMALLEST_STEPS = 10_000
SMALLEST_SEARCHES = 200

# Joint changes that the solver seeks: for one row, and for all.
JOINT_ROW_STEPS = 10_000
JOINT_STEPS = 100_000

# Each search for any input that protected observations flip.
ANY_INPUT_STEPS = 30_000

# Grounding takes no steps, so a search is charged this many for it, and one for so much of its facts.
GROUNDING_STEPS = 30
CHARACTERS_A_STEP = 100

# These rows are audited under any timeout.
LEAST_ROWS = 10

# The shares of the time left that may go to potential influences, to joint changes, and to each search for
# any input.
INFLUENCE_SHARE = 1 / 3
JOINT_SHARE = 1 / 2
ANY_INPUT_SHARE = 1 / 5
# The part of such a share that one row may have.
ROW_SHARE = 1 / 4


def grounding_steps(facts: str) -> int:
    """Reckon the steps that it takes to ground a program with these facts of the classifier."""
    return GROUNDING_STEPS + len(facts) // CHARACTERS_A_STEP


def spent_of(steps: float) -> float:
    """Give how many of the current block's steps are spent, or none if it has no such limit.

    How far the solver gets past the last of them is a matter of timing, so that is not counted.
    """
    left = current_clock().steps_left()
    if left == math.inf:
        return 0
    return steps - max(left, 0)


class Deadline:
    """The end of an audit's `timeout`, if it has one. `cuts` counts what that left undone, by part."""

    def __init__(self, timeout: float | None) -> None:
        self.given = timeout is not None
        self.cuts = Counter[str]()
        self._clock = Clock(math.inf if timeout is None else timeout)

    def left(self) -> float:
        """Give the seconds that are left, which are infinite with no timeout."""
        return self._clock.left()

    def passed(self) -> bool:
        return self.left() <= 0

    def steps_or_seconds(self, steps: float, seconds: float) -> AbstractContextManager[None]:
        """Limit a search that `Audit.complete` rests on to these steps, or with a timeout, to these seconds.

        So a long timeout can settle what the default bounds leave open.
        """
        return within(seconds) if self.given else within_steps(steps)

    def record(self, part: str, undone: int) -> None:
        """Note that time ran out on so many rows or questions, if the audit has a timeout."""
        if self.given and undone:
            self.cuts[part] += undone
