"""Prime implicants, which are enough for the decision, and each observation's share of them."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aspx._arrays import Array, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.propagator import OnDemand
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, OneOf, Selection, Source, minimal_answers
from aspx._boxes import Box
from aspx._classifiers.backend import CostProblem
from aspx._clock import GRACE_SECONDS, OutOfTime, seconds_left, untimed, within
from aspx._explanations import numbers
from aspx._explanations.encoded import FEWEST, EncodedQuestion, unit_prices
from aspx._explanations.explanandum import Case
from aspx._explanations.question import Question
from aspx._explanations.results import Answer, Enumeration, Explanation, Frozen
from aspx._explanations.runner import assembled
from aspx._explanations.widening import widened
from aspx._tuning import TUNING
from aspx._variables.labels import Label
from aspx._variables.schema import Schema
from aspx._wording import Style, counted, either, shown

# Past this many observations, instances have few implicants in common, so each is solved alone.
MAX_SHARED_WIDTH = 20

_MERGED_VALUES = "domain(O,(own;other)) :- observation(O).\n#show keep/1.\n"


@dataclass(frozen=True, repr=False)
class PrimeImplicants(Enumeration, Explanation):
    """The minimal sets of an instance's observations that force its decision.

    Each answer maps the kept observations to their values. None holds an `excluded` observation.

    If they are `widened`, each observation has a tuple of values.
    """

    target: Label
    value: Label
    smallest: bool
    excluded: tuple[Label, ...]
    widened: bool = False

    _so_far_known = "is enough for the decision"

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "widened" or value}

    def _summary(self) -> Iterator[str]:
        without = f" without {either(self.excluded)}" if self.excluded else ""
        noun = "smallest prime implicant" if self.smallest else "prime implicant"
        if self.widened:
            noun = f"widened {noun}"
        yield f"{counted(len(self), noun)} of {self._decision}{without}"

    def _describe(self, answer: Answer, index: int | None) -> str:
        write = numbers.widened if self.widened else numbers.finding
        findings = [write(self._numbers, name, value) for name, value in answer.items()]
        return ", ".join(findings) or "(the empty set: the decision never changes)"


class ImplicantQuestion(EncodedQuestion[PrimeImplicants]):
    """Answers `Explainer.prime_implicants`, which describes its options."""

    kind = "prime_implicants"
    encoding = "prime_implicants"

    def prepare(self) -> None:
        super().prepare()
        self._excluded = self.explanandum.observations(self.options.exclude)

    def search(self, case: Case) -> Found[Setting]:
        """Find the implicants. If they are to be widened, leave half of the time for that."""
        if not self.options.widen:
            return super().search(case)
        with within(seconds_left() / 2):
            found = super().search(case)
        grown = []
        with contextlib.suppress(OutOfTime):
            for answer in found.answers:
                grown.append(widened(self.explanandum, case, [o for o, _ in answer]))
        complete = found.complete and len(grown) == len(found.answers)
        if grown:
            return Found(grown, complete)
        # An implicant that there was no time to widen is still an answer so far.
        so_far = found.answers[0] if found.answers else found.so_far
        return Found([], complete, so_far=so_far)

    def source(self, case: Case) -> Source:
        text = self.explanandum.facts.unary(":- keep", self._excluded)
        text += "#show. #show (O,V) : keep(O), current(O,V).\n"
        if self.options.smallest:
            text += f"_member(O,V) :- keep(O), current(O,V).\n{FEWEST}"
        return super().source(case).plus(text)

    def solve(self, case: Case, source: Source) -> Found[Setting]:
        """Find the answer sets, with just two values for each observation if a propagator answers forces/3.

        This is an accelerator. The encoding keeps the instance's own value or allows them all, so one value
        can stand for all the others.
        """
        two_values = Accelerator.TWO_VALUES.is_on(self.explanandum.library)
        if source.on_demand is None or self.options.smallest or not two_values:
            return super().solve(case, source)
        merged = self.shared(self._two_valued_source(case, replace(source.on_demand, merged=True)))
        terms = self.explanandum.flat.facts.terms
        found = self.selection().answers(merged, lambda atom: terms.variable(*atom.arguments), self.most)
        answers = [[(o, case.point[o]) for o in kept] for kept in found.answers]
        return Found(answers, found.complete)

    def _two_valued_source(self, case: Case, demand: OnDemand) -> Source:
        """Assemble the program in which each observation is either `own`, as in the instance, or `other`."""
        flat = self.explanandum.flat
        facts = flat.facts
        names = facts.terms.names
        text = flat.backend.on_demand().text + facts.roles + _MERGED_VALUES
        text += flat.library.rules(self.encoding)
        text += facts.binary("domain", ((flat.target, code) for code in range(flat.schema.sizes[-1])))
        text += facts.binary("current", [(flat.target, case.value)])
        text += facts.unary(":- keep", self._excluded)
        return Source(
            text,
            on_demand=demand,
            current=[f"{names[o]},own" for o in flat.schema.observations],
            unlikely=[f"_kept({names[o]},own)" for o in self._freed_first(case, demand)],
        )

    def _freed_first(self, case: Case, demand: OnDemand) -> list[int]:
        """Choose the observations for the solver to free first: those that are free in a box grown greedily.

        This is an accelerator. The solver would free them in any order, and so meet the hardest proofs.
        """
        counterexamples = demand.searches((len(case.point), case.value))[0]
        if not counterexamples.costly or not Accelerator.IMPLICANT_STEERING.is_on(self.explanandum.library):
            return []
        box = counterexamples.grown(case.point, self._excluded)
        return [o for o, values in enumerate(demand.space.fields) if box & values == values]

    def candidates(self, case: Case, counterexamples: SearchCache) -> Iterator[Box]:
        with within(-0.5 * GRACE_SECONDS):  # with its grace, that leaves the solver half the overtime
            grown = counterexamples.grown(case.point, self._excluded)
        yield grown

    def selection(self) -> Selection:
        return Selection(optimal=True) if self.options.smallest else super().selection()

    def cost_problem(self, case: Case) -> CostProblem:
        kept = self.marks(case.point, excepting=self._excluded)
        return CostProblem([(case.value, self.rivals(case.value))], unit_prices(kept), np.ones_like(kept))

    def result(self, case: Case, found: Found[Setting]) -> PrimeImplicants:
        if self.options.widen:
            answers = tuple(map(self._labelled_widened, found.answers))
        else:
            answers = self.labelled(found.answers)
        return self.result_of(case, answers, found.complete)

    def _labelled_widened(self, answer: list[Setting]) -> Frozen:
        """Map each observation of a widened implicant to the labels of all its values."""
        schema = self.explanandum.schema
        labels = {}
        for o, settings in itertools.groupby(answer, key=lambda setting: setting[0]):
            labels[schema.names[o]] = tuple(schema.label(o, code) for _, code in settings)
        return Frozen(labels)

    def result_of(self, case: Case, answers: Iterable[Frozen], complete: bool) -> PrimeImplicants:
        """Make the result that has these labelled answers."""
        excluded = tuple(self.explanandum.schema.names[o] for o in self._excluded)
        decision = self.explanandum.decision(case)
        return PrimeImplicants(
            tuple(answers),
            complete,
            *decision,
            bool(self.options.smallest),
            excluded,
            bool(self.options.widen),
        )

    def answer_together(self, cases: Sequence[Case]) -> dict[Case, PrimeImplicants]:
        """Enumerate the implicants of all the cases in one search, and give each case those it agrees with.

        This is an accelerator. A case with more implicants than the limit is left to be solved alone.
        """
        schema = self.explanandum.flat.schema
        narrow = 0 < schema.width <= MAX_SHARED_WIDTH
        plain = not self.options.smallest and not self.options.widen
        if not (narrow and plain and Accelerator.SHARED_IMPLICANTS.is_on(self.explanandum.library)):
            return {}
        value_indices = np.array([case.point for case in cases]) + schema.starts
        implicants = self._implicants_of_any(value_indices, cases[0].value)
        if implicants is None:
            return {}

        answers = np.fromiter(self.labelled(implicants), object, len(implicants))
        allowing = _implicants_allowing(schema, implicants)
        results = {}
        for case, indices in zip(cases, value_indices, strict=True):
            allowing_all = np.bitwise_and.reduce(allowing[indices])
            agrees = np.unpackbits(allowing_all, count=len(answers)).view(bool)
            if agrees.sum() <= self.most:
                results[case] = self.result_of(case, answers[agrees].tolist(), complete=True)
        return results

    def _implicants_of_any(self, value_indices: Array, value: int) -> list[list[Setting]] | None:
        """Find every prime implicant of any of some instances, each a row of indices into `schema.values`.

        Return None if the backend needs a propagator, or if the search does not finish.
        """
        flat = self.explanandum.flat
        facts = flat.facts
        source = flat.backend.forces([value])
        if source.on_demand is not None:
            return None
        text = facts.variables + facts.binary("current", [(flat.target, value)])
        text += facts.unary(":- keep", self._excluded)
        text += flat.library.rules("prime_implicants", "support/some_instance")
        text += "#show _kept/2.\n"
        atoms = [f"current({facts.terms.pair(o, code)})" for o, code in flat.schema.values.T.tolist()]
        instances = OneOf(atoms, value_indices.tolist())
        limit = min(self.most * len(value_indices), TUNING.most_shared_implicants)
        found = minimal_answers(source.plus(text), self.read, limit, given=instances)
        return self.ordered(found.answers) if found.complete else None


def _implicants_allowing(schema: Schema, implicants: list[list[Setting]]) -> Array:
    """For each value of each observation, pack a bit for each implicant that says whether it allows it."""
    free = -1
    required = np.full((schema.width, len(implicants)), free)
    for at, implicant in enumerate(implicants):
        for o, code in implicant:
            required[o, at] = code
    observations, codes = schema.values
    by_value = required[observations]
    return np.packbits((by_value == free) | (by_value == codes[:, None]), axis=1)


@dataclass(frozen=True, repr=False)
class Attribution(Explanation):
    """Which observations are in every prime implicant, which in some, and in what share of them.

    `necessary` is always exact. `relevant` and `share` are of the `count` implicants that were found.
    Unless it is `complete` there are more, and those found are no fair sample of them.
    """

    target: Label
    value: Label
    necessary: tuple[Label, ...]
    relevant: tuple[Label, ...]
    share: Mapping[Label, float]
    count: int
    complete: bool

    def _lines(self, style: Style) -> Iterator[str]:
        decision = self._decision
        implicants = counted(self.count, "prime implicant")
        if self.complete:
            yield f"Each observation's share of the {implicants} of {decision}"
            ranked = sorted(self.relevant, key=lambda name: -self.share[name])
        else:
            yield f"Incomplete: {decision} may have more than the {implicants} found."
            yield "Those are no fair sample, so no share is printed, and more may be relevant than these:"
            ranked = sorted(self.relevant, key=lambda name: name not in self.necessary)
        for name in ranked[: style.most]:
            share = f"{self.share[name]:.1%}" if self.complete else "relevant"
            yield f"  {shown(name)}: {'necessary' if name in self.necessary else share}"
        yield from style.rest(len(ranked))


class AttributionQuestion(Question[Attribution]):
    """Answers `Explainer.attribution`, which describes its options."""

    kind = "attribution"

    def prepare(self) -> None:
        self._implicants = ImplicantQuestion(self.explanandum, limit=self.limit, timeout=self.timeout)

    def answer(self, case: Case) -> Attribution:
        return self._result(case, self._implicants.answer(case))

    def answer_together(self, cases: Sequence[Case]) -> dict[Case, Attribution]:
        shared = self._implicants.answer_together(cases)
        return {case: self._result(case, implicants) for case, implicants in shared.items()}

    def _result(self, case: Case, implicants: PrimeImplicants) -> Attribution:
        names = self.explanandum.schema.names[: self.explanandum.schema.width]
        with untimed():
            necessary = tuple(names[o] for o in sorted(self._necessary(case)))
        counts = Counter(itertools.chain.from_iterable(implicants))
        total = max(len(implicants), 1)
        share = Frozen({name: 1.0 if name in necessary else counts[name] / total for name in names})
        relevant = tuple(name for name in names if share[name])
        decision = self.explanandum.decision(case)
        return Attribution(*decision, necessary, relevant, share, len(implicants), implicants.complete)

    def _necessary(self, case: Case) -> set[int]:
        """Find the observations that are in every prime implicant, without enumerating the implicants."""
        explanandum = self.explanandum
        terms = explanandum.facts.terms
        source = assembled(explanandum, "necessary", case).plus("#show necessary/1.\n")
        selection = explanandum.library.encoding("necessary").selection
        found = selection.answers(source, lambda atom: terms.variable(*atom.arguments), math.inf)
        return {o for answer in found.answers for o in answer}
