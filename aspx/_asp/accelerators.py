"""The table of accelerators, which alone says whether one is on.

An accelerator is Python that knows a shipped definition, and uses that to save work. So it is off when an
encoding that it assumes has been edited, in a copy or in place. `digests` pins what each file must be.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from aspx._asp.library import FORCES, QUESTIONS, Library
from aspx._tuning import TUNING

_COUNTERFACTUAL = (
    "critical",
    "potential",
    "relevance",
    "support/any_instance",
    "support/contexts",
    "support/find_pivot",
    "support/rows",
    "support/witnesses",
)
_CHEAPEST = ("prime_implicants", "contrastive", "minimum_cardinality", "recourse")


class _Row(NamedTuple):
    """What an accelerator `saves`, and the encodings that it always `assumes`.

    If it `serves` several definitions, it also assumes the one that is being run.
    """

    saves: str
    assumes: tuple[str, ...]
    serves: tuple[str, ...] = ()


class Accelerator(Enum):
    """Every accelerator. To find one's code, search for its name."""

    # In the runner.
    ONE_CLASS = _Row(
        "Grounding forces/3 for the classes and classifications that the encoding never reads",
        FORCES,
        serves=(*_CHEAPEST, "clashes", "defeaters", "necessary", "widened"),
    )
    GROUNDING_ONCE = _Row(
        "Grounding for each row. It serves users' programs too",
        FORCES,
        serves=("prime_implicants", "contrastive"),
    )
    COST_BOUNDS = _Row(
        "Trying every set, for the smallest or cheapest answers",
        (*FORCES, "support/cost_bound"),
        serves=_CHEAPEST,
    )
    CANDIDATES = _Row(
        "A search for an answer so far, by proposing boxes that the first search came across",
        FORCES,
        serves=("prime_implicants", "contrastive", "recourse", "defeaters"),
    )

    # For prime implicants and probable reasons.
    TWO_VALUES = _Row(
        "An atom for each value, under a propagator. One stands for all but the instance's own",
        ("prime_implicants", *FORCES),
    )
    IMPLICANT_STEERING = _Row(
        "Proofs that are too dense to finish, by the order in which the solver frees observations",
        ("prime_implicants", *FORCES),
    )
    SHARED_IMPLICANTS = _Row(
        "A search for each row, by one enumeration for many",
        ("prime_implicants", "support/some_instance", *FORCES),
    )
    COPIED_IMPLICANTS = _Row(
        "Checking a user's unedited copy of the encoding, and running it without the other accelerators",
        ("prime_implicants", *FORCES),
    )
    WIDENING_BY_HALVES = _Row("A proof for each value that is added", ("widened", *FORCES))
    ALL_SUBSETS = _Row("Counting the population for each set", ("probable_reasons", "likely"))

    # For changes. The last three choose among answers that the encoding holds to be equally good.
    CHANGE_STEERING = _Row(
        "Proofs for large boxes, by the order in which the solver rules changes out",
        FORCES,
        serves=("contrastive", "recourse", "defeaters"),
    )
    NEARER_RANGES = _Row(
        "A search for each answer's nearest new numbers, by trying them",
        FORCES,
        serves=("contrastive", "recourse"),
    )
    REAL_VALUES = _Row(
        "Listing every choice of new values, to find one with the fewest blanks", ("contrastive", *FORCES)
    )
    EXACT_COSTS = _Row(
        "Finer costs than clingo has, by dropping the ties that rounding made", ("recourse", *FORCES)
    )

    # For counterfactuals.
    FAMILIES = _Row("Grounding the whole table. Only rows that can be witnesses are ground", _COUNTERFACTUAL)
    SEARCHED_FAMILIES = _Row(
        "Building the table, by a backend's own search for those rows", (*_COUNTERFACTUAL, *FORCES)
    )

    # For the audit.
    LISTED_TWINS = _Row(
        "A search for each row, by trying its other protected values", ("protected_flip", *QUESTIONS)
    )
    TWINS_FROM_PIVOTS = _Row(
        "A search of all inputs, by the witnesses that the counterfactuals have found",
        ("protected_flip", *_COUNTERFACTUAL, *QUESTIONS),
    )
    SHARED_REASONS = _Row(
        "A search for each flipped row, by another row's prime implicant", ("prime_implicants", *FORCES)
    )
    SHARED_CHANGES = _Row(
        "A search for each firm row, by another row's change of two values", ("contrastive", *FORCES)
    )

    # For claims.
    PROPOSED_COUNTEREXAMPLES = _Row(
        "The solver's search for a counterexample and for each row in one, by trying rows and by climbing",
        (*QUESTIONS, "support/one_of_the_rows"),
        serves=("claims/monotone", "claims/irrelevant", "claims/implies", "claims/equivalent"),
    )

    def is_on(self, library: Library, running: str | None = None) -> bool:
        """Say whether it may be used with these encodings, and for any one that is named as `running`."""
        assumed = set(self.value.assumes)
        if running is not None:
            if running not in self.value.serves:
                return False
            assumed.add(running)
        off = TUNING.switched_off
        if self in off or (self in _ON_ONE_CLASS and Accelerator.ONE_CLASS in off):
            return False
        return assumed.isdisjoint(library.edited)


# These use the search that `ONE_CLASS` sets up. They assume all that it does, and are switched off with it.
_ON_ONE_CLASS = {
    Accelerator.COST_BOUNDS,
    Accelerator.CANDIDATES,
    Accelerator.TWO_VALUES,
    Accelerator.WIDENING_BY_HALVES,
}
