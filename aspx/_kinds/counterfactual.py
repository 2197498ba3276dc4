"""Counterfactual explanations: the influences that lead to the decision."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._backends.family import FAMILY_ENCODINGS
from aspx._clock import OutOfTime, untimed
from aspx._errors import AspxError
from aspx._kinds.explanandum import Case, Explanandum
from aspx._kinds.influences import Families, Graph, WholeTable, Witnesses
from aspx._kinds.nearby import Nearby, check_within, quick_distance
from aspx._kinds.pros_and_cons import strengths
from aspx._kinds.question import Question
from aspx._lazy import Deferred
from aspx._model.function import Function
from aspx._model.labels import Label
from aspx._model.schema import Schema
from aspx._results.base import Frozen
from aspx._results.counterfactual import Change, Counterfactual, Influence

# How long a counterfactual may take, unless a timeout says otherwise.
SECONDS = 60.0
# How long the evaluations near an instance may be reckoned to take, unless `within` says how many.
_QUICK_SECONDS = 3.0
# Any more influences than this on a flat explanation's target are ranked.
_FEW = 10


@dataclass(kw_only=True)
class CounterfactualQuestion(Question[Counterfactual]):
    """The critical and potential influences that lead to the target.

    `layered` asks for the paper's graph, or if false for the flat explanation; by default it is the graph
    wherever the whole of it can be had. `within` gives the graph of the evaluations within that many changes
    of the instance, at any width, and so does `layered=True` where there are too many to search them all.

    On a network with no table, a flat explanation's influences that `timeout` leaves open are `undecided`.
    Any other raises then.

    >>> [influence.source for influence in why.counterfactual(x).potential]
    ['first_time', 'exam']
    >>> [(influence.source, influence.depth) for influence in why.counterfactual(x, within=2).potential]
    [('first_time', 2), ('exam', 2)]
    """

    layered: bool | None = None
    within: int | None = None
    timeout: float | None = SECONDS

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layered not in (None, True, False):
            raise AspxError(f"layered must be True, False or None, not {self.layered!r}")
        self._shipped = self.explanandum.library.unedited(*FAMILY_ENCODINGS)
        if self.within is not None:
            check_within(self.view.schema, self.within)

    @functools.cached_property
    def in_layers(self) -> bool:
        model = self.explanandum.model
        if self.layered is not None or self.within is not None:
            return self.layered is None or bool(self.layered)
        if self.explanandum.flattened:
            return False
        if model.direct or isinstance(model.decider, Function):
            return model.can_tabulate() or model.decider is not model.posteriors
        return model.can_tabulate(seconds=SECONDS / 3)

    @functools.cached_property
    def view(self) -> Explanandum:
        """The explanandum whose evaluations and influences the explanation is about."""
        explanandum = self.explanandum.layered if self.in_layers else self.explanandum.flat
        same = explanandum.model.direct and self._shipped and self.within is None
        return explanandum.flat if same and not self.explanandum.flattened else explanandum

    def _nearby(self, case: Case) -> tuple[Nearby | None, int | None]:
        """The evaluations near the instance, and within how many changes, if the backend cannot serve."""
        model, within = self.view.model, self.within
        if within is None:
            hidden = self.in_layers and self.explanandum.flattened
            if not hidden and (model.direct or model.can_tabulate()):
                return None, None
            seconds = _QUICK_SECONDS if self.timeout is None else min(self.timeout / 4, _QUICK_SECONDS)
            within = quick_distance(self.view, seconds)
        return Nearby(self.view, case.point, within), within and int(within)

    def answer(self, case: Case) -> Counterfactual:
        view, depths = self.view, dict[Codes, int]()
        try:
            evaluation, (nearby, within) = view.evaluation(case), self._nearby(case)
            if nearby is None:
                graph = (view.kept(Families) if self._shipped else view.kept(WholeTable)).explain(evaluation)
            else:
                graph, depths = nearby.explain(evaluation)
        except OutOfTime:
            raise AspxError(
                "could not settle in time which influences are potential; "
                "allow longer with timeout= (--timeout)"
            ) from None
        names, whole = view.schema.names, self.explanandum

        def influences(kind: str, edges: list[Codes]) -> tuple[Influence, ...]:
            witness = functools.partial(functools.partial, _labelled, view.schema, graph.witnesses, kind)
            return tuple(Influence(names[a], names[b], witness((a, b)), depths.get((a, b))) for a, b in edges)

        flips, decisive, blanking = _flips(view, evaluation, graph)
        ranked = nearby is not None or (view.flat is view and len(graph.relevant) > _FEW + 1)
        return Counterfactual(
            *view.decision(case),
            Frozen(view.schema.labelled(evaluation)),
            relevant=tuple(names[x] for x in graph.relevant),
            critical=influences("critical", graph.critical),
            potential=influences("potential", graph.potential),
            layered=self.in_layers,
            undecided=tuple((names[a], names[b]) for a, b in graph.undecided),
            flips=flips,
            decisive=decisive,
            inferred=names[view.schema.width :],
            within=within,
            nearest=None if flips or blanking else _nearest(view, evaluation, graph, nearby),
            _blanking=blanking,
            _cut_short=nearby is not None and not nearby.whole,
            _has_layers=whole.flattened or len(whole.schema.classifications) > 1,
            _strengths=Deferred(functools.partial(strengths, view, evaluation)) if ranked else None,
        )


class _Flips(NamedTuple):
    """The `changes` that flip a decision, the observations that have no other, and those whose blank does."""

    changes: tuple[Change, ...]
    decisive: tuple[Label, ...]
    blanking: tuple[Label, ...]


def _flips(view: Explanandum, evaluation: Codes, graph: Graph) -> _Flips:
    """Find the single changes that flip the decision. To leave an observation blank is no change."""
    domains, width = view.schema.domains, view.schema.width
    if view.flat is view and view.target in graph.near:
        changed, codes, decisions, _ = graph.near[view.target]
        outcomes = decisions[:, None]
    else:
        with untimed():
            changed, codes, outcomes = view.model.neighbours(evaluation)
    flipped = outcomes[:, view.target - width] != evaluation[view.target]
    if not flipped.any():
        return _Flips((), (), ())
    real = codes != view.kept(_missing_codes)[changed]
    flips, listed = [], flipped & real
    for o, u, after in zip(*(column[listed].tolist() for column in (changed, codes, outcomes)), strict=True):
        flips.append(Change(domains[o].name, domains[o].labels[u], view.label(after[view.target - width])))
        if moved := [c for c in view.kept(_leading) if after[c - width] != evaluation[c]]:
            flips[-1].through = Frozen((domains[c].name, domains[c].labels[after[c - width]]) for c in moved)
    decisive = np.setdiff1d(changed[listed], changed[real & ~flipped])
    blanking = changed[flipped & ~real]
    return _Flips(tuple(flips), *(tuple(domains[o].name for o in each) for each in (decisive, blanking)))


def _missing_codes(view: Explanandum) -> Array:
    """For each observation, the code of its missing value, or one that no value has."""
    domains = view.schema.domains[: view.schema.width]
    return np.array([x.code(None) if None in x.labels else IMPOSSIBLE for x in domains], int)


def _leading(view: Explanandum) -> list[int]:
    """The other classifications that have a path of influences to the target, the nearest first."""
    found = [view.target]
    for c in found:
        found += (a for a, b in view.model.edges if b == c and a >= view.schema.width and a not in found)
    return found[1:]


def _nearest(view: Explanandum, evaluation: Codes, graph: Graph, nearby: Nearby | None) -> Frozen | None:
    """One of the smallest changes that flip the decision, among the rows at hand."""
    if nearby is not None:
        rows, variables = nearby.rows, list(range(len(evaluation)))
    elif not (graph.critical or graph.potential) and view.model.can_tabulate(seconds=SECONDS / 3):
        with untimed():
            rows, variables = view.model.table.rows, view.model.table.stored
    else:
        return None
    now = np.array(evaluation, rows.dtype)[variables]
    rows = rows[rows[:, variables.index(view.target)] != evaluation[view.target]]
    changes: Array = (rows != now)[:, : len(variables) - len(view.schema.classifications)]
    if not len(rows):
        return None
    at = int(changes.sum(axis=1).argmin())
    settings = ((variables[i], rows[at, i]) for i in np.flatnonzero(changes[at]))
    return Frozen((view.schema.names[o], view.schema.label(o, code)) for o, code in settings)


def _labelled(schema: Schema, witnesses: Deferred[Witnesses], kind: str, edge: Codes) -> tuple[Frozen, ...]:
    return tuple(Frozen(schema.labelled(row.codes())) for row in witnesses.value.get((kind, edge), ()))
