"""Pros and cons: which observations and influences speak for the decision, and which against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array, Codes, changed
from aspx._asp.facts import lines
from aspx._asp.solver import Source, all_answers
from aspx._clock import untimed
from aspx._errors import AspxError, check_choice
from aspx._infer.unobserved import Suppositions
from aspx._kinds.explanandum import Case, Explanandum
from aspx._kinds.question import Question
from aspx._model.decision import TOLERANCE
from aspx._model.labels import Label
from aspx._model.probable import probable
from aspx._results.base import Drawable, Explanation, Frozen, Result

READINGS = ("monotonic", "stochastic")
# An influence's pulls are scaled to come to this, which leaves clingo's sums room.
_ROOM = 1 << 29


@dataclass(frozen=True, repr=False)
class SignedInfluence(Result):
    """`source` `supports` the value of `target`, or else attacks it.

    The `strength` is the most that another value of the source moves that value's probability.
    """

    source: Label
    target: Label
    supports: bool
    strength: float


@dataclass(frozen=True, repr=False)
class ProsAndCons(Explanation, Drawable):
    """`supports` and `attacks` map observations to their values.

    `otherwise` has, for each observation and each other possible value, the probability of the same class.
    If it is `layered`, `edges` has the influences that lead to the target, strongest first, `evaluation`
    the value of every variable, and `inferred` the names of the classifications.
    """

    target: Label
    value: Label
    reading: str
    supports: Mapping[Label, Label]
    attacks: Mapping[Label, Label]
    otherwise: Mapping[Label, Mapping[Label, float]]
    layered: bool = False
    edges: tuple[SignedInfluence, ...] = ()
    evaluation: Mapping[Label, Label] = Frozen()
    inferred: tuple[Label, ...] = ()


class Effect(NamedTuple):
    """The log-odds of a classification's value `now`, and `after` each possible change of one variable.

    Log-odds tell apart what is nearly certain.
    """

    now: float
    codes: Array
    after: Array

    @property
    def shifts(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.where(
                np.abs(self.after - self.now) > TOLERANCE, np.sign(self.after - self.now), 0
            ).astype(int)

    @property
    def strength(self) -> float:
        return round(float(np.abs(_probability(self.after) - _probability(np.array(self.now))).max()), 12)

    def pulls(self, priors: Array) -> Array:
        """From the logarithm of whichever of p and 1 - p is small, so that none underflows."""
        logs = -np.logaddexp(0, np.append(self.after, self.now) * (1 if self.now > 0 else -1))
        shares = np.exp(logs - max(logs.max(), -1e300))
        sizes = np.abs(shares[:-1] - shares[-1]) * priors[self.codes]
        return np.asarray(np.rint(sizes / (sizes.sum() or 1) * _ROOM).astype(int) * self.shifts)


# By the variable that changes and the classification. One that has no possible change is left out.
Effects = dict[Codes, Effect]


@dataclass(kw_only=True)
class ProsAndConsQuestion(Question[ProsAndCons]):
    """The observations that support the decision, and those that attack it.

    One supports it if its probability is lower at every other value, or if "stochastic", on average.
    `layered` adds the same of each influence that leads to the target.

    >>> why.pros_and_cons(x).attacks
    {'work': '+'}
    >>> why.pros_and_cons(x, layered=True).edges[0]
    <gpa supports admit, by 0.87>
    """

    reading: str = "monotonic"
    layered: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("reading", self.reading, READINGS)
        if self.layered not in (None, True, False):
            raise AspxError(f"layered must be True or False, not {self.layered!r}")
        if self.reading == "stochastic" or not self.explanandum.model.has_probabilities:
            probable(self.explanandum.model)
        self.view = self.explanandum.layered if self.layered else self.explanandum
        if self.layered and "layered" not in self.view.library.rules("pros_and_cons"):
            raise AspxError("your pros_and_cons.lp says nothing of layers; copy the shipped one anew")

    def answer(self, case: Case) -> ProsAndCons:
        view, schema, terms = self.view, self.view.schema, self.view.facts.terms
        effects = self.effects(case)
        text = self.facts(effects) + view.facts.variables + view.library.rules("pros_and_cons")
        text += f"#const reading = {self.reading}. [override]\n#show supports/1. #show attacks/1.\n"
        if self.layered:
            text += view.facts.influences
            text += "#const layered = true. [override]\n#show supports/2. #show attacks/2.\n"
        with untimed():  # there is nothing to search
            found = all_answers(
                Source(text), lambda atom: (tuple(map(terms.variable, atom.arguments)), atom.name), 2
            )
        if len(found.answers) != 1:
            raise AspxError("pros_and_cons.lp must have exactly one answer set; correct your copy")
        atoms, findings = sorted(*found.answers), schema.labelled(case.point)
        supports, attacks = (
            Frozen(
                (o := schema.names[at[0]], findings.get(o))
                for at, name in atoms
                if name == side and not at[1:]
            )
            for side in ("supports", "attacks")
        )
        otherwise = Frozen(
            (schema.names[a], _otherwise(schema.domains[a].labels, effect))
            for (a, b), effect in effects.items()
            if a < schema.width and b == view.target
        )
        result = ProsAndCons(*view.decision(case), self.reading, supports, attacks, otherwise)
        if not self.layered:
            return result
        gaps = {edge: effect.strength for edge, effect in effects.items()}
        edges = [
            SignedInfluence(
                schema.names[edge[0]], schema.names[edge[1]], name == "supports", gaps.get(edge, 0.0)
            )
            for edge, name in atoms
            if edge[1:]
        ]
        return replace(
            result,
            layered=True,
            edges=tuple(sorted(edges, key=lambda edge: -edge.strength)),
            evaluation=Frozen(schema.labelled(view.evaluation(case))),
            inferred=schema.names[schema.width :],
        )

    def effects(self, case: Case) -> Effects:
        found = _on_the_target(self.view, case.point, case.value)
        return _on_the_layers(self.view, self.view.evaluation(case)) | found if self.layered else found

    def facts(self, effects: Effects) -> str:
        view, terms, facts = self.view, self.view.facts.terms, list[str]()
        for (a, b), effect in effects.items():
            flat = a < view.schema.width and b == view.target
            ends = terms.names[a] if flat else f"{terms.names[a]},{terms.names[b]}"
            figures = {"_shift": effect.shifts}
            if self.reading == "stochastic":
                whole = probable(view.whole.model)
                whole = whole.weighed or whole
                figures["_pull"] = effect.pulls(whole.priors[whole.schema.index[view.schema.names[a]]])
            for name, column in figures.items():
                pairs = zip(effect.codes.tolist(), column.tolist(), strict=True)
                facts += (f"{name}({ends},{terms.values[a][code]},{figure})" for code, figure in pairs)
        return lines(facts)


def strengths(view: Explanandum, evaluation: Codes) -> dict[tuple[Label, Label], float]:
    """Of each influence, if there are probabilities."""
    if not view.model.has_probabilities:
        return {}
    with untimed():
        effects = _on_the_target(view, evaluation[: view.schema.width], evaluation[view.target])
        effects |= {} if view.model.posteriors is None else _on_the_layers(view, evaluation)
    return {(view.schema.names[a], view.schema.names[b]): each.strength for (a, b), each in effects.items()}


def _on_the_target(view: Explanandum, point: Codes, value: int) -> Effects:
    """Of each observation."""
    model, now = view.flat.model, np.array(point, int)
    variables, codes = view.schema.values[:, view.schema.values[1] != now[view.schema.values[0]]]
    batches = [now[None], *changed(now, variables, codes)]
    odds = _log_odds(np.concatenate([model.logs(points, len(point)) for points in batches]), value)
    return _effects(odds, variables, codes, [(o, view.target) for o in view.schema.observations])


def _on_the_layers(view: Explanandum, evaluation: Codes) -> Effects:
    """Find the effect of each other influence. A change to a classification joins the findings."""
    schema, found = view.schema, Effects()
    edges = [(a, b) for a, b in view.model.edges if a >= schema.width or b != view.target]
    if not edges:
        return found
    suppositions = view.kept(_suppositions)
    now = np.array([*evaluation[: schema.width], *schema.sizes[schema.width :]], int)
    # Classifications that count the same rounded tables share their rows: first now, and then each change.
    groups, blocks = [], []
    for asked in suppositions.groups:
        into = [(a, b) for a, b in edges if b - schema.width in asked]
        sources = {a for a, _ in into}
        changes = [(x, u) for x, u in view.facts.settings if x in sources and u != evaluation[x]]
        variables, codes = np.array(changes, int).reshape(-1, 2).T
        groups.append((into, variables, codes))
        blocks.append(np.concatenate([now[None], *changed(now, variables, codes)]))
    logs, start = suppositions.logs(blocks), 0
    for (into, variables, codes), points in zip(groups, blocks, strict=True):
        for a, b in into:
            odds = _log_odds(logs[b - schema.width][start : start + len(points)], evaluation[b])
            odds[view.model.exclusions.cover(points)] = np.nan
            found |= _effects(odds, variables, codes, [(a, b)])
        start += len(points)
    return {edge: found[edge] for edge in edges if edge in found}


def _suppositions(view: Explanandum) -> Suppositions:
    posteriors = probable(view.model).posteriors
    return Suppositions(posteriors.inference, posteriors.numbers)


def _effects(odds: Array, variables: Array, codes: Array, edges: list[tuple[int, int]]) -> Effects:
    """From the odds now, followed by those after each of these changes."""
    possible = ~np.isnan(odds[1:])
    places = {edge: np.flatnonzero(possible & (variables == edge[0])) for edge in edges}
    return {edge: Effect(odds[0], codes[at], odds[1:][at]) for edge, at in places.items() if len(at)}


def _log_odds(logs: Array, value: int) -> Array:
    """NaN is for impossible points."""
    others = np.logaddexp.reduce(np.delete(logs, value, axis=1), axis=1, initial=-np.inf)
    with np.errstate(invalid="ignore"):
        return np.asarray(logs[:, value] - others)


def _probability(odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def _otherwise(labels: tuple[Label, ...], effect: Effect) -> Frozen:
    pairs = zip(effect.codes.tolist(), _probability(effect.after).round(12).tolist(), strict=True)
    return Frozen((labels[code], probability) for code, probability in pairs)
