"""Inference in which some observations are summed out.

Where the observed set varies from row to row, an observation gets one more value, of likelihood 1, which
stands for no finding. Every row is then complete, and one plan serves them all. A *rounded* table is one
whose probabilities do not sum to one. It must count only in questions about its variable or a descendant.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._clock import tick
from aspx._inference.contraction import Contraction, log_marginal, plan_for, sizes_of
from aspx._inference.inference import Inference, parts
from aspx._inference.plans import TooDense
from aspx._inference.tensors import Tensor, log


def observing(
    inference: Inference, observed: Sequence[int], asked: Sequence[int]
) -> tuple[Inference, list[int]]:
    """Make the network with just these variables observed, and give its numbers for the `asked` ones."""
    order = dict.fromkeys([*observed, *asked, *inference.ancestors([*observed, *asked])])
    numbers = {x: at for at, x in enumerate(order)}
    tables = [inference.tables[x].renamed(numbers) for x in order]
    weighed = [numbers[x] for x in inference.weighed]
    return Inference(tables, len(observed), weighed), [numbers[x] for x in asked]


def bearing(inference: Inference, variable: int, findings: dict[int, int]) -> list[int]:
    """List the other observations that bear on the variable, given these findings and one another."""
    tables = [table.narrowed(findings) for table in inference.tables]
    hidden = [x for x in range(inference.width, len(tables)) if x != variable]
    linked = (axes for axes in map(sizes_of, parts(tables, hidden)) if variable in axes)
    return sorted({x for axes in linked for x in axes if x < inference.width and inference.sizes[x] > 1})


def pair_logs(
    inference: Inference, findings: dict[int, int], others: Sequence[int], variable: int
) -> dict[int, Array]:
    """Find for each of the `others` the log-probability of the findings with its values and the variable's.

    Those with the same rounded tables among their ancestors share one pass there and back.
    """
    needed = [*findings, variable]
    fixed = {x: 0 for x, size in enumerate(inference.sizes) if size == 1} | findings
    found = {}
    waiting = inference.sharing_a_pass(needed, others)
    for group in waiting:
        members = inference.ancestors([*needed, *group])
        tables = [inference.tables[x].narrowed(fixed) for x in members]
        try:
            plan = plan_for(tables, [variable], runs=3)
        except TooDense:
            if len(group) == 1:
                raise
            waiting += [[x] for x in group]  # each alone may need far less
            continue
        watched = {at: tables[at] for at in map(members.index, group)}
        around = Contraction(tables, [variable], plan, watched).environments(watched)
        for x, (at, table) in zip(group, watched.items(), strict=True):
            tick()
            found[x] = log_marginal(around[at], table, (x, variable))
    return found


def with_pending(
    inference: Inference, recorded: Sequence[int], pending: Sequence[int], asked: Sequence[int]
) -> tuple[Inference, list[int]]:
    """Make the network that observes the recorded and then the pending variables.

    Each pending one has one more value, its last, which says nothing. The network is returned with its
    numbers for the `asked` variables.
    """
    tables, leaves = _with_leaves(inference, pending, asked[0])
    for x in inference.rounded.difference(inference.ancestors([*recorded, *asked]), leaves):
        tables[x] = _normalised(tables[x])
    return observing(inference.having(tables), [*recorded, *leaves], asked)


def rounding_slack(inference: Inference, settled: Sequence[int], pending: Sequence[int]) -> float:
    """Bound how far the log-odds in the network of `with_pending` are from those with just some results in.

    Only the tables that no `settled` variable descends from can differ, and only by the sums of their rows.
    """
    above = inference.ancestors(x for o in pending for x in inference.tables[o].axes[:-1])
    doubtful = inference.rounded.intersection(above).difference(inference.ancestors(settled))
    sums = (np.logaddexp.reduce(inference.tables[x].logs(), axis=-1) for x in doubtful)
    return float(sum(np.ptp(logs) for logs in sums))


class Suppositions:
    """The probabilities of some variables, given the findings and a supposed value of any of them.

    Each has one more observation, which copies it, or with one more value, its last, says nothing. The
    `groups` have the positions of the variables that add the same rounded tables to the findings' ancestors.
    """

    def __init__(self, inference: Inference, variables: Sequence[int]) -> None:
        findings = range(inference.width)
        tables = list(inference.tables)
        for x in variables:
            copy = np.eye(inference.sizes[x])
            tables.append(Tensor.of((x, len(tables)), np.insert(copy, len(copy), 1, axis=1)))
        copies = range(len(inference.tables), len(tables))
        switched = sorted(inference.rounded.difference(inference.ancestors(findings)))
        switches = _add_switches(tables, switched)
        observed = [*findings, *copies, *switches]
        self._inference, self._numbers = observing(inference.having(tables), observed, variables)
        # Each variable's code for no supposition, which is also its number of values.
        self._unsupposed = np.array([inference.sizes[x] for x in variables])
        # Whether each variable is, or descends from, each switched one.
        self._beneath = np.array([np.isin(switched, inference.ancestors([x])) for x in variables])
        groups = inference.sharing_a_pass(findings, variables)
        self.groups = [list(map(variables.index, group)) for group in groups]

    def logs(self, blocks: Sequence[Array]) -> list[Array]:
        """Compute each variable's log-probabilities, given a block of points for each of the `groups`.

        A variable's array has the rows of every block, but only those of its own group's block are valid.
        """
        widened = []
        for asked, points in zip(self.groups, blocks, strict=True):
            counted = points[:, -len(self._unsupposed) :] != self._unsupposed
            counted[:, asked] = True
            widened.append(np.hstack([points, counted @ self._beneath]))
        points = np.vstack(widened)
        found = [np.empty((len(points), size)) for size in self._unsupposed]
        for rows, x, logs in self._inference.marginals(points, tuple(self._numbers)):
            found[self._numbers.index(x)][rows] = logs
        return found


def _add_switches(tables: list[Tensor], switched: Sequence[int]) -> range:
    """Give each of these rounded tables a *switch*, and return the switches' numbers.

    Such a table must count as published only where the question descends from it. Its switch is one more
    observed axis, along which it is first normalised and then as published.
    """
    for x in switched:
        both = np.stack([_normalised(tables[x]).logs(), tables[x].logs()])
        tables[x] = Tensor.of_logs((len(tables), *tables[x].axes), both)
        tables.append(Tensor.of((len(tables),), np.ones(2)))
    return range(len(tables) - len(switched), len(tables))


class AnyFindings:
    """One plan for a variable's probabilities, whichever observations each row records."""

    def __init__(self, inference: Inference, variable: int) -> None:
        observations = range(inference.width)
        tables, leaves = _with_leaves(inference, observations, variable)
        switched = sorted(inference.rounded.difference(inference.ancestors([variable]), leaves))
        switches = _add_switches(tables, switched)
        observed = [*leaves, *switches]
        self._inference, (self._variable,) = observing(inference.having(tables), observed, [variable])
        self._sizes = np.array(inference.sizes[: inference.width], int)
        # Whether each observation is, or descends from, each switched variable.
        self._beneath = np.zeros((inference.width, len(switched)))
        if switched:
            for o in observations:
                self._beneath[o] = np.isin(switched, inference.ancestors([o]))

    def logs(self, points: Array) -> Array:
        """Compute what `Joint.logs` does, for points in which some observations are `UNOBSERVED`."""
        recorded = points != UNOBSERVED
        codes = np.where(recorded, points, self._sizes)
        switches = recorded @ self._beneath > 0
        widened = np.hstack([codes, switches])
        return self._inference.joint(self._variable).logs(widened)


def _with_leaves(
    inference: Inference, observations: Iterable[int], asked: int
) -> tuple[list[Tensor], Collection[int]]:
    """Give each observation a leaf that has its values and a last one of likelihood 1.

    An observation that is a leaf serves for that itself, unless it is the one `asked` about. Any other gets a
    new child that copies it. Returns the new tables and the leaves' numbers.
    """
    tables = list(inference.tables)
    leaves = []
    inner = {asked, *(x for table in tables for x in table.axes[:-1])}
    for o in observations:
        if o in inner:
            leaf = len(tables)
            tables.append(Tensor((o, leaf), log(np.eye(inference.sizes[o])), None))
        else:
            leaf = o
        leaves.append(leaf)
        logs = tables[leaf].logs()
        tables[leaf] = Tensor.of_logs(tables[leaf].axes, np.insert(logs, logs.shape[-1], 0, axis=-1))
    return tables, leaves


def _normalised(table: Tensor) -> Tensor:
    """Scale each row of a table to sum to one."""
    logs = table.logs()
    return Tensor.of_logs(table.axes, logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
