"""The constants that choose between routes to the same answer, where a test varies them.

Most routes are taken only by large classifiers, which brute force cannot check. With `tuned`, a test sends a
small classifier along one. A constant that no test varies stays beside its code.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum


class Tuning:
    """The settings. Code reads one from `TUNING` at the time of use, and copies none on import.

    *Work* is as `aspx._inference.plans` reckons it, and *steps* of work are as `aspx._clock` counts them.
    """

    # Accelerators.

    # The members of `Accelerator` that are off whatever the encodings.
    switched_off: Collection[Enum] = ()
    # One search serves many instances only up to this many prime implicants, since it then slows.
    most_shared_implicants = 5_000

    # Whether to build a table.

    # A table is quick to build if it has no more rows, and takes no more seconds, than this.
    quick_table: tuple[int, float] = 300_000, 0.1
    # Up to so many rows and seconds, pivots are read off the table. That settles them, and a search may not.
    small_table: tuple[int, float] = 1 << 20, 20
    # Up to this many evaluations a network's table is as quick as weights, and has the finer tolerance.
    table_up_to = 4096
    # The most holds/3 facts that are written as a whole table.
    most_table_facts = 250_000
    # A function is called on this many rows at a time. One with layers is tabulated if one call does it.
    function_batch = 1 << 16

    # Inference in a network.

    # A part is summed out once and for all if that leaves no more cells than this.
    tabulated_cells = 1 << 12
    # Work is cut into slices whose tensors have about this many cells at most.
    slice_cells = 1 << 21
    # The logarithm of the least positive number that is held as such. Below it, a tensor holds logarithms.
    least_log = -650.0

    # Guessing at a point in a network's box.

    # A box is searched point by point if that takes no more work than this, which is about a guess's.
    quick_work = 1e7
    # The work of a row, over all the odds tests, past which a search is costly.
    costly_work = 2e6
    # Whether a guess climbs.
    climbs_to_guess = True
    # Whether to climb again before a proof.
    climbs_before_proof = True

    # Proofs about a network's box.

    # Hulls are sought only for sets whose messages have no greater dimension than this.
    short_message = 8
    # No product of sets has more cells than this.
    set_cells = 200_000
    # Every choice of messages is tried if that is reckoned to take no more seconds than this.
    try_all_seconds = 0.2
    # If it would take more seconds than this, branch and bound cannot fall back on it.
    fallback_seconds = 20.0
    # Every choice in a node is tried if that is no more work than bounding this many nodes.
    leaf_nodes = 8.0

    # The search for pivots.

    # In a network, a class's survey finds so many points near its boundary.
    surveyed_points = 6
    # In a network, local search takes so many steps in its first round.
    local_search_steps = 24
    # In a network, a box of no more contexts than this is looked at whole.
    whole_box = 1 << 16
    # Whether the first box is too, if a table could hold it.
    tabulates_first_box = True
    # In naive Bayes, whether local search comes before the exact one.
    searches_weights_locally = True
    # In naive Bayes, whether the weights' sums are listed in order to rule a pivot out.
    lists_sums = True
    # With an oracle, the walks end after this many in a row that find no new pair.
    fruitless_walks = 16

    # Pairs of points.

    # The least and the most points that may count as few enough to try all their pairs.
    few_points = 64, 1 << 16
    # Whether a backend's bounds may rule out many pairs at once.
    bounds_pairs = True
    # A *narrowing*, such as an ensemble's facts, is ground only if that takes no more steps than this.
    most_narrowing_steps = 200_000
    # Whether a search turns to it at once, and not only when it has stalled.
    narrows_at_once = False
    # A network's grid has at most so many cells, and no step towards it more than twice as many.
    grid_cells = 1 << 22
    # The most cells that are compared for a region of a network that is grown.
    grown_cells = 1 << 18
    # A proof that a network's box lies on one side of a boundary gets a step of work for so many points.
    points_a_step = 2_000
    # An ensemble adds up points together if they come in runs of at least so many that vary one observation.
    least_run = 6

    # An audit's twins.

    # Up to this many joint values of the protected observations, trying them all is quicker than a search.
    most_joint_values = 4_096
    # They are tried on as many rows at a time as fill so many cells.
    twin_cells = 1 << 21

    # The line of progress.

    # Work that ends sooner than this shows none.
    quiet_seconds = 2.0
    # It is written afresh this often.
    refresh_seconds = 0.5


TUNING = Tuning()


@contextmanager
def tuned(**settings: object) -> Iterator[None]:
    """Change some settings during this block, for every thread of this process. This is for tests.

    Make the classifier within the block, since it caches work. An unknown name raises AttributeError.
    """
    before = {name: getattr(TUNING, name) for name in settings}
    vars(TUNING).update(settings)
    try:
        yield
    finally:
        vars(TUNING).update(before)
