"""What is behind the Explainer's methods: how a kind's question is put to instances."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from aspx._asp.definition import Definition
from aspx._asp.library import Library
from aspx._classifiers.backends import NAMED
from aspx._clock import now, soft_deadline
from aspx._errors import AspxError, Interrupted, a_type, check_choice
from aspx._explainer.batch import Request, Setup, explain_rows
from aspx._explainer.kinds import KINDS, OPTIONS, question_of
from aspx._explainer.progress import interruptible
from aspx._explanations.explanandum import Case, Explanandum, Settings
from aspx._explanations.question import Question, R, checked_limit
from aspx._explanations.results import with_numbers
from aspx._files.opening import FilePath
from aspx._lazy import pd
from aspx._model.instances import Numbers, prepared
from aspx._model.model import Model
from aspx._variables.labels import Label, several
from aspx._variables.positives import positive_codes
from aspx._variables.schema import Instance

if TYPE_CHECKING:
    from aspx._explainer.explainer import Explainer

# The columns that `explain_all` fills itself.
_RESERVED_COLUMNS = ("prediction", "error")


def make_setup(
    model: Model, target: int, positive: Mapping[Label, Label] | None, encodings: FilePath | None
) -> Setup:
    """Check an Explainer's settings, and bundle them with its model."""
    library = Library.of(encodings)
    settings = Settings(library, NAMED.get(), positive_codes(model.schema, target, positive), OPTIONS)
    return Setup(model, target, settings)


def locate(why: Explainer, x: Instance | None) -> tuple[Explanandum, Case | None]:
    """Find the explanandum that serves this instance, and the instance as a case of it.

    With no instance, it is the explanandum of the whole classifier.
    """
    if x is None:
        return why._setup.explanandum, None
    model, instance = prepared(why._setup.model, x)
    return why._setup.of(model).explanandum.locate(instance)


def make_requests(kinds: Any, limit: int | None, timeout: float | None, *, batch: bool) -> dict[str, Request]:
    """Turn the `kinds` of `explain_all` into a request for each, by the name of its column.

    A kind's own options come first, then its defaults for a `batch`, and then `limit` and `timeout`.
    """
    checked_limit(limit, timeout)
    bounds: dict[str, Any] = {"limit": limit}
    if timeout is not None:  # else each kind keeps its own default
        bounds["timeout"] = timeout

    requests: dict[str, Request] = {}
    for kind in several(kinds):
        given = kinds[kind] if isinstance(kinds, Mapping) else None
        name, question, definition = _identify(kind)
        _check_options(name, question, given)

        options = {option: value for option, value in bounds.items() if option in OPTIONS[question.kind]}
        if batch:
            options.update(question.in_batches)
        options.update(given or {})
        if definition is not None:
            options["definition"] = definition

        # A kind that is listed twice gets one column, but two definitions cannot share one.
        first = requests.setdefault(name, Request(question, _reusable(options)))
        if name in _RESERVED_COLUMNS or first.options.get("definition") != definition:
            raise AspxError(f"two columns would be named {name!r}; give the Definition another name")
    return requests


def _identify(kind: Any) -> tuple[str, type[Question[Any]], Definition | None]:
    """Give a kind's name and question, and its definition if it is a user's own."""
    if isinstance(kind, Definition | os.PathLike):
        from aspx._explanations.query import DefinitionQuestion

        definition = kind if isinstance(kind, Definition) else Definition(kind)
        return definition.name, DefinitionQuestion, definition
    check_choice("kind", kind, KINDS)
    return kind, question_of(kind), None


def _check_options(name: str, question: type[Question[Any]], given: Any) -> None:
    if not isinstance(given, Mapping | None):
        raise AspxError(f"the options of {name!r} must be a mapping, such as {{}}, not {a_type(given)}")
    for option in given or ():
        check_choice(f"option of {name}", option, OPTIONS[question.kind])


def _reusable(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn each iterator into a list, since the options are read again for each group of rows."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}


def ask(why: Explainer, request: Request, x: Instance | None) -> Any:
    """Answer a request about one instance. Only a definition can do without one.

    The time that it takes to locate the instance counts against the request's timeout.
    """
    start = now()

    def answer() -> Any:
        if x is None and request.question.kind == "query":
            question = request.question(why._setup.explanandum, **request.options)
            return question.ask(cast(Case, None), now() - start)
        partial = request.question.partial or request.options.get("pending") is not None
        timeout = request.options.get("timeout")
        # A timeout that is no number is refused below, by the question.
        with soft_deadline(timeout if isinstance(timeout, int | float) else None):
            model, instance = prepared(why._setup.model, x)
            whole = why._setup.of(model).explanandum
            explanandum, case = whole.locate(instance, partial, request.question.impossible)
        numbers = Numbers.of(model.schema, instance)
        if request.reads_numbers:
            case = case.knowing(numbers)
        result = request.about(explanandum).ask(case, now() - start)
        return with_numbers(result, numbers)

    return interruptible(answer, has_answers="limit" in OPTIONS[request.question.kind])


def ask_rows(
    why: Explainer, frame: pd.DataFrame, requests: Mapping[str, Request], n_jobs: int | None, report: bool
) -> pd.DataFrame:
    """Answer the requests about every row. With `report`, a bad row gets a message and raises no error."""
    return explain_rows(why._setup, frame, requests, n_jobs, report)


def published(work: Callable[[], Any], publish: Callable[[Any], R]) -> R:
    """Do the work, and give its result as a method does. What Ctrl-C leaves is published in the same way."""
    try:
        return publish(work())
    except Interrupted as stop:
        if stop.partial is not None:
            stop.partial = publish(stop.partial)
        raise
