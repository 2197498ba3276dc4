"""Pros and cons: which observations and influences speak for the decision, and which against.

Python works out how each single change moves a probability, and gives that to pros_and_cons.lp as facts. The
encoding says what then counts as support or attack.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array, Codes, changed
from aspx._asp.facts import Compound, lines
from aspx._asp.solver import Source, all_answers
from aspx._classifiers.network.probable import probable
from aspx._clock import untimed
from aspx._errors import AspxError
from aspx._explanations import numbers
from aspx._explanations.arrows import Arrow, Drawable, size, tree
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.question import Question
from aspx._explanations.results import Frozen, Result
from aspx._inference.unobserved import Suppositions
from aspx._model.decision import TOLERANCE
from aspx._variables.labels import Label
from aspx._wording import MOST_VALUES, Style, chance, shown

# An influence's pulls are scaled to come to this, which leaves clingo's sums room.
_ROOM = 1 << 29


@dataclass(frozen=True, repr=False)
class SignedInfluence(Result):
    """An influence, in which `source` either `supports` the value of `target` or attacks it.

    The `strength` is the most that another value of the source moves that value's probability.
    """

    source: Label
    target: Label
    supports: bool
    strength: float

    def _lines(self, style: Style) -> Iterator[str]:
        verb = "supports" if self.supports else "attacks"
        yield f"<{shown(self.source)} {verb} {shown(self.target)}, by {size(self.strength)}>"


@dataclass(frozen=True, repr=False)
class ProsAndCons(Drawable):
    """What speaks for a decision, and what against it.

    `supports` and `attacks` map observations to their values.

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
    # Like `otherwise`, but of the value whose probability the text speaks of.
    _of_subject: Mapping[Label, Mapping[Label, float]] = field(default=Frozen(), kw_only=True, compare=False)

    def _arrows(self) -> list[Arrow]:
        if not self.layered:
            raise AspxError("only layered pros and cons have a graph; ask with layered=True (--layered)")
        arrows = []
        for edge in self.edges:
            kind = "supports" if edge.supports else "attacks"
            arrows.append(Arrow(kind, edge.source, edge.target, None, edge.strength))
        return arrows

    def _html(self) -> str | None:
        return self._graph_html() if self.layered else None

    def _lines(self, style: Style) -> Iterator[str]:
        return self._layered_lines(style) if self.layered else self._flat_lines(style)

    def _layered_lines(self, style: Style) -> Iterator[str]:
        """Write the tree of influences, and then the findings for and against that are in no influence."""
        yield from tree(self, style)
        if self.edges:
            yield "Each number is the most that another value would move the probability one step up."
        drawn = {edge.source for edge in self.edges}
        for title, side in (("For", self.supports), ("Against", self.attacks)):
            undrawn = [name for name in side if name not in drawn]
            if not undrawn:
                continue
            yield f"{title} it too, though by no path of influences:"
            for name in undrawn[: style.most]:
                yield f"  {numbers.finding(self._numbers, name, side[name])}"
            yield from style.rest(len(undrawn))

    def _flat_lines(self, style: Style) -> Iterator[str]:
        subject, _ = self._subject
        whose = "its probability" if subject == self.value else f"the probability of {shown(subject)}"
        yield f"Pros and cons of {self._decision}, with {whose} at other values"
        if subject != self.value and len(self._probabilities) > 2:
            yield f"For and against go by the probability of {shown(self.value)} itself."
        for title, side in (("For", self.supports), ("Against", self.attacks)):
            yield f"{title}:" if side else f"{title}: nothing"
            for name in list(side)[: style.most]:
                yield f"  {numbers.finding(self._numbers, name, side[name])} ({self._at_other_values(name)})"
            yield from style.rest(len(side))

    def _at_other_values(self, name: Label) -> str:
        """Write the subject's probability at an observation's other values."""
        probabilities = self._of_subject[name]
        chances = {value: chance(probability, self._level) for value, probability in probabilities.items()}
        runs = numbers.runs(self._numbers, name, chances)
        if len(runs) > MOST_VALUES:
            ranked = sorted(probabilities, key=probabilities.__getitem__)
            return f"{chances[ranked[0]]} to {chances[ranked[-1]]} otherwise"
        cases = [f"{chances[run[0]]} if {shown(numbers.label(self._numbers, name, run))}" for run in runs]
        return ", ".join(cases)


class Effect(NamedTuple):
    """The log-odds of a classification's value `now`, and `after` each possible change of one variable.

    Log-odds tell apart what is nearly certain.
    """

    now: float
    codes: Array
    after: Array

    @property
    def shifts(self) -> Array:
        """For each change, -1, 0 or 1, as the probability falls, stays or rises."""
        with np.errstate(invalid="ignore"):  # both may be infinite
            moves = self.after - self.now
            return np.where(np.abs(moves) > TOLERANCE, np.sign(moves), 0).astype(int)

    @property
    def strength(self) -> float:
        """The most that any change moves the probability."""
        moves = _probability(self.after) - _probability(np.array(self.now))
        return round(float(np.abs(moves).max()), 12)

    def pulls(self, priors: Array) -> Array:
        """Weigh each change's move of the probability by its prior, as whole numbers on a scale of their own.

        It works from the logarithm of whichever of p and 1 - p is small, so that none underflows.
        """
        sign = 1 if self.now > 0 else -1
        logs = -np.logaddexp(0, sign * np.append(self.after, self.now))
        scaled = np.exp(logs - max(logs.max(), -1e300))
        after, now = scaled[:-1], scaled[-1]
        sizes = np.abs(after - now) * priors[self.codes]
        shares = sizes / (sizes.sum() or 1)
        return np.asarray(np.rint(shares * _ROOM).astype(int) * self.shifts)


# By the variable that changes and the classification. One that has no possible change is left out.
Effects = dict[Codes, Effect]


class ProsAndConsQuestion(Question[ProsAndCons]):
    """Answers `Explainer.pros_and_cons`, which describes its options."""

    kind = "pros_and_cons"

    def prepare(self) -> None:
        if self.options.layered not in (None, True, False):
            raise AspxError(f"layered must be True or False, not {self.options.layered!r}")
        if self.options.reading == "stochastic" or not self.explanandum.model.has_probabilities:
            probable(self.explanandum.model)  # it refuses a classifier that has no distribution
        self.submodel = self.explanandum.layered if self.options.layered else self.explanandum
        if self.options.layered and "layered" not in self.submodel.library.rules("pros_and_cons"):
            raise AspxError("your pros_and_cons.lp says nothing of layers; copy the shipped one anew")

    def answer(self, case: Case) -> ProsAndCons:
        schema = self.submodel.schema
        effects = self.effects(case)
        atoms = self._solve(self.facts(effects))

        findings = schema.labelled(case.point)
        sides: dict[str, dict[Label, Label]] = defaultdict(dict)
        for variables, side in atoms:
            if len(variables) == 1:
                name = schema.names[variables[0]]
                sides[side][name] = findings.get(name)
        otherwise = of_subject = self._otherwise(effects)
        threshold = self.submodel.model.threshold_of(self.submodel.target)
        if threshold is not None and threshold.code != case.value:
            of_subject = self._otherwise(_on_the_target(self.submodel, case.point, threshold.code))
        result = ProsAndCons(
            *self.submodel.decision(case),
            self.options.reading,
            supports=Frozen(sides["supports"]),
            attacks=Frozen(sides["attacks"]),
            otherwise=otherwise,
            _of_subject=of_subject,
        )
        if not self.options.layered:
            return result
        return replace(
            result,
            layered=True,
            edges=self._signed_influences(atoms, effects),
            evaluation=Frozen(schema.labelled(self.submodel.evaluation(case))),
            inferred=schema.names[schema.width :],
        )

    def _otherwise(self, effects: Effects) -> Frozen:
        """Map each observation and each other possible value of it to the probability that follows."""
        otherwise = {}
        for (source, target), effect in effects.items():
            if _is_direct(self.submodel, source, target):
                domain = self.submodel.schema.domains[source]
                values = [domain.labels[code] for code in effect.codes.tolist()]
                probabilities = _probability(effect.after).round(12).tolist()
                otherwise[domain.name] = Frozen(zip(values, probabilities, strict=True))
        return Frozen(otherwise)

    def sides(self, shifts: Iterable[tuple[int, int, int]]) -> dict[int, str]:
        """Find which observations support the decision and which attack it, if only these changes count.

        Each is an observation, its new code, and -1 or 1 as that weakens or strengthens the decision.
        """
        terms = self.submodel.facts.terms
        facts = lines(f"_shift({terms.names[o]},{terms.values[o][code]},{sign})" for o, code, sign in shifts)
        return {variables[0]: side for variables, side in self._solve(facts)}

    def _solve(self, shifts: str) -> list[tuple[Codes, str]]:
        """Run the encoding, and list each atom's variables with its predicate, `supports` or `attacks`."""
        facts = self.submodel.facts
        text = shifts + facts.variables + self.submodel.library.rules("pros_and_cons")
        text += f"#const reading = {self.options.reading}. [override]\n#show supports/1. #show attacks/1.\n"
        if self.options.layered:
            text += facts.influences
            text += "#const layered = true. [override]\n#show supports/2. #show attacks/2.\n"

        def read(atom: Compound) -> tuple[Codes, str]:
            return tuple(map(facts.terms.variable, atom.arguments)), atom.name

        with untimed():  # there is nothing to search
            found = all_answers(Source(text), read, 2)
        if len(found.answers) != 1:
            raise AspxError("pros_and_cons.lp must have exactly one answer set; correct your copy")
        return sorted(found.answers[0])

    def _signed_influences(
        self, atoms: list[tuple[Codes, str]], effects: Effects
    ) -> tuple[SignedInfluence, ...]:
        """Turn the atoms that are about two variables into influences, the strongest first."""
        names = self.submodel.schema.names
        influences = []
        for edge, side in atoms:
            if len(edge) > 1:
                strength = effects[edge].strength if edge in effects else 0.0
                influences.append(
                    SignedInfluence(names[edge[0]], names[edge[1]], side == "supports", strength)
                )
        return tuple(sorted(influences, key=lambda influence: -influence.strength))

    def effects(self, case: Case) -> Effects:
        """Find the effect of each observation on the target, and if `layered` of every other influence."""
        direct = _on_the_target(self.submodel, case.point, case.value)
        if not self.options.layered:
            return direct
        return _on_the_layers(self.submodel, self.submodel.evaluation(case)) | direct

    def facts(self, effects: Effects) -> str:
        """Write the effects as facts of _shift, and for the stochastic reading also of _pull."""
        terms = self.submodel.facts.terms
        facts = []
        for (source, target), effect in effects.items():
            ends = terms.names[source]
            if not _is_direct(self.submodel, source, target):
                ends += f",{terms.names[target]}"
            figures = {"_shift": effect.shifts}
            if self.options.reading == "stochastic":
                figures["_pull"] = effect.pulls(self._priors(source))
            for predicate, column in figures.items():
                for code, figure in zip(effect.codes.tolist(), column.tolist(), strict=True):
                    facts.append(f"{predicate}({ends},{terms.values[source][code]},{figure})")
        return lines(facts)

    def _priors(self, variable: int) -> Array:
        """Look up the prior of each of a variable's values, in the whole model."""
        whole = probable(self.submodel.whole.model)
        whole = whole.weighed or whole
        name = self.submodel.schema.names[variable]
        return whole.priors[whole.schema.index[name]]


def strengths(submodel: Explanandum, evaluation: Codes) -> dict[tuple[Label, Label], float]:
    """Find the strength of each influence, by the names of its ends. Without probabilities there are none."""
    if not submodel.model.has_probabilities:
        return {}
    with untimed():
        effects = _on_the_target(submodel, evaluation[: submodel.schema.width], evaluation[submodel.target])
        if submodel.model.has_distribution:
            effects |= _on_the_layers(submodel, evaluation)
    names = submodel.schema.names
    return {(names[source], names[target]): effect.strength for (source, target), effect in effects.items()}


def _is_direct(explanandum: Explanandum, source: int, target: int) -> bool:
    """Say whether an influence runs from an observation to the classification that is explained."""
    return source < explanandum.schema.width and target == explanandum.target


def _on_the_target(explanandum: Explanandum, point: Codes, value: int) -> Effects:
    """Find the effect of each observation on this value of the target."""
    schema = explanandum.schema
    now = np.array(point, int)
    observations, codes = schema.values
    is_change = codes != now[observations]
    observations, codes = observations[is_change], codes[is_change]
    batches = [now[None], *changed(now, observations, codes)]
    logs = np.concatenate([explanandum.flat.model.logs(points, len(point)) for points in batches])
    edges = [(o, explanandum.target) for o in schema.observations]
    return _effects(_log_odds(logs, value), observations, codes, edges)


def _on_the_layers(explanandum: Explanandum, evaluation: Codes) -> Effects:
    """Find the effect of every other influence. A change to a classification joins the findings."""
    width = explanandum.schema.width
    edges = [edge for edge in explanandum.model.edges if not _is_direct(explanandum, *edge)]
    if not edges:
        return {}
    suppositions = explanandum.cached(_suppositions)
    # A classification's code beyond its own values says that nothing is supposed of it.
    now = np.array([*evaluation[:width], *explanandum.schema.sizes[width:]], int)

    # Classifications that count the same rounded tables share their rows: first now, and then each change.
    groups = []
    blocks = []
    for asked in suppositions.groups:
        incoming = [(source, target) for source, target in edges if target - width in asked]
        sources = {source for source, _ in incoming}
        changes = [
            (x, code) for x, code in explanandum.facts.settings if x in sources and code != evaluation[x]
        ]
        variables, codes = np.array(changes, int).reshape(-1, 2).T
        groups.append((incoming, variables, codes))
        blocks.append(np.concatenate([now[None], *changed(now, variables, codes)]))
    logs = suppositions.logs(blocks)

    found: Effects = {}
    start = 0
    for (incoming, variables, codes), points in zip(groups, blocks, strict=True):
        rows = slice(start, start + len(points))
        for source, target in incoming:
            odds = _log_odds(logs[target - width][rows], evaluation[target])
            odds[explanandum.model.exclusions.cover(points)] = np.nan
            found |= _effects(odds, variables, codes, [(source, target)])
        start += len(points)
    return {edge: found[edge] for edge in edges if edge in found}


def _suppositions(explanandum: Explanandum) -> Suppositions:
    posteriors = probable(explanandum.model).posteriors
    return Suppositions(posteriors.inference, posteriors.numbers)


def _effects(odds: Array, variables: Array, codes: Array, edges: list[tuple[int, int]]) -> Effects:
    """Gather each edge's effect from the log-odds now, followed by those after each of these changes."""
    now, after = odds[0], odds[1:]
    possible = ~np.isnan(after)
    effects: Effects = {}
    for source, target in edges:
        changes = np.flatnonzero(possible & (variables == source))
        if len(changes):
            effects[source, target] = Effect(now, codes[changes], after[changes])
    return effects


def _log_odds(logs: Array, value: int) -> Array:
    """Find the log-odds of one value against the rest, at each point. An impossible point has NaN."""
    others = np.logaddexp.reduce(np.delete(logs, value, axis=1), axis=1, initial=-np.inf)
    with np.errstate(invalid="ignore"):
        return np.asarray(logs[:, value] - others)


def _probability(odds: Array) -> Array:
    """Turn log-odds into probabilities."""
    return np.asarray(np.exp(-np.logaddexp(0, -odds)))
