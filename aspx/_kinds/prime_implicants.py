"""Prime implicants, which are enough for the decision, and each observation's share of them."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aspx._arrays import Setting
from aspx._asp.propagator import OnDemand
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, OneOf, Selection, Source, minimal_answers
from aspx._backends.base import CostProblem
from aspx._boxes import Box
from aspx._clock import GRACE_SECONDS, OutOfTime, seconds_left, untimed, within
from aspx._kinds.explanandum import Case
from aspx._kinds.question import FEWEST, LIMIT, EncodedQuestion, Question, in_order, unit_prices
from aspx._kinds.widening import widened
from aspx._model.labels import Label
from aspx._results.base import Enumeration, Explanation, Frozen

# Past these, instances have few implicants in common and the joint search slows, so each is solved alone.
MAX_SHARED = 5_000
MAX_SHARED_WIDTH = 20

_MERGED_VALUES = "domain(O,(own;other)) :- observation(O).\n#show keep/1.\n"


@dataclass(frozen=True, repr=False)
class PrimeImplicants(Enumeration, Explanation):
    """Each answer maps the kept observations to their values. None holds an `excluded` observation.

    If they are `widened`, each has a tuple of values.
    """

    target: Label
    value: Label
    smallest: bool
    excluded: tuple[Label, ...]
    widened: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "widened" or value}


@dataclass(kw_only=True)
class ImplicantQuestion(EncodedQuestion[PrimeImplicants]):
    """The minimal sets of the instance's observations that force the decision, and avoid `exclude`.

    `widen` grows each one's values until no more can be added. A number grows as one unbroken range.

    >>> list(why.prime_implicants(x))
    [{'first_time': '-', 'gpa': '-'}, {'exam': '-', 'gpa': '-'}]
    """

    smallest: bool = False
    exclude: Iterable[Label] = ()
    widen: bool = False

    encoding = "prime_implicants"
    same_for_all = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._excluded = self.explanandum.observations(self.exclude)

    def search(self, case: Case) -> Found[Setting]:
        if not self.widen:
            return super().search(case)
        with within(seconds_left() / 2):
            found, grown = super().search(case), []
        with contextlib.suppress(OutOfTime):
            for answer in found.answers:
                grown.append(widened(self.explanandum, case, [o for o, _ in answer]))
        so_far = None if grown else next(iter(found.answers), found.so_far)
        return Found(grown, found.complete and len(grown) == len(found.answers), so_far=so_far)

    def source(self, case: Case) -> Source:
        text = self.explanandum.facts.unary(":- keep", self._excluded)
        text += "#show. #show (O,V) : keep(O), current(O,V).\n"
        if self.smallest:
            text += f"_member(O,V) :- keep(O), current(O,V).\n{FEWEST}"
        return self.explanandum.source(case, self.encoding, [case.value]).plus(text)

    def solve(self, case: Case, source: Source) -> Found[Setting]:
        """As an accelerator, a program that is grounded on demand knows only two values of an observation.

        The encoding keeps the instance's own value or allows them all, so one can stand for all the others.
        """
        if source.on_demand is None or self.smallest or not self.unedited():
            return super().solve(case, source)
        flat, demand = self.explanandum.flat, replace(source.on_demand, merged=True)
        facts, names = flat.facts, flat.facts.terms.names
        text = (
            flat.backend.on_demand().text + facts.roles + _MERGED_VALUES + flat.library.rules(self.encoding)
        )
        text += facts.binary("domain", ((flat.target, code) for code in range(flat.schema.sizes[-1])))
        text += facts.binary("current", [(flat.target, case.value)]) + facts.unary(":- keep", self._excluded)
        merged = Source(
            text,
            on_demand=demand,
            current=[f"{names[o]},own" for o in flat.schema.observations],
            shared=True,
            unlikely=[f"_kept({names[o]},own)" for o in self._freed_first(case, demand)],
        )
        found = self.selection().answers(
            merged, lambda atom: facts.terms.variable(*atom.arguments), self.most
        )
        return Found([[(o, case.point[o]) for o in kept] for kept in found.answers], found.complete)

    def _freed_first(self, case: Case, demand: OnDemand) -> list[int]:
        """An accelerator. The solver would free observations in any order, and so meet the hardest proofs."""
        counterexamples = demand.searches((len(case.point), case.value))[0]
        if not counterexamples.costly:
            return []
        box = counterexamples.grown(case.point, self._excluded)
        return [o for o, values in enumerate(demand.space.fields) if box & values == values]

    def candidates(self, case: Case, counterexamples: SearchCache) -> Iterator[Box]:
        with within(-0.5 * GRACE_SECONDS):  # with its grace, that leaves the solver half the overtime
            grown = counterexamples.grown(case.point, self._excluded)
        yield grown

    def selection(self) -> Selection:
        return Selection(optimal=True) if self.smallest else super().selection()

    def cost_problem(self, case: Case) -> CostProblem:
        kept = self.marks(case.point, excepting=self._excluded)
        return CostProblem([(case.value, self.rivals(case.value))], unit_prices(kept), np.ones_like(kept))

    def result(self, case: Case, found: Found[Setting]) -> PrimeImplicants:
        if not self.widen:
            return self._result(case, self.labelled(found.answers), found.complete)
        schema, answers = self.explanandum.schema, []
        for answer in found.answers:
            groups = itertools.groupby(answer, key=lambda setting: setting[0])
            answers.append(
                Frozen((schema.names[o], tuple(schema.label(*x) for x in each)) for o, each in groups)
            )
        return self._result(case, answers, found.complete)

    def _result(self, case: Case, answers: Iterable[Frozen], complete: bool) -> PrimeImplicants:
        excluded = tuple(self.explanandum.schema.names[o] for o in self._excluded)
        decision = self.explanandum.decision(case)
        return PrimeImplicants(
            tuple(answers), complete, *decision, bool(self.smallest), excluded, bool(self.widen)
        )

    def answer_together(self, cases: Sequence[Case]) -> dict[Case, PrimeImplicants]:
        """An accelerator. clingo finds any case's implicants once, and each has those it agrees with."""
        flat, value = self.explanandum.flat, cases[0].value
        facts, (observations, codes) = flat.facts, flat.schema.values
        narrow = 0 < flat.schema.width <= MAX_SHARED_WIDTH
        if self.smallest or self.widen or not narrow or not self.unedited("support/some_instance"):
            return {}
        if (source := flat.backend.forces([value])).on_demand is not None:
            return {}
        points = np.array([case.point for case in cases]) + flat.schema.starts  # places among all values
        atoms = [f"current({facts.terms.pair(o, u)})" for o, u in flat.schema.values.T.tolist()]
        text = (
            facts.variables
            + facts.binary("current", [(flat.target, value)])
            + facts.unary(":- keep", self._excluded)
        )
        source = source.plus(
            f"{text}{flat.library.rules('prime_implicants', 'support/some_instance')}#show _kept/2.\n"
        )
        limit = min(self.most * len(points), MAX_SHARED)
        found = minimal_answers(source, self.read, limit, given=OneOf(atoms, points.tolist()))
        if not found.complete:
            return {}
        implicants = in_order(found.answers)
        answers = np.fromiter(self.labelled(implicants), object, len(implicants))
        # For each value of each observation, a bit for each implicant: whether it allows that value.
        wanted = np.full((flat.schema.width, len(implicants)), -1)
        for at, implicant in enumerate(implicants):
            for o, code in implicant:
                wanted[o, at] = code
        content = np.packbits((wanted[observations] == -1) | (wanted[observations] == codes[:, None]), axis=1)
        results = {}
        for case, point in zip(cases, points, strict=True):
            agrees = np.unpackbits(np.bitwise_and.reduce(content[point]), count=len(answers)).view(bool)
            if agrees.sum() <= self.most:
                results[case] = self._result(case, answers[agrees].tolist(), True)
        return results


@dataclass(frozen=True, repr=False)
class Attribution(Explanation):
    """`necessary` is always exact. `relevant` and `share` are of the `count` implicants that were found.

    Unless it is `complete` there are more, and those found are no fair sample of them.
    """

    target: Label
    value: Label
    necessary: tuple[Label, ...]
    relevant: tuple[Label, ...]
    share: Mapping[Label, float]
    count: int
    complete: bool


@dataclass(kw_only=True)
class AttributionQuestion(Question[Attribution]):
    """Which observations are in every prime implicant, which in some, and in what share of them.

    >>> why.attribution(x).share
    {'work': 0.0, 'first_time': 0.5, 'exam': 0.5, 'gpa': 1.0}
    """

    limit: int | None = LIMIT

    def __post_init__(self) -> None:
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
        share = Frozen(
            {name: 1.0 if name in necessary else counts[name] / max(len(implicants), 1) for name in names}
        )
        relevant = tuple(name for name in names if share[name])
        decision = self.explanandum.decision(case)
        return Attribution(*decision, necessary, relevant, share, len(implicants), implicants.complete)

    def _necessary(self, case: Case) -> set[int]:
        explanandum, terms = self.explanandum, self.explanandum.facts.terms
        source = explanandum.source(case, "necessary", [case.value]).plus("#show necessary/1.\n")
        selection = explanandum.library.selection("necessary")
        found = selection.answers(source, lambda atom: terms.variable(*atom.arguments), math.inf)
        return {o for answer in found.answers for o in answer}
