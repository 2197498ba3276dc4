"""The Explainer, whose class is the one list of the kinds of explanation."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, cast, get_args

from aspx._asp.definition import Definition, ProgramText
from aspx._asp.library import Library
from aspx._backends import NAMED
from aspx._clock import hurried, now
from aspx._errors import AspxError, Interrupted, a_type, check_choice, listing
from aspx._explain.batch import Request, Setup, explain_rows, public
from aspx._explain.export import export
from aspx._explain.progress import attended
from aspx._kinds.account import AccountQuestion
from aspx._kinds.contrastive import ContrastiveQuestion
from aspx._kinds.counterfactual import CounterfactualQuestion
from aspx._kinds.explanandum import Case, Explanandum, Settings
from aspx._kinds.fit_of_findings import ClashQuestion, SurpriseQuestion
from aspx._kinds.minimum_cardinality import CardinalityQuestion, positive_codes
from aspx._kinds.pending import DefeaterQuestion, NextTestsQuestion, SameDecisionQuestion
from aspx._kinds.prime_implicants import AttributionQuestion, ImplicantQuestion
from aspx._kinds.probable_reasons import ProbableReasonQuestion
from aspx._kinds.pros_and_cons import ProsAndConsQuestion
from aspx._kinds.query import Answers, DefinitionQuestion
from aspx._kinds.question import LIMIT, Question, R, checked_limit
from aspx._kinds.recourse import RecourseQuestion
from aspx._kinds.sensitivity import SensitivityQuestion
from aspx._kinds.walk import WalkQuestion
from aspx._lazy import pd
from aspx._model.classifier import Classifier, model_of
from aspx._model.instances import Numbers, prepared
from aspx._model.labels import Label, several
from aspx._model.schema import Instance
from aspx._read.files import FilePath
from aspx._results.base import with_numbers

P = ParamSpec("P")

# Each kind, by the name of its method. `explain_all` and the command line read this.
KINDS: dict[str, type[Question[Any]]] = {}


def _method(
    name: str, question: Callable[Concatenate[Explanandum, P], Question[R]]
) -> Callable[Concatenate[Explainer, Instance, P], R]:
    """List a kind, and make its method. That takes an instance, and has the kind's options and docstring."""
    kind = KINDS[name] = cast(Any, question)

    def method(self: Explainer, x: Instance, **options: Any) -> Any:
        return _published(lambda: ask(self, Request(kind, options), x), kind.public)

    *first, _ = inspect.signature(method).parameters.values()
    _, *options = inspect.signature(kind).parameters.values()
    options.sort(key=lambda option: (option.name == "timeout", option.name == "limit"))
    (result,) = get_args(kind.__orig_bases__[0])
    vars(method)["__signature__"] = inspect.Signature([*first, *options], return_annotation=result)
    method.__name__, method.__qualname__, method.__doc__ = name, f"Explainer.{name}", kind.__doc__
    return cast(Any, method)  # type: ignore[no-any-return]


def _published(work: Callable[[], Any], publish: Callable[[Any], R]) -> R:
    """The result as a method gives it, also if it is partial."""
    try:
        return publish(work())
    except Interrupted as stop:
        stop.partial = None if stop.partial is None else publish(stop.partial)
        raise


class Explainer:
    """Explains one classification of a classifier: `target`, or else the classifier's own.

    `positive` maps binary variables to their "+" values, for `minimum_cardinality`. `encodings` names a
    folder of edited copies of the encodings, which then run in the place of the shipped ones. In every
    method, `limit` caps the number of answers and `timeout` the seconds; None lifts either. Ctrl-C
    raises `Interrupted`, with what was found.

    >>> import aspx
    >>> why = aspx.Explainer(aspx.examples.admissions())
    >>> x = {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
    >>> why.counterfactual(x).value
    '-'
    """

    def __init__(
        self,
        clf: Classifier,
        target: Label | None = None,
        *,
        positive: Mapping[Label, Label] | None = None,
        encodings: FilePath | None = None,
    ) -> None:
        model = model_of(clf)
        variable = model.target if target is None else model.schema.find(target, "classification")
        if variable is None:
            raise AspxError(f"name the target to explain, one of {listing(clf.classifications)}")
        settings = Settings(
            Library.of(encodings), NAMED.get(), positive_codes(model.schema, variable, positive)
        )
        self._classifier, self._setup = clf, Setup(model, variable, settings)

    @property
    def classifier(self) -> Classifier:
        return self._classifier

    @property
    def target(self) -> Label:
        return self._setup.explanandum.name

    def __repr__(self) -> str:
        return f"<Explainer of {self.target!r}>"

    counterfactual = _method("counterfactual", CounterfactualQuestion)
    prime_implicants = _method("prime_implicants", ImplicantQuestion)
    minimum_cardinality = _method("minimum_cardinality", CardinalityQuestion)
    contrastive = _method("contrastive", ContrastiveQuestion)
    walk = _method("walk", WalkQuestion)
    pros_and_cons = _method("pros_and_cons", ProsAndConsQuestion)
    same_decision = _method("same_decision", SameDecisionQuestion)
    next_tests = _method("next_tests", NextTestsQuestion)
    defeaters = _method("defeaters", DefeaterQuestion)
    recourse = _method("recourse", RecourseQuestion)
    attribution = _method("attribution", AttributionQuestion)
    probable_reasons = _method("probable_reasons", ProbableReasonQuestion)
    surprise = _method("surprise", SurpriseQuestion)
    clashes = _method("clashes", ClashQuestion)
    sensitivity = _method("sensitivity", SensitivityQuestion)
    account = _method("account", AccountQuestion)

    def explain_all(
        self,
        frame: pd.DataFrame,
        kinds: str | Definition | Iterable[str | Definition] | Mapping[Any, Mapping[str, Any]] = (
            "counterfactual",
        ),
        *,
        limit: int | None = LIMIT,
        timeout: float | None = None,
        n_jobs: int | None = None,
        errors: str = "raise",
    ) -> pd.DataFrame:
        """A frame with the same index: "prediction", and a column of results for each kind.

        The kinds are the names of the methods above, or definitions, alone or mapped to their options. Unless
        those say otherwise, `limit` and `timeout` apply to each result, and walks have the seed 0. With
        `errors="report"`, a bad row gets its message in a column "error". `n_jobs` is joblib's.

        >>> rows = why.classifier.table().head(3)
        >>> why.explain_all(rows, {"contrastive": {"frozen": ["gpa"]}})["contrastive"].map(len).tolist()
        [1, 2, 1]
        """
        check_choice("value for errors", errors, ("raise", "report"))
        requests = make_requests(kinds, limit, timeout, batch=True)
        return _published(
            lambda: ask_rows(self, frame, requests, n_jobs, errors == "report"),
            lambda results: public(results, requests),
        )

    def query(
        self,
        program: ProgramText | Definition | Sequence[ProgramText | Definition],
        x: Instance | None = None,
        *,
        constants: Mapping[str, Any] | None = None,
        within: int | None = None,
        pending: Iterable[Label] | None = None,
        among: pd.DataFrame | None = None,
        minimal: str | None = None,
        maximal: str | None = None,
        consequences: str | None = None,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> Answers:
        """Run a `Definition`, or a program with its options, on the instance or the whole classifier.

        Each answer maps the shown predicates to their argument tuples, and #minimize gives only the optimal
        answers. `constants` are as clingo's -c, and may be labels. `within` is as in `counterfactual`, and
        cuts down holds/3 too. The `pending` variables are observations, whose current value is `unobserved`.
        `among` has the rows of which likely/4 speaks.

        >>> list(why.query("decisive(A) :- critical(A,_).", x))
        [{'decisive': [('gpa',)]}]
        """
        definition = Definition(program, minimal=minimal, maximal=maximal, consequences=consequences)
        options: dict[str, Any] = {"definition": definition, "limit": limit, "timeout": timeout}
        options |= {"constants": constants, "within": within, "pending": pending, "among": among}
        return cast(Answers, ask(self, Request(DefinitionQuestion, options), x))

    def facts(self, x: Instance | None = None, *, within: int | None = None) -> str:
        """The classifier, and the instance if one is given, as facts for stock clingo.

        With `within`, they are those of the classifier that has only the evaluations within that many
        changes.

        >>> 'current("gpa","-").' in why.facts(x)
        True
        """
        return export(*locate(self, x), within)


def locate(why: Explainer, x: Instance | None) -> tuple[Explanandum, Case | None]:
    """The way from the public face to what is behind it."""
    if x is None:
        return why._setup.explanandum, None
    model, x = prepared(why._setup.model, x)
    return why._setup.of(model).explanandum.locate(x)


def make_requests(kinds: Any, limit: int | None, timeout: float | None, *, batch: bool) -> dict[str, Request]:
    """By its name, each kind or definition with its options, and any `limit` and `timeout` that it takes."""
    checked_limit(limit, timeout)
    shared: dict[str, Any] = {"limit": limit} | ({} if timeout is None else {"timeout": timeout})
    requests: dict[str, Request] = {}
    for kind in several(kinds):
        given = kinds[kind] if isinstance(kinds, Mapping) else None
        fixed: dict[str, Any] = {}
        if isinstance(kind, Definition | os.PathLike):
            fixed["definition"] = kind if isinstance(kind, Definition) else Definition(kind)
        else:
            check_choice("kind", kind, KINDS)
        name = fixed["definition"].name if fixed else kind
        question = DefinitionQuestion if fixed else KINDS[kind]
        if not isinstance(given, Mapping | None):
            raise AspxError(f"the options of {name!r} must be a mapping, such as {{}}, not {a_type(given)}")
        for option in given or ():
            check_choice(f"option of {name}", option, [o for o in question.options() if o not in fixed])
        options = {option: value for option, value in shared.items() if option in question.options()}
        options |= {**(question.in_batches if batch else {}), **(given or {}), **fixed}
        request = Request(
            question, {key: list(v) if isinstance(v, Iterator) else v for key, v in options.items()}
        )
        if name in ("prediction", "error") or requests.setdefault(name, request).options.get(
            "definition"
        ) != fixed.get("definition"):
            raise AspxError(f"two columns would be named {name!r}; give the Definition another name")
    return requests


def ask(why: Explainer, request: Request, x: Instance | None) -> Any:
    """Only a definition can do without an instance."""
    start = now()

    def answer() -> Any:
        if x is None and request.question is DefinitionQuestion:
            return request.about(why._setup.explanandum).ask(cast(Case, None), now() - start)
        partial = request.question.partial or request.options.get("pending") is not None
        timeout = request.options.get("timeout")
        with hurried(timeout if isinstance(timeout, int | float) else None):
            model, instance = prepared(why._setup.model, x)
            explanandum, case = why._setup.of(model).explanandum.locate(
                instance, partial, request.question.impossible
            )
        numbers = Numbers.of(model.schema, instance)
        case = case.knowing(numbers) if request.reads_numbers else case
        return with_numbers(request.about(explanandum).ask(case, now() - start), numbers)

    return attended(answer, "limit" in request.question.options())


def ask_rows(
    why: Explainer, frame: pd.DataFrame, requests: Mapping[str, Request], n_jobs: int | None, report: bool
) -> pd.DataFrame:
    return explain_rows(why._setup, frame, requests, n_jobs, report)
