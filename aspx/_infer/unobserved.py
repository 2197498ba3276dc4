"""Inference in which some observations are summed out."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._clock import tick
from aspx._infer.contraction import Contraction, log_marginal, plan_for, sizes_of
from aspx._infer.inference import Inference, parts
from aspx._infer.plans import TooDense
from aspx._infer.tensors import Tensor, log


def observing(
    inference: Inference, observed: Sequence[int], asked: Sequence[int]
) -> tuple[Inference, list[int]]:
    """The network with just these variables observed, and its numbers for those that are `asked` about."""
    order = dict.fromkeys([*observed, *asked, *inference.ancestors([*observed, *asked])])
    numbers = {x: at for at, x in enumerate(order)}
    tables = [inference.tables[x].renamed(numbers) for x in order]
    return Inference(tables, len(observed), [numbers[x] for x in inference.weighed]), [
        numbers[x] for x in asked
    ]


def bearing(inference: Inference, variable: int, findings: dict[int, int]) -> list[int]:
    """The other observations that say something of the variable, given these findings and one another."""
    tables = [table.narrowed(findings) for table in inference.tables]
    hidden = [x for x in range(inference.width, len(tables)) if x != variable]
    linked = (axes for axes in map(sizes_of, parts(tables, hidden)) if variable in axes)
    return sorted({x for axes in linked for x in axes if x < inference.width and inference.sizes[x] > 1})


def pair_logs(
    inference: Inference, findings: dict[int, int], others: Sequence[int], variable: int
) -> dict[int, Array]:
    """For each of the others, the log-probability of the findings with each of its values and the variable's.

    Those with the same rounded tables among their ancestors share one pass there and back.
    """
    needed = [*findings, variable]
    fixed = {x: 0 for x, size in enumerate(inference.sizes) if size == 1} | findings
    found, waiting = {}, inference.sharing_a_pass(needed, others)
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


def awaiting(
    inference: Inference, recorded: Sequence[int], pending: Sequence[int], asked: Sequence[int]
) -> tuple[Inference, list[int]]:
    """The network that observes the recorded and then the pending variables, and its numbers for `asked`.

    Each pending one has one more value, its last, which says nothing.
    """
    tables, leaves = _with_leaves(inference, pending, asked[0])
    for x in inference.rounded.difference(inference.ancestors([*recorded, *asked]), leaves):
        tables[x] = _normalised(tables[x])
    return observing(inference.having(tables), [*recorded, *leaves], asked)


def rounding_slack(inference: Inference, settled: Sequence[int], pending: Sequence[int]) -> float:
    """Bound how far the log-odds in the network of `awaiting` are from those with just some results in.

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
        findings, tables = range(inference.width), list(inference.tables)
        for x in variables:
            copy = np.eye(inference.sizes[x])
            tables.append(Tensor.of((x, len(tables)), np.insert(copy, len(copy), 1, axis=1)))
        copies = range(len(inference.tables), len(tables))
        switched = sorted(inference.rounded.difference(inference.ancestors(findings)))
        switches = _add_switches(tables, switched)
        observed = [*findings, *copies, *switches]
        self._inference, self._numbers = observing(inference.having(tables), observed, variables)
        self._unsupposed = np.array([inference.sizes[x] for x in variables])
        self._beneath = np.array([np.isin(switched, inference.ancestors([x])) for x in variables])
        self.groups = [list(map(variables.index, x)) for x in inference.sharing_a_pass(findings, variables)]

    def logs(self, blocks: Sequence[Array]) -> list[Array]:
        """Each variable's log-probabilities, for a block of points a group. Only its own block holds."""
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
        self._inference, (self._variable,) = observing(
            inference.having(tables), [*leaves, *switches], [variable]
        )
        self._sizes = np.array(inference.sizes[: inference.width], int)
        self._beneath = np.zeros((inference.width, len(switched)))
        for o in observations if switched else ():
            self._beneath[o] = np.isin(switched, inference.ancestors([o]))

    def logs(self, points: Array) -> Array:
        """As `Joint.logs`, for partial points."""
        recorded = points != UNOBSERVED
        widened = np.hstack([np.where(recorded, points, self._sizes), recorded @ self._beneath > 0])
        return self._inference.joint(self._variable).logs(widened)


def _with_leaves(
    inference: Inference, observations: Iterable[int], asked: int
) -> tuple[list[Tensor], Collection[int]]:
    """The tables, and for each observation a leaf that has its values and a last one of likelihood 1.

    An observation that is a leaf serves for that itself. Any other gets a new child that copies it.
    """
    tables, leaves = list(inference.tables), []
    inner = {asked, *(x for table in tables for x in table.axes[:-1])}
    for o in observations:
        if o in inner:
            tables.append(Tensor((o, len(tables)), log(np.eye(inference.sizes[o])), None))
        leaves.append(x := len(tables) - 1 if o in inner else o)
        logs = tables[x].logs()
        tables[x] = Tensor.of_logs(tables[x].axes, np.insert(logs, logs.shape[-1], 0, axis=-1))
    return tables, leaves


def _normalised(table: Tensor) -> Tensor:
    logs = table.logs()
    return Tensor.of_logs(table.axes, logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
