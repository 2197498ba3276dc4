"""The Explainer: checks each request, and hands it to the module that runs that definition."""

import contextlib
import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from aspx._asp.facts import Facts
from aspx._asp.program import Program
from aspx._asp.solver import Budget
from aspx._errors import AspxError, a_kind, check_choice, check_count, listing
from aspx._explain.batch import explain_rows
from aspx._explain.contrastive import check_where, contrastive
from aspx._explain.counterfactual import Counterfactuals
from aspx._explain.export import export
from aspx._explain.minimum_cardinality import check_binary, minimum_cardinality, positive_codes
from aspx._explain.prime_implicants import prime_implicants, shared_prime_implicants
from aspx._explain.query import COUNTERFACTUAL, query
from aspx._explain.walk import walk
from aspx._model.arrays import Codes
from aspx._model.classifier import Classifier
from aspx._model.labels import Label, several
from aspx._model.schema import Instance
from aspx._results.counterfactual import Counterfactual
from aspx._results.enumerations import Contrastive, Enumeration, MinimumCardinality, PrimeImplicants
from aspx._results.walk import Walk

ProgramText: TypeAlias = str | PathLike[str] | Sequence[str | PathLike[str]]

KINDS = ("counterfactual", "prime_implicants", "minimum_cardinality", "contrastive", "walk")
# How long a counterfactual may search exhaustively before it gives up, unless a timeout says otherwise.
PIVOT_SECONDS = 60.0


class Explainer:
    """Explains one classification of a classifier: `target`, or else the classifier's own.

    `positive` maps binary variables to their "+" values, for `minimum_cardinality`. In every method,
    `limit` caps the number of answers and `timeout` the seconds of search; None lifts either.

    >>> import aspx
    >>> why = aspx.Explainer(aspx.examples.admissions())
    >>> x = {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
    >>> why.counterfactual(x).value
    '-'
    """

    def __init__(
        self, clf: Classifier, target: Label | None = None, *, positive: Mapping[Label, Label] | None = None
    ) -> None:
        if not isinstance(clf, Classifier):
            raise AspxError(
                f"expected an aspx Classifier, not {a_kind(clf)}; make one with aspx.fit, "
                "aspx.from_network, aspx.from_sklearn, aspx.from_table or aspx.from_function"
            )
        variable = clf._target if target is None else clf._schema.find(target, "classification")
        if variable is None:
            raise AspxError(f"name the target to explain, one of {listing(clf.classifications)}")
        self._facts, self._schema = Facts(clf, variable), clf._schema
        self._positives = positive_codes(self._schema, variable, positive)

    @property
    def classifier(self) -> Classifier:
        return self._facts.classifier

    @property
    def target(self) -> Label:
        return self._schema.names[self._facts.target]

    def __repr__(self) -> str:
        return f"<Explainer of {self.target!r}>"

    def counterfactual(self, x: Instance, *, timeout: float | None = PIVOT_SECONDS) -> Counterfactual:
        """The critical and potential influences that lead to the target.

        It is exact or it raises, which a wide naive Bayes classifier can make it do after `timeout` seconds.

        >>> [influence.source for influence in why.counterfactual(x).potential]
        ['first_time', 'exam']
        """
        Budget.starting_now(None, timeout)
        return self._counterfactual(self.classifier._evaluation(x), timeout)

    def prime_implicants(
        self,
        x: Instance,
        *,
        smallest: bool = False,
        exclude: Iterable[Label] = (),
        limit: int | None = 10_000,
        timeout: float | None = None,
    ) -> PrimeImplicants:
        """The minimal sets of the instance's observations that force the decision, and avoid `exclude`.

        >>> list(why.prime_implicants(x))
        [{'first_time': '-', 'gpa': '-'}, {'exam': '-', 'gpa': '-'}]
        """
        budget, excluded = Budget.starting_now(limit, timeout), self._schema.find_observations(exclude)
        evaluation = self.classifier._evaluation(x)
        return prime_implicants(self._facts, evaluation, budget, smallest=bool(smallest), excluded=excluded)

    def minimum_cardinality(
        self,
        x: Instance,
        *,
        scope: str = "instance",
        limit: int | None = 10_000,
        timeout: float | None = None,
    ) -> MinimumCardinality:
        """The evaluations with the same decision and the fewest observations that side with it.

        With `scope="instance"`, only observations that side with it now may. With "class", any may.

        >>> why.minimum_cardinality(x)[0]
        {'work': '+', 'first_time': '-', 'exam': '+', 'gpa': '-'}
        """
        budget = Budget.starting_now(limit, timeout)
        return minimum_cardinality(
            self._facts, self.classifier._evaluation(x), budget, self._positives, scope
        )

    def contrastive(
        self,
        x: Instance,
        *,
        to: Label | None = None,
        frozen: Iterable[Label] = (),
        where: ProgramText | None = None,
        smallest: bool = False,
        limit: int | None = 10_000,
        timeout: float | None = None,
    ) -> Contrastive:
        """The minimal sets of observations whose change flips the decision, each with new values that do it.

        `to` names the wanted value, `frozen` observations stay, and `where` has ASP constraints on change/2.

        >>> list(why.contrastive(x, where=':- change("gpa",_).'))
        [{'first_time': '+', 'exam': '+'}]
        """
        budget, evaluation = Budget.starting_now(limit, timeout), self.classifier._evaluation(x)
        program = None if where is None else Program(where, self._facts, "<where>")
        if program is not None:
            check_where(program)
        with contextlib.nullcontext() if program is None else program.running():
            return contrastive(
                self._facts,
                evaluation,
                budget,
                to=None if to is None else self._schema.code(self._facts.target, to),
                frozen=self._schema.find_observations(frozen),
                where=program,
                smallest=bool(smallest),
            )

    def walk(
        self, x: Instance, *, guided: bool = True, seed: int | None = None, max_steps: int = 1000
    ) -> Walk:
        """Change one observation at a time until the decision flips.

        Each step takes a critical observation if there is one. Else a guided walk takes a potential one,
        and the baseline any at random.

        >>> [(step.observation, step.new) for step in why.walk(x, seed=0).steps]
        [('gpa', '+')]
        """
        check_count("max_steps", max_steps, least=0)
        if seed is not None:
            check_count("seed", seed, least=0)
        return self._walk(
            self.classifier._evaluation(x), guided, None if seed is None else int(seed), max_steps
        )

    def explain_all(
        self,
        frame: pd.DataFrame,
        kinds: str | Iterable[str] = ("counterfactual",),
        *,
        limit: int | None = 10_000,
        timeout: float | None = None,
        n_jobs: int = 1,
        errors: str = "raise",
    ) -> pd.DataFrame:
        """A frame with the same index: "prediction", and a column of results for each kind.

        The kinds are the names of the methods above; `limit` and `timeout` apply to each result, and walks
        have the seed 0. With `errors="report"`, a bad row gets its message in a column "error".

        >>> rows = why.classifier.table().head(3)
        >>> why.explain_all(rows, ["prime_implicants"])["prime_implicants"].map(len).tolist()
        [5, 2, 3]
        """
        asked = list(dict.fromkeys(several(kinds)))
        for kind in asked:
            check_choice("kind", kind, KINDS)
        check_choice("value for errors", errors, ("raise", "report"))
        if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
            raise AspxError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}")
        if "minimum_cardinality" in asked:
            check_binary(self._schema, self._facts.target)
        Budget.starting_now(limit, timeout)
        self._facts.representation()  # builds or refuses the table once, and not for each row or worker
        solve = functools.partial(self._explain_chunk, asked, limit, timeout)
        return explain_rows(self._facts, solve, frame, asked, n_jobs, errors == "report")

    def query(
        self,
        program: ProgramText,
        x: Instance | None = None,
        *,
        minimal: str | None = None,
        limit: int | None = 10_000,
        timeout: float | None = None,
    ) -> Enumeration:
        """Run an ASP program (text, a Path, or a list of them) on the instance or the whole classifier.

        Each answer maps the shown predicates to their argument tuples. `minimal` names a predicate whose
        subset-minimal sets are wanted, and a program with #minimize gives only its optimal answers.

        >>> list(why.query("decisive(A) :- critical(A,_).", x))
        [{'decisive': [('gpa',)]}]
        """
        budget, parsed = Budget.starting_now(limit, timeout), Program(program, self._facts)
        evaluation = None if x is None else self.classifier._evaluation(x)
        explanation = None
        if evaluation is not None and parsed.needs(*COUNTERFACTUAL):
            explanation = self._counterfactual(evaluation, PIVOT_SECONDS if timeout is None else timeout)
        return query(self._facts, parsed, evaluation, explanation, minimal, budget)

    def facts(self, x: Instance | None = None) -> str:
        """The classifier, and the instance if one is given, as facts for stock clingo.

        >>> 'current("gpa","-").' in why.facts(x)
        True
        """
        evaluation = None if x is None else self.classifier._evaluation(x)
        return export(
            self._facts,
            evaluation,
            self._positives,
            lambda e: self._counterfactuals.excerpt(e, PIVOT_SECONDS),
        )

    @functools.cached_property
    def _counterfactuals(self) -> Counterfactuals:
        return Counterfactuals(self._facts)

    def _counterfactual(self, evaluation: Codes, timeout: float | None = PIVOT_SECONDS) -> Counterfactual:
        return self._counterfactuals.explain(evaluation, timeout)

    def _walk(self, evaluation: Codes, guided: bool, seed: int | None, max_steps: int) -> Walk:
        explain = functools.cache(self._counterfactual)
        return walk(self._facts, explain, evaluation, guided=bool(guided), seed=seed, max_steps=max_steps)

    def _explain_chunk(
        self, kinds: Sequence[str], limit: int | None, timeout: float | None, evaluations: Sequence[Codes]
    ) -> Iterator[list[Any]]:
        """Each evaluation's results, with an error in the place of any that could not be settled."""
        facts, budget = self._facts, functools.partial(Budget.starting_now, limit, timeout)
        sharing = "prime_implicants" in kinds and len(evaluations) > 1
        shared = shared_prime_implicants(facts, evaluations, budget()) if sharing else {}
        methods: dict[str, Callable[[Codes], Any]] = {
            "counterfactual": lambda e: self._counterfactual(
                e, PIVOT_SECONDS if timeout is None else timeout
            ),
            "prime_implicants": lambda e: shared[e] if e in shared else prime_implicants(facts, e, budget()),
            "minimum_cardinality": lambda e: minimum_cardinality(facts, e, budget(), self._positives),
            "contrastive": lambda e: contrastive(facts, e, budget()),
            "walk": lambda e: self._walk(e, True, 0, 1000),
        }
        for evaluation in evaluations:
            yield [_attempt(methods[kind], evaluation) for kind in kinds]


def _attempt(method: Callable[[Codes], Any], evaluation: Codes) -> Any:
    try:
        return method(evaluation)
    except AspxError as error:
        return error
