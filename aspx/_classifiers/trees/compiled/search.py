"""Branch and bound over a box, for the inputs at which a tree ensemble's scores pass a test.

The *live* nodes are the leaves that the box can reach, and the nodes above them whose guards it leaves in
doubt. No point scores more than the sum of each tree's best live leaf. That bound exceeds what the test needs
by some *slack*. A leaf that is further below its tree's best than the slack is dropped. If the best leaves
share a point, that point is a candidate. Otherwise the box is split where they disagree most.

With prices, the search also keeps within a budget. A leaf's gain over the best free one is shared among
the observations that it needs changed, and a knapsack then bounds what the budget can buy.

All the state is in arrays, so the search can return to Python at any time and go on later. The bound allows
for rounding, and the caller decides each candidate in the library's own arithmetic.
"""

from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.trees.compiled.forest import COLUMN, END, HIGH, LOW, Forest, add, compiled, inner

# What `advance` reports.
EXHAUSTED, PAUSED, FOUND = range(3)
# The entries of `State.counts`. WORK counts nodes visited. FRESH says that `live` is the next box's parent's.
FRAMES, TRAIL, LIVE, FRESH, WORK = range(5)
# The columns of `State.frames`: where its nodes are saved, the trail's length, and a column's new ranks.
_START, _STOP, _MARK, _COLUMN, _LOW, _HIGH = range(6)
# Live nodes are saved only once they have shrunk to this share, so all the saved ones take little room.
_SHRUNK = 0.75
# The knapsack counts the spare budget in up to so many units.
UNITS = 8
_NONE = -1


class Test(NamedTuple):
    """A point passes if the `favoured` class's total exceeds the `opposed` one's by the `lead`. -1 is none.

    Only the trees with these `roots` count. Totals are over the `divisor`, and sums are trusted to within the
    `rounding`. An `exact` test is failed by any less, and by an equal total unless `ties_pass`. If it is
    `pooled`, each side has all the classes with its sign in `sides`.
    """

    favoured: int
    opposed: int
    lead: float
    roots: Array
    divisor: float
    rounding: float
    exact: bool
    ties_pass: bool
    pooled: bool
    sides: Array


class Prices(NamedTuple):
    """What each value costs, or nothing at all if the search has no `budget`. At `most` so many may change.

    For each rank of each column, `below` has the least price up to it and `above` from it. A box that changes
    all the observations in a row of `known` is passed over. Those rows are padded with -1.
    """

    price: Array
    below: Array
    above: Array
    budget: float
    most: int
    known: Array


class Notes(NamedTuple):
    """Room for what is worked out anew for each box."""

    # By class.
    totals: Array
    # By live node: some guards, and a weight or a cost for each.
    guards: Array
    amounts: Array
    # By column: some ranks, a cut, and on each side of that, two sums.
    low: Array
    high: Array
    cuts: Array
    sums: Array
    masses: Array
    # By observation: a flag, what it is paid, its guard with the greatest share, and that share.
    flags: Array
    paid: Array
    dearest: Array
    share: Array
    # The observations that one tree pays, as a list.
    payees: Array
    # By observation and units paid: what it earns in all the trees, and in one. By units alone: the knapsack.
    earnings: Array
    in_tree: Array
    knapsack: Array


class State(NamedTuple):
    """The box: the `allowed` values whose ranks are from `low` to `high`, and the `least` price in each.

    `frames` has the boxes that wait, `saved` their live nodes, and `trail` what undoes each narrowing.
    A candidate is written to `point`, with the `anchor`'s values where it can have them.
    """

    allowed: Array
    anchor: Array
    point: Array
    low: Array
    high: Array
    least: Array
    counts: Array
    frames: Array
    saved: Array
    trail: Array
    trail_prices: Array
    live: Array
    # By tree: where its live nodes begin, its best leaf and that one's gain, and the least gain that will do.
    starts: Array
    best_leaf: Array
    best: Array
    floor: Array
    # By tree: how much worse than the best its other live leaves are on average.
    loss: Array
    notes: Notes


def new_state(forest: Forest) -> State:
    """Make room for a search. Most of that is never touched, and so takes no memory."""
    width, columns, trees = len(forest.first_column) - 1, len(forest.owner), len(forest.roots)
    narrowings, nodes = len(forest.rank_starts) + 2, len(forest.nodes)
    low, high = np.empty((2, columns), np.int32)
    best, floor, loss = np.empty((3, trees))
    notes = Notes(
        totals=np.empty(len(forest.base)),
        guards=np.empty(nodes, np.int32),
        amounts=np.empty(nodes),
        low=np.empty(columns, np.int32),
        high=np.empty(columns, np.int32),
        cuts=np.empty(columns, np.int32),
        sums=np.empty((columns, 2)),
        masses=np.empty((columns, 2)),
        flags=np.zeros(width, bool),
        paid=np.zeros(width),
        dearest=np.empty(width, np.int32),
        share=np.empty(width),
        payees=np.empty(width, np.int32),
        earnings=np.empty((width, UNITS + 1)),
        in_tree=np.zeros((width, UNITS + 1)),
        knapsack=np.empty(UNITS + 1),
    )
    return State(
        allowed=np.empty(forest.first_value[-1], bool),
        anchor=np.empty(width, np.int64),
        point=np.empty(width, np.int64),
        low=low,
        high=high,
        least=np.empty(width),
        counts=np.empty(5, np.int64),
        frames=np.empty((narrowings, 6), np.int64),
        saved=np.empty(int(nodes / (1 - _SHRUNK)) + 1, np.int32),
        trail=np.empty((narrowings, 3), np.int32),
        trail_prices=np.empty(narrowings),
        live=np.empty(nodes, np.int32),
        starts=np.empty(trees + 1, np.int32),
        best_leaf=np.empty(trees, np.int32),
        best=best,
        floor=floor,
        loss=loss,
        notes=notes,
    )


@compiled
def begin(forest: Forest, test: Test, prices: Prices, state: State) -> None:
    """Put the whole box on the stack, with the nodes that it can reach."""
    nodes, low, high, saved = forest.nodes, state.low, state.high, state.saved
    state.counts[FRAMES] = state.counts[TRAIL] = state.counts[FRESH] = 0
    for column in range(len(low)):
        low[column] = 0
        high[column] = forest.first_level[column + 1] - forest.first_level[column] - 2
    for observation in range(len(state.anchor)):
        state.least[observation] = 0.0
        if not _tighten(forest, prices, state, observation):
            return
    count = 0
    for root in test.roots:
        node, end = root, nodes[root, END]
        while node < end:
            column = nodes[node, COLUMN]
            if high[column] < nodes[node, LOW] or low[column] > nodes[node, HIGH]:
                node = nodes[node, END]
                continue
            if nodes[node, END] == node + 1 or _in_doubt(nodes, low, high, node):
                saved[count] = node
                count += 1
            node += 1
    state.counts[TRAIL] = 0
    _push(state, 0, count, 0, low[0], high[0])


@compiled
def advance(forest: Forest, test: Test, prices: Prices, state: State, work: int) -> int:
    """Search on until there is a candidate, or none is left, or about so many nodes have been visited.

    With prices, a candidate is the whole box, in which every point reaches the same leaves.
    """
    counts, frames = state.counts, state.frames
    counts[WORK] = 0
    while counts[FRAMES] > 0:
        if counts[WORK] >= work:
            return PAUSED
        counts[FRAMES] -= 1
        frame = frames[counts[FRAMES]]
        start, stop = frame[_START], frame[_STOP]
        if counts[FRESH]:
            source = state.live[: counts[LIVE]]
        else:
            source = state.saved[start:stop]
            for tree in range(len(test.roots)):
                state.floor[tree] = -np.inf
            _undo(forest, state, frame[_MARK])
        counts[FRESH] = False
        if not _narrow(forest, prices, state, frame[_COLUMN], frame[_LOW], frame[_HIGH]):
            continue
        if not _propagate(forest, test, prices, state, source):
            continue
        column, cut, left_first, found = _NONE, 0, True, False
        if len(prices.price):
            affordable, column, cut, left_first = _best_purchase(forest, test, prices, state)
            if not affordable:
                continue
        if column == _NONE:
            column, cut, left_first, found = _best_split(forest, test, state)
        if column != _NONE:
            _branch(state, start, stop, column, cut, left_first)
        if column == _NONE or (found and not len(prices.price)):
            return FOUND
    return EXHAUSTED


@compiled
def flag_cheapest_values(forest: Forest, prices: Prices, state: State, flags: Array) -> None:
    """Flag the values in the box that cost no more than their observation's cheapest."""
    for observation in range(len(state.anchor)):
        start, stop = _codes_within(forest, state.low, state.high, observation)
        for code in forest.by_rank[start:stop]:
            value = forest.first_value[observation] + code
            is_cheapest = prices.price[value] == state.least[observation]
            if is_cheapest and _fits(forest, state.allowed, state.low, state.high, observation, code):
                flags[value] = True


# The box.


@inner
def _in_doubt(nodes: Array, low: Array, high: Array, node: int) -> bool:
    """Say whether some point of the box fails the node's guard."""
    column = nodes[node, COLUMN]
    return bool(low[column] < nodes[node, LOW] or high[column] > nodes[node, HIGH])


@inner
def _codes_within(forest: Forest, low: Array, high: Array, observation: int) -> tuple[int, int]:
    """Find the part of `by_rank` that is within these ranks of the observation's first column."""
    column = forest.first_column[observation]
    level = forest.first_level[column]
    return forest.rank_starts[level + low[column]], forest.rank_starts[level + high[column] + 1]


@inner
def _fits(forest: Forest, allowed: Array, low: Array, high: Array, observation: int, code: int) -> bool:
    if not allowed[forest.first_value[observation] + code]:
        return False
    for column in range(forest.first_column[observation], forest.first_column[observation + 1]):
        rank = forest.ranks[forest.first_rank[column] + code]
        if rank < low[column] or rank > high[column]:
            return False
    return True


@inner
def _set_ranks(forest: Forest, state: State, column: int, low: int, high: int) -> bool:
    """Narrow one column to these ranks, so that it can be undone, and say whether that changed it."""
    low, high = max(low, state.low[column]), min(high, state.high[column])
    if low == state.low[column] and high == state.high[column]:
        return False
    at = state.counts[TRAIL]
    state.trail[at, 0], state.trail[at, 1], state.trail[at, 2] = column, state.low[column], state.high[column]
    state.trail_prices[at] = state.least[forest.owner[column]]
    state.counts[TRAIL] += 1
    state.low[column], state.high[column] = low, high
    return True


@inner
def _undo(forest: Forest, state: State, mark: int) -> None:
    for at in range(state.counts[TRAIL] - 1, mark - 1, -1):
        column = state.trail[at, 0]
        state.low[column], state.high[column] = state.trail[at, 1], state.trail[at, 2]
        state.least[forest.owner[column]] = state.trail_prices[at]
    state.counts[TRAIL] = mark


@inner
def _narrow(forest: Forest, prices: Prices, state: State, column: int, low: int, high: int) -> bool:
    """Narrow the box to these ranks of a column, and say whether it still has a point."""
    if not _set_ranks(forest, state, column, low, high):
        return True
    return state.low[column] <= state.high[column] and _tighten(forest, prices, state, forest.owner[column])


@inner
def _tighten(forest: Forest, prices: Prices, state: State, observation: int) -> bool:
    """Narrow each of an observation's columns to the ranks of its values that are left, if there are any."""
    allowed, low, high, by_rank = state.allowed, state.low, state.high, forest.by_rank
    first, last = forest.first_column[observation], forest.first_column[observation + 1] - 1
    start, stop = _codes_within(forest, low, high, observation)
    while start < stop and not _fits(forest, allowed, low, high, observation, by_rank[start]):
        start += 1
    while start < stop and not _fits(forest, allowed, low, high, observation, by_rank[stop - 1]):
        stop -= 1
    if start == stop:
        return False
    ranks = forest.ranks[forest.first_rank[first] :]
    _set_ranks(forest, state, first, ranks[by_rank[start]], ranks[by_rank[stop - 1]])
    if first == last and not len(prices.price):
        return True
    lowest, highest, least = state.notes.low, state.notes.high, np.inf
    for column in range(first + 1, last + 1):
        lowest[column], highest[column] = high[column], low[column]
    for code in by_rank[start:stop]:
        if _fits(forest, allowed, low, high, observation, code):
            for column in range(first + 1, last + 1):
                rank = forest.ranks[forest.first_rank[column] + code]
                lowest[column], highest[column] = min(lowest[column], rank), max(highest[column], rank)
            if len(prices.price):
                least = min(least, prices.price[forest.first_value[observation] + code])
    for column in range(first + 1, last + 1):
        _set_ranks(forest, state, column, lowest[column], highest[column])
    if len(prices.price):
        state.least[observation] = least
    state.counts[WORK] += (stop - start) * (last + 1 - first)
    return True


@inner
def _push(state: State, start: int, stop: int, column: int, low: int, high: int) -> None:
    frame = state.frames[state.counts[FRAMES]]
    frame[_START], frame[_STOP], frame[_MARK] = start, stop, state.counts[TRAIL]
    frame[_COLUMN], frame[_LOW], frame[_HIGH] = column, low, high
    state.counts[FRAMES] += 1


@inner
def _branch(state: State, start: int, stop: int, column: int, cut: int, left_first: bool) -> None:
    """Stack the two sides of a cut. Their parent's nodes are among those saved from start to stop."""
    count = state.counts[LIVE]
    if count <= _SHRUNK * (stop - start):
        start, stop = stop, stop + count
        for at in range(count):
            state.saved[start + at] = state.live[at]
    for is_left in (not left_first, left_first):
        if is_left:
            _push(state, start, stop, column, state.low[column], cut)
        else:
            _push(state, start, stop, column, cut + 1, state.high[column])
    state.counts[FRESH] = True


# The bound.


@inner
def _sum(numbers: Array) -> float:
    total = 0.0
    for number in numbers:
        total += number
    return total


@inner
def _gain(scores: Array, node: int, favoured: int, opposed: int) -> float:
    ours = scores[node, favoured] if favoured != _NONE else 0.0
    theirs = scores[node, opposed] if opposed != _NONE else 0.0
    return float(ours - theirs)


@inner
def _needed(forest: Forest, test: Test) -> float:
    """Find the least sum of gains with which a point may pass."""
    ours = forest.base[test.favoured] if test.favoured != _NONE else 0.0
    theirs = forest.base[test.opposed] if test.opposed != _NONE else 0.0
    return float((test.lead - test.rounding) * test.divisor - (ours - theirs))


@inner
def _propagate(forest: Forest, test: Test, prices: Prices, state: State, source: Array) -> bool:
    """Drop the nodes and the ranks that no passing point has, and say whether any point is left."""
    trees = len(test.roots)
    while True:
        if len(prices.price) and not _keep_affordable(forest, prices, state):
            return False
        widest_gap = _keep_live(forest, test, state, source)
        if widest_gap < 0:
            return False
        source = state.live[: state.counts[LIVE]]
        slack = _sum(state.best[:trees]) - _needed(forest, test)
        if slack < 0:
            return False
        near_a_tie = slack <= 2 * test.rounding * test.divisor
        if (test.pooled or (test.exact and near_a_tie)) and not _utmost_passes(forest, test, state):
            return False
        for tree in range(trees):
            state.floor[tree] = state.best[tree] - slack
        mark = state.counts[TRAIL]
        if not _meet_shared_guards(forest, prices, state, trees):
            return False
        if widest_gap <= slack and state.counts[TRAIL] == mark:
            return True


@inner
def _keep_live(forest: Forest, test: Test, state: State, source: Array) -> float:
    """Copy to `live` the nodes that still are, and find each tree's best leaf.

    Gives the most by which any live leaf is below its tree's best, or -1 if some tree has none left.
    """
    nodes, scores, live, low, high = forest.nodes, forest.scores, state.live, state.low, state.high
    at, count, widest_gap = 0, 0, 0.0
    state.counts[WORK] += len(source)
    for tree in range(len(test.roots)):
        state.starts[tree] = after_leaf = count
        end, floor, unreachable_until = nodes[test.roots[tree], END], state.floor[tree], 0
        best, worst, total, leaves = -np.inf, np.inf, 0.0, 0
        while at < len(source) and source[at] < end:
            node = source[at]
            at += 1
            if node < unreachable_until:
                continue
            column = nodes[node, COLUMN]
            if high[column] < nodes[node, LOW] or low[column] > nodes[node, HIGH]:
                unreachable_until = nodes[node, END]
                continue
            while count > after_leaf and nodes[live[count - 1], END] <= node:  # no live leaf was beneath it
                count -= 1
            if nodes[node, END] > node + 1:
                if low[column] < nodes[node, LOW] or high[column] > nodes[node, HIGH]:
                    live[count] = node
                    count += 1
                continue
            gain = _gain(scores, node, test.favoured, test.opposed)
            if gain >= floor:
                live[count] = node
                after_leaf = count = count + 1
                total, leaves, worst = total + gain, leaves + 1, min(worst, gain)
                if gain > best:
                    best, state.best_leaf[tree] = gain, node
        if leaves == 0:
            return -1.0
        count = after_leaf
        state.best[tree], state.loss[tree] = best, (leaves * best - total) / max(leaves - 1, 1)
        widest_gap = max(widest_gap, best - worst)
    state.starts[len(test.roots)] = state.counts[LIVE] = count
    return widest_gap


@inner
def _meet_shared_guards(forest: Forest, prices: Prices, state: State, trees: int) -> bool:
    """Narrow the box to each guard that stands above all of a tree's live leaves."""
    nodes, live = forest.nodes, state.live
    for tree in range(trees):
        last_leaf = live[state.starts[tree + 1] - 1]
        for at in range(state.starts[tree], state.starts[tree + 1]):
            node = live[at]
            if nodes[node, END] <= last_leaf:
                break
            in_doubt = _in_doubt(nodes, state.low, state.high, node)
            column, low, high = nodes[node, COLUMN], nodes[node, LOW], nodes[node, HIGH]
            if in_doubt and not _narrow(forest, prices, state, column, low, high):
                return False
    return True


@inner
def _utmost_passes(forest: Forest, test: Test, state: State) -> bool:
    """Say whether totals that no point betters would pass, added as the library does, which is monotone."""
    nodes, totals, favoured = forest.nodes, state.notes.totals, 0
    for c in range(len(totals)):
        totals[c], side = forest.base[c], test.sides[c]
        favoured += side == 1
        for tree in range(len(test.roots) if side else 0):
            utmost = -np.inf
            for node in state.live[state.starts[tree] : state.starts[tree + 1]]:
                if nodes[node, END] == node + 1:
                    utmost = max(utmost, side * forest.scores[node, c])
            totals[c] = add(totals[c], side * utmost, forest.narrow)
    ours, theirs = _pooled(totals, test, 1), _pooled(totals, test, -1)
    if test.pooled:
        return bool(ours - theirs >= test.lead + np.log(favoured) - test.rounding)
    return bool(ours - theirs > test.lead or (ours - theirs == test.lead and test.ties_pass))


@inner
def _pooled(totals: Array, test: Test, side: int) -> float:
    """Find the total of the one class on a side, or of several as the logarithm of their summed odds."""
    pooled = -np.inf
    for c in range(len(totals)):
        if test.sides[c] == side:
            pooled = np.logaddexp(pooled, totals[c] / test.divisor)
    return 0.0 if pooled == -np.inf else pooled


# The split.


@inner
def _best_split(forest: Forest, test: Test, state: State) -> tuple[int, int, bool, bool]:
    """Choose a column, a cut, and whether its left side goes first; and say whether `point` is a candidate.

    The column is -1 if no guard is in doubt.
    """
    nodes, low, high = forest.nodes, state.low, state.high
    count = _list_guards_of_best_leaves(forest, test, state)
    guards, wanted_low, wanted_high = state.notes.guards[:count], state.notes.low, state.notes.high
    for column in range(len(low)):
        wanted_low[column], wanted_high[column] = low[column], high[column]
    for node in guards:
        column = nodes[node, COLUMN]
        wanted_low[column] = max(wanted_low[column], nodes[node, LOW])
        wanted_high[column] = min(wanted_high[column], nodes[node, HIGH])
    column, cut, left_first = _most_disputed(nodes, guards, state.notes)
    if column != _NONE:
        return column, cut, left_first, False
    lacking = _place_point(forest, state, wanted_low, wanted_high)
    # Any guard will do, but of an observation whose columns cannot all be met, one of its own.
    for node in guards if lacking != _NONE else state.live[: state.counts[LIVE]]:
        column = nodes[node, COLUMN]
        if _in_doubt(nodes, low, high, node) and (lacking == _NONE or forest.owner[column] == lacking):
            is_left = nodes[node, LOW] == 0
            cut = nodes[node, HIGH] if is_left else nodes[node, LOW] - 1
            return column, cut, is_left, lacking == _NONE
    return _NONE, 0, True, True


@inner
def _list_guards_of_best_leaves(forest: Forest, test: Test, state: State) -> int:
    """Note the guards in doubt above each tree's best leaf, and count them. Each weighs its tree's loss."""
    nodes, live = forest.nodes, state.live
    guards, weights, count = state.notes.guards, state.notes.amounts, 0
    for tree in range(len(test.roots)):
        leaf, at = state.best_leaf[tree], state.starts[tree]
        while at < state.starts[tree + 1] and live[at] <= leaf:
            node = live[at]
            at += 1
            if leaf < nodes[node, END] and _in_doubt(nodes, state.low, state.high, node):
                guards[count], weights[count] = node, max(state.loss[tree], 1e-12)
                count += 1
    return count


@inner
def _most_disputed(nodes: Array, guards: Array, notes: Notes) -> tuple[int, int, bool]:
    """Find the cut at which each side fails the most weight of guards, and whether the left fails less.

    A column's cut lies midway between the means of its guards that are contradicted from either side.
    """
    weights, wanted_low, wanted_high = notes.amounts, notes.low, notes.high
    cuts, sums, masses, columns = notes.cuts, notes.sums, notes.masses, len(notes.cuts)
    for column in range(columns):
        sums[column, 0] = sums[column, 1] = masses[column, 0] = masses[column, 1] = 0.0
    for at, node in enumerate(guards):
        column = nodes[node, COLUMN]
        if nodes[node, HIGH] < wanted_low[column]:
            sums[column, 0] += weights[at] * nodes[node, HIGH]
            masses[column, 0] += weights[at]
        elif nodes[node, LOW] > wanted_high[column]:
            sums[column, 1] += weights[at] * (nodes[node, LOW] - 1)
            masses[column, 1] += weights[at]
    failed = masses
    for column in range(columns):
        cuts[column] = _NONE
        if wanted_low[column] > wanted_high[column]:
            middle = (sums[column, 0] / masses[column, 0] + sums[column, 1] / masses[column, 1]) / 2
            cuts[column] = min(max(int(middle + 0.5), wanted_high[column]), wanted_low[column] - 1)
            failed[column, 0] = failed[column, 1] = 0.0
    for at, node in enumerate(guards):
        column = nodes[node, COLUMN]
        if cuts[column] != _NONE and nodes[node, LOW] > cuts[column]:
            failed[column, 0] += weights[at]
        elif nodes[node, HIGH] <= cuts[column]:
            failed[column, 1] += weights[at]
    chosen, most = _NONE, 0.0
    for column in range(columns):
        if failed[column, 0] * failed[column, 1] > most:
            chosen, most = column, failed[column, 0] * failed[column, 1]
    return chosen, cuts[chosen], failed[chosen, 0] <= failed[chosen, 1]


@inner
def _place_point(forest: Forest, state: State, low: Array, high: Array) -> int:
    """Write a point with these ranks to `point`. Gives an observation that has no such value, or -1."""
    for observation in range(len(state.anchor)):
        code = state.anchor[observation]
        if not _fits(forest, state.allowed, low, high, observation, code):
            start, stop = _codes_within(forest, low, high, observation)
            while start < stop and not _fits(
                forest, state.allowed, low, high, observation, forest.by_rank[start]
            ):
                start += 1
            if start == stop:
                return observation
            code = forest.by_rank[start]
        state.point[observation] = code
    return _NONE


# The budget.


@inner
def _keep_affordable(forest: Forest, prices: Prices, state: State) -> bool:
    """Narrow the box to the ranks that the budget, and the limit on changes, still allow."""
    spare, changed, changes = prices.budget - _sum(state.least), state.notes.flags, 0
    for o in range(len(changed)):
        changed[o] = not _fits(forest, state.allowed, state.low, state.high, o, state.anchor[o])
        changes += changed[o]
    if spare < 0 or changes > prices.most or _changes_a_known_set(prices.known, changed):
        return False
    for column in range(len(state.low)):
        o, level = forest.owner[column], forest.first_level[column]
        low, high = state.low[column], state.high[column]
        if changes == prices.most and not changed[o]:
            low = high = forest.ranks[forest.first_rank[column] + state.anchor[o]]
        while low < high and prices.below[level + low] > state.least[o] + spare:
            low += 1
        while low < high and prices.above[level + high] > state.least[o] + spare:
            high -= 1
        narrower = low > state.low[column] or high < state.high[column]
        if narrower and not _narrow(forest, prices, state, column, low, high):
            return False
    return True


@inner
def _changes_a_known_set(known: Array, changed: Array) -> bool:
    for row in range(len(known)):
        at = 0
        while known[row, at] != _NONE and changed[known[row, at]]:
            at += 1
        if known[row, at] == _NONE:
            return True
    return False


@inner
def _best_purchase(forest: Forest, test: Test, prices: Prices, state: State) -> tuple[bool, int, int, bool]:
    """Say whether the spare budget may buy enough, and choose the cut that it is most worth paying to cross.

    The cut is a column, a rank, and whether its left side is the dear one. The column is -1 if none is.
    """
    nodes, spare = forest.nodes, prices.budget - _sum(state.least)
    if spare == 0:
        return True, _NONE, 0, True
    scale = min(1.0, UNITS / spare)
    capacity = int(spare * scale + 1e-9)
    free, earnings = _share_out_gains(forest, test, prices, state, spare, scale), state.notes.earnings
    if free + _knapsack(earnings, capacity, state.notes.knapsack) < _needed(forest, test):
        return False, _NONE, 0, True
    chosen, best_rate = _NONE, 0.0
    for o in range(len(earnings)):
        for units in range(capacity + 1):
            if earnings[o, units] / max(units, 0.5) > best_rate:
                chosen, best_rate = o, earnings[o, units] / max(units, 0.5)
    if chosen == _NONE:
        return True, _NONE, 0, True
    # The cut moves back to where the price last rose, so that the cheap side has nothing left at that price.
    node = state.notes.dearest[chosen]
    column, is_left = nodes[node, COLUMN], nodes[node, LOW] == 0
    level = forest.first_level[column]
    cut = nodes[node, HIGH] if is_left else nodes[node, LOW] - 1
    if is_left:
        while cut + 1 < state.high[column] and prices.below[level + cut + 1] == prices.below[level + cut]:
            cut += 1
    else:
        while cut > state.low[column] and prices.above[level + cut] == prices.above[level + cut + 1]:
            cut -= 1
    return True, column, cut, is_left


@inner
def _share_out_gains(
    forest: Forest, test: Test, prices: Prices, state: State, spare: float, scale: float
) -> float:
    """Bound the sum of the gains by a part that is free, and one for each observation by what it is paid.

    Gives the free part. Notes each observation's `earnings`, and its guard with the greatest share.
    """
    notes, free = state.notes, 0.0
    for o in range(len(state.anchor)):
        notes.share[o], notes.flags[o] = 0.0, False
        for units in range(UNITS + 1):
            notes.earnings[o, units] = 0.0
    state.counts[WORK] += 4 * state.counts[LIVE]
    for tree in range(len(test.roots)):
        own = state.live[state.starts[tree] : state.starts[tree + 1]]
        for_free = _best_free_gain(forest, test, prices, state, own)
        free += for_free
        if for_free == state.best[tree]:
            continue
        # The guards above a node that cost extra, and what each costs.
        path, costs, depth, payees = notes.guards, notes.amounts, 0, 0
        for node in own:
            while depth and forest.nodes[path[depth - 1], END] <= node:
                depth -= 1
            extra = _extra(forest, prices, state, node)
            if extra > 0:
                path[depth], costs[depth] = node, extra
                depth += 1
            if forest.nodes[node, END] == node + 1:
                surplus = _gain(forest.scores, node, test.favoured, test.opposed) - for_free
                if surplus > 0:
                    payees = _share_out_leaf(forest, notes, depth, surplus, spare, scale, payees)
        for o in notes.payees[:payees]:
            notes.flags[o], most = False, 0.0
            for units in range(UNITS + 1):
                most = max(most, notes.in_tree[o, units])
                notes.in_tree[o, units] = 0.0
                notes.earnings[o, units] += most
    return free


@inner
def _share_out_leaf(
    forest: Forest, notes: Notes, depth: int, surplus: float, spare: float, scale: float, payees: int
) -> int:
    """Share a leaf's surplus among the observations on the noted path, if that is affordable.

    Gives how many observations the tree now pays.
    """
    path, costs, paid = notes.guards, notes.amounts, notes.paid
    sharers, cost = 0, 0.0
    for at in range(depth):
        o = forest.owner[forest.nodes[path[at], COLUMN]]
        sharers += paid[o] == 0
        cost += max(costs[at] - paid[o], 0.0)
        paid[o] = max(paid[o], costs[at])
    for at in range(depth if cost <= spare else 0):
        o = forest.owner[forest.nodes[path[at], COLUMN]]
        if costs[at] == paid[o]:
            share, units = surplus / sharers, int(costs[at] * scale)
            notes.in_tree[o, units] = max(notes.in_tree[o, units], share)
            if share > notes.share[o]:
                notes.dearest[o], notes.share[o] = path[at], share
            if not notes.flags[o]:
                notes.flags[o], notes.payees[payees] = True, o
                payees += 1
    for at in range(depth):
        paid[forest.owner[forest.nodes[path[at], COLUMN]]] = 0
    return payees


@inner
def _extra(forest: Forest, prices: Prices, state: State, node: int) -> float:
    """Find the least that a node's guard adds to the cost of the box."""
    nodes = forest.nodes
    if not _in_doubt(nodes, state.low, state.high, node):
        return 0.0
    column = nodes[node, COLUMN]
    level = forest.first_level[column]
    is_left = nodes[node, LOW] == 0
    price = prices.below[level + nodes[node, HIGH]] if is_left else prices.above[level + nodes[node, LOW]]
    return float(price - state.least[forest.owner[column]])


@inner
def _best_free_gain(forest: Forest, test: Test, prices: Prices, state: State, own: Array) -> float:
    """Find the gain of a tree's best live leaf that costs no extra, or if there is none, of its worst."""
    best, worst, dear_until = -np.inf, np.inf, 0
    for node in own:
        if node >= dear_until and _extra(forest, prices, state, node) > 0:
            dear_until = forest.nodes[node, END]
        if forest.nodes[node, END] == node + 1:
            gain = _gain(forest.scores, node, test.favoured, test.opposed)
            worst = min(worst, gain)
            if node >= dear_until:
                best = max(best, gain)
    return max(best, worst)


@inner
def _knapsack(earnings: Array, capacity: int, most: Array) -> float:
    """Find the most that the observations earn together, if at most so many units are paid to them."""
    for total in range(capacity + 1):
        most[total] = 0.0
    for o in range(len(earnings)):
        if earnings[o, capacity] > 0:
            for total in range(capacity, -1, -1):
                best = 0.0
                for units in range(total + 1):
                    best = max(best, most[total - units] + earnings[o, units])
                most[total] = best
    return float(most[capacity])
