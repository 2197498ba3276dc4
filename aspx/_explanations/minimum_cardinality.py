"""Minimum-cardinality explanations: the fewest observations that side with the decision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aspx._arrays import Setting
from aspx._asp.solver import Found, Source
from aspx._classifiers.backend import CostProblem
from aspx._errors import AspxError, listing
from aspx._explanations.encoded import EncodedQuestion, unit_prices
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.results import Answer, Enumeration, Explanation
from aspx._variables.labels import Label
from aspx._wording import counted, settings, shown


def positive_facts(explanandum: Explanandum) -> str:
    """Write positive/2, for each variable that has a "+" value."""
    schema = explanandum.schema
    settings = []
    for variable, name in enumerate(schema.names):
        code = explanandum.settings.positives.get(name)
        if code is not None and 0 <= code < schema.sizes[variable]:
            settings.append((variable, code))
    return explanandum.facts.binary("positive", settings)


def non_binary(explanandum: Explanandum) -> list[Label]:
    """Name those of the observations and the target that have more than two values."""
    schema = explanandum.schema
    return [schema.names[x] for x in (*schema.observations, explanandum.target) if schema.sizes[x] > 2]


@dataclass(frozen=True, repr=False)
class MinimumCardinality(Enumeration, Explanation):
    """The evaluations with the same decision and the fewest observations that side with it.

    Each answer maps every observation to a value. `counted` has the values that side with the decision.
    """

    target: Label
    value: Label
    scope: str
    counted: Mapping[Label, Label]

    _so_far_known = "is enough for the decision"

    def _summary(self) -> Iterator[str]:
        explanations = counted(len(self), "minimum-cardinality explanation")
        yield f"{explanations} of {self._decision}, in the scope of the {self.scope}"
        values = set(map(shown, self.counted.values()))
        siding = f"every observation = {values.pop()}" if len(values) == 1 else settings(self.counted)
        yield f"Counted as siding with it: {siding}"

    def _describe(self, answer: Answer, index: int | None) -> str:
        """Write those of an answer's values that count as siding with the decision."""
        siding = {name: value for name, value in answer.items() if (name, value) in self.counted.items()}
        return settings(siding) or "(no observation needs to side with it)"


class CardinalityQuestion(EncodedQuestion[MinimumCardinality]):
    """Answers `Explainer.minimum_cardinality`, which describes its options."""

    kind = "minimum_cardinality"
    encoding = "minimum_cardinality"

    def prepare(self) -> None:
        super().prepare()
        if wide := non_binary(self.explanandum):
            raise AspxError(
                f"minimum cardinality needs binary variables, and these have more than two values: "
                f"{listing(wide, 8)}; ask for the smallest prime implicants instead"
            )

    def _sides(self, case: Case) -> list[int]:
        """List each observation's code that sides with the decision: its "+" if that is "+", else its "-"."""
        schema = self.explanandum.schema
        positives = self.explanandum.settings.positives
        plus_codes = [positives[name] for name in schema.names[: schema.width]]
        if case.value == positives[self.explanandum.name]:
            return plus_codes
        return [1 - code for code in plus_codes]

    def source(self, case: Case) -> Source:
        text = positive_facts(self.explanandum)
        text += f"#const scope = {self.options.scope}. [override]\n#show setting/2.\n"
        text += "_member(O,V) :- setting(O,V), _sides(O,V).\n"
        return super().source(case).plus(text)

    def cost_problem(self, case: Case) -> CostProblem:
        sides = self._sides(case)
        sizes = self.explanandum.schema.sizes
        barred = []
        if self.options.scope == "instance":
            barred = [o for o, side in enumerate(sides) if case.point[o] != side]
        against = [min(1 - side, sizes[o] - 1) for o, side in enumerate(sides)]
        prices = unit_prices(self.marks(sides, excepting=barred))
        return CostProblem([(case.value, self.rivals(case.value))], prices, self.marks(against))

    def result(self, case: Case, found: Found[Setting]) -> MinimumCardinality:
        sides = self._sides(case)
        sizes = self.explanandum.schema.sizes
        answers = sorted(found.answers, key=lambda answer: [o for o, code in answer if code == sides[o]])
        (siding,) = self.labelled([[(o, side) for o, side in enumerate(sides) if side < sizes[o]]])
        decision = self.explanandum.decision(case)
        return MinimumCardinality(
            self.labelled(answers), found.complete, *decision, self.options.scope, siding
        )
