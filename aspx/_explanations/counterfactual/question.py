"""Counterfactual explanations: the influences that lead to the decision.

This module chooses which evaluations an explanation is about, and puts the result into the user's labels.
`influences` runs the encodings, and `nearby` lists the evaluations where there are too many to use them all.
"""

import functools
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.accelerators import Accelerator
from aspx._clock import OutOfTime, untimed
from aspx._errors import AspxError
from aspx._explanations.counterfactual.influences import Families, Graph, WholeTable, Witnesses
from aspx._explanations.counterfactual.nearby import Nearby, check_within, quick_distance
from aspx._explanations.counterfactual.results import Change, Counterfactual, Influence
from aspx._explanations.counterfactual.wording import Mismatch
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.options import COUNTERFACTUAL_SECONDS
from aspx._explanations.pros_and_cons import strengths
from aspx._explanations.question import Question
from aspx._explanations.results import Frozen
from aspx._lazy import Deferred
from aspx._variables.labels import Label
from aspx._variables.schema import Schema

# How long a table that nobody asked for may be reckoned to take.
_TABLE_SECONDS = COUNTERFACTUAL_SECONDS / 3
# How long the evaluations near an instance may be reckoned to take, unless `within` says how many.
_QUICK_SECONDS = 3.0
# Any more influences than this on a flat explanation's target are ranked.
_FEW = 10

# The possible changes of one observation: which it is, its new code, and the classifications that follow.
_Neighbours = tuple[Array, Array, Array]


class CounterfactualQuestion(Question[Counterfactual]):
    """Answers `Explainer.counterfactual`, which describes its options."""

    kind = "counterfactual"

    def prepare(self) -> None:
        if self.options.layered not in (None, True, False):
            raise AspxError(f"layered must be True, False or None, not {self.options.layered!r}")
        self._shipped = Accelerator.FAMILIES.is_on(self.explanandum.library)
        if self.options.within is not None:
            check_within(self.submodel.schema, self.options.within)

    @functools.cached_property
    def in_layers(self) -> bool:
        """Whether the explanation is the graph with layers, and not the flat one."""
        if self.options.layered is not None:
            return bool(self.options.layered)
        if self.options.within is not None:
            return True
        if self.explanandum.flattened:
            return False
        return self.explanandum.model.can_show_layers(_TABLE_SECONDS)

    @functools.cached_property
    def submodel(self) -> Explanandum:
        """The explanandum whose evaluations and influences the explanation is about."""
        explanandum = self.explanandum.layered if self.in_layers else self.explanandum.flat
        # With one classification that reads only its influencers, the shipped encodings give the same graph.
        same_as_flat = explanandum.model.direct and self._shipped and self.options.within is None
        if same_as_flat and not self.explanandum.flattened:
            return explanandum.flat
        return explanandum

    def answer(self, case: Case) -> Counterfactual:
        """Find the influences that lead to the decision, and the changes that would flip it."""
        submodel = self.submodel
        try:
            evaluation = submodel.evaluation(case)
            nearby, within = self._nearby(case)
            graph, depths = self._graph(evaluation, nearby)
        except OutOfTime:
            raise AspxError(
                "could not settle in time which influences are potential; "
                "allow longer with timeout= (--timeout)"
            ) from None

        neighbours = _neighbours(submodel, evaluation, graph)
        flips = _flips(submodel, evaluation, neighbours)
        # An edited encoding may have reasons of its own.
        mismatches = _mismatches(submodel, evaluation, graph, neighbours) if self._shipped else {}
        nearest = None
        if not flips.changes and not flips.blanking:
            nearest = _nearest(submodel, evaluation, graph, nearby)

        ranking = None
        crowded = submodel.flat is submodel and len(graph.relevant) > _FEW + 1
        if nearby is not None or crowded:
            ranking = Deferred(functools.partial(strengths, submodel, evaluation))

        schema = submodel.schema
        names = schema.names
        return Counterfactual(
            *submodel.decision(case),
            evaluation=Frozen(schema.labelled(evaluation)),
            relevant=tuple(names[x] for x in graph.relevant),
            critical=_influences(schema, "critical", graph.critical, graph.witnesses, depths),
            potential=_influences(schema, "potential", graph.potential, graph.witnesses, depths),
            layered=self.in_layers,
            undecided=tuple((names[a], names[b]) for a, b in graph.undecided),
            flips=flips.changes,
            decisive=flips.decisive,
            inferred=names[schema.width :],
            within=within,
            nearest=nearest,
            _blanking=flips.blanking,
            _mismatches=Frozen(mismatches),
            _cut_short=nearby is not None and not nearby.whole,
            _has_layers=self.explanandum.flattened or len(self.explanandum.schema.classifications) > 1,
            _strengths=ranking,
        )

    def _nearby(self, case: Case) -> tuple[Nearby | None, int | None]:
        """List the evaluations near the instance, if `within` asks for them or the backend cannot serve.

        With them comes the number of changes that they are within, which is None if there is no bound.
        """
        if self.options.within is not None:
            return Nearby(self.submodel, case.point, self.options.within), int(self.options.within)
        model = self.submodel.model
        layers_summed_out = self.in_layers and self.explanandum.flattened
        if not layers_summed_out and (model.direct or model.can_tabulate()):
            return None, None
        seconds = _QUICK_SECONDS if self.timeout is None else min(self.timeout / 4, _QUICK_SECONDS)
        within = quick_distance(self.submodel, seconds)
        return Nearby(self.submodel, case.point, within), within

    def _graph(self, evaluation: Codes, nearby: Nearby | None) -> tuple[Graph, dict[Codes, int]]:
        """Run the encodings, for the graph and its influences' depths. Only `nearby` gives depths."""
        if nearby is not None:
            return nearby.explain(evaluation)
        if self._shipped:
            return self.submodel.cached(Families).explain(evaluation), {}
        return self.submodel.cached(WholeTable).explain(evaluation), {}


def _influences(
    schema: Schema, kind: str, edges: list[Codes], witnesses: Deferred[Witnesses], depths: dict[Codes, int]
) -> tuple[Influence, ...]:
    """Label the influences of one kind. Each one's witness is labelled when it is first read."""
    influences = []
    for edge in edges:
        source, target = edge
        witness = functools.partial(_labelled, schema, witnesses, kind, edge)
        influences.append(Influence(schema.names[source], schema.names[target], witness, depths.get(edge)))
    return tuple(influences)


def _labelled(schema: Schema, witnesses: Deferred[Witnesses], kind: str, edge: Codes) -> tuple[Frozen, ...]:
    """Label the rows of one influence's witness."""
    rows = witnesses.value.get((kind, edge), ())
    return tuple(Frozen(schema.labelled(row.codes())) for row in rows)


class _Flips(NamedTuple):
    """The single `changes` that flip a decision.

    An observation is `decisive` if its every change does, and `blanking` if leaving it blank does.
    """

    changes: tuple[Change, ...]
    decisive: tuple[Label, ...]
    blanking: tuple[Label, ...]


def _flips(submodel: Explanandum, evaluation: Codes, neighbours: _Neighbours) -> _Flips:
    """Find the single changes that flip the decision. To leave an observation blank is no change."""
    changed, codes, outcomes = neighbours
    flipped = outcomes[:, submodel.target - submodel.schema.width] != evaluation[submodel.target]
    if not flipped.any():
        return _Flips((), (), ())

    blank = codes == submodel.cached(_missing_codes)[changed]
    listed = flipped & ~blank
    flipping = zip(changed[listed].tolist(), codes[listed].tolist(), outcomes[listed].tolist(), strict=True)
    changes = tuple(_change(submodel, evaluation, *neighbour) for neighbour in flipping)
    # Python's sets will do, and numpy's would import its masked arrays, which slows a command's start.
    decisive = sorted(set(changed[listed].tolist()) - set(changed[~flipped & ~blank].tolist()))
    blanking = changed[flipped & blank]
    names = submodel.schema.names
    return _Flips(changes, tuple(names[o] for o in decisive), tuple(names[o] for o in blanking))


def _mismatches(
    submodel: Explanandum, evaluation: Codes, graph: Graph, neighbours: _Neighbours
) -> dict[Label, Mismatch]:
    """Find the observations of which "critical" and "flips the decision alone" differ, each with the reason.

    This only words what the encodings found. A change bears on being critical if it leaves the decision's
    inferred influencers as they are.
    """
    changed, codes, outcomes = neighbours
    width = submodel.schema.width
    moved = outcomes != np.array(evaluation[width:])
    flipped = moved[:, submodel.target - width]
    influencers = submodel.cached(_influencers)
    others_stay = ~moved[:, [c - width for c in influencers if c >= width]].any(axis=1)
    blank = codes == submodel.cached(_missing_codes)[changed]
    critical = {source for source, target in graph.critical if target == submodel.target and source < width}

    found = {}
    for o in sorted(critical.union(changed[flipped].tolist())):
        own = changed == o
        failing = own & ~flipped
        name = submodel.schema.names[o]
        if o in critical:
            if (failing & ~others_stay).any():
                found[name] = Mismatch.OFFSET
        elif o not in influencers:
            found[name] = Mismatch.INDIRECT
        elif (failing & others_stay & ~blank).any():
            found[name] = Mismatch.SOME_VALUES
        elif (failing & others_stay).any():
            found[name] = Mismatch.BLANK
        elif (own & others_stay).any():
            found[name] = Mismatch.OTHER_CASES
        else:
            found[name] = Mismatch.MOVES_OTHERS
    return found


def _influencers(submodel: Explanandum) -> set[int]:
    """Collect the variables that influence the target directly."""
    return {source for source, target in submodel.model.edges if target == submodel.target}


def _neighbours(submodel: Explanandum, evaluation: Codes, graph: Graph) -> _Neighbours:
    """List the single changes as `Model.neighbours` does. A flat graph may have them already."""
    if submodel.flat is submodel and submodel.target in graph.near:
        near = graph.near[submodel.target]
        return near.changed, near.codes, near.outcomes[:, None]
    with untimed():
        return submodel.model.neighbours(evaluation)


def _change(
    submodel: Explanandum, evaluation: Codes, observation: int, code: int, outcomes: list[int]
) -> Change:
    """Label one change, after which the classifications have these `outcomes`."""
    domains = submodel.schema.domains
    width = submodel.schema.width
    decision = submodel.label(outcomes[submodel.target - width])
    change = Change(domains[observation].name, domains[observation].labels[code], decision)
    moved = [c for c in submodel.cached(_leading) if outcomes[c - width] != evaluation[c]]
    if moved:
        change.through = Frozen((domains[c].name, domains[c].labels[outcomes[c - width]]) for c in moved)
    return change


def _missing_codes(submodel: Explanandum) -> Array:
    """Find the code of each observation's missing value. Without one, it has a code that no value has."""
    domains = submodel.schema.domains[: submodel.schema.width]
    return np.array([domain.code(None) if None in domain.labels else IMPOSSIBLE for domain in domains], int)


def _leading(submodel: Explanandum) -> list[int]:
    """List the other classifications that have a path of influences to the target, the nearest first."""
    found = [submodel.target]
    for classification in found:  # the list grows as the search goes on
        for source, target in submodel.model.edges:
            if target == classification and source >= submodel.schema.width and source not in found:
                found.append(source)
    return found[1:]


def _nearest(submodel: Explanandum, evaluation: Codes, graph: Graph, nearby: Nearby | None) -> Frozen | None:
    """Find one of the smallest changes that flip the decision, among the rows at hand.

    Those are the nearby evaluations, or for a graph with no influences, a table that is quick to build.
    """
    schema = submodel.schema
    empty = not graph.critical and not graph.potential
    if nearby is not None:
        rows = nearby.rows
        variables = list(range(len(evaluation)))
    elif empty and submodel.model.can_tabulate(seconds=_TABLE_SECONDS):
        with untimed():
            table = submodel.model.table
            rows, variables = table.rows, table.stored
    else:
        return None

    flipping = rows[rows[:, variables.index(submodel.target)] != evaluation[submodel.target]]
    if not len(flipping):
        return None
    current = np.array(evaluation, rows.dtype)[variables]
    observation_count = len(variables) - len(schema.classifications)
    differs: Array = (flipping != current)[:, :observation_count]
    best = int(differs.sum(axis=1).argmin())
    settings = [(variables[column], flipping[best, column]) for column in np.flatnonzero(differs[best])]
    return Frozen((schema.names[o], schema.label(o, code)) for o, code in settings)
