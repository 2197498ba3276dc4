"""The Explainer, which has a method for each kind of explanation.

Each method is the one declaration of its kind's options. The kind's question reads their defaults from here,
and the command line its flags. So that `aspx --help` stays quick, this module imports nothing heavy until an
Explainer is made. The work is done in `asking`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from aspx._errors import AspxError, check_choice, listing
from aspx._explainer.kinds import OPTIONS, keywords, kind, question_of
from aspx._explanations.options import COUNTERFACTUAL_SECONDS, LIMIT, Flag

if TYPE_CHECKING:
    import pandas as pd

    from aspx import (
        Account,
        Answers,
        Attribution,
        Clashes,
        Classifier,
        Contrastive,
        Counterfactual,
        Defeaters,
        Definition,
        MinimumCardinality,
        PrimeImplicants,
        ProbableReasons,
        ProsAndCons,
        Recourse,
        Surprise,
        Walk,
    )
    from aspx._asp.definition import ProgramText
    from aspx._files.opening import FilePath
    from aspx._variables.labels import Label
    from aspx._variables.schema import Instance


class Explainer:
    """Explains one classification of a classifier: `target`, or else the classifier's own.

    `positive` maps binary variables to their "+" values, for `minimum_cardinality`. `encodings` names a
    folder of edited copies of the encodings, which then run in the place of the shipped ones.

    In every method, `x` is the instance to explain. `limit` caps the number of answers, and `timeout` the
    seconds. None lifts either. Ctrl-C raises `Interrupted`, with what was found.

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
        from aspx._classifiers.classifier import model_of
        from aspx._explainer import asking

        model = model_of(clf)
        variable = model.target if target is None else model.schema.find(target, "classification")
        if variable is None:
            raise AspxError(f"name the target to explain, one of {listing(clf.classifications)}")
        self._classifier = clf
        self._setup = asking.make_setup(model, variable, positive, encodings)

    @property
    def classifier(self) -> Classifier:
        """The classifier that is explained."""
        return self._classifier

    @property
    def target(self) -> Label:
        """The name of the classification that is explained."""
        return self._setup.explanandum.name

    def __repr__(self) -> str:
        return f"<Explainer of {self.target!r}>"

    @kind(
        "aspx._explanations.counterfactual.question:CounterfactualQuestion",
        layered=Flag(
            "The graph, or the flat explanation.  [default: the graph if it can be had]", opposite="--flat"
        ),
        within=Flag("Search only the cases within K changes. This serves a model of any width.", "K"),
    )
    def counterfactual(
        self,
        x: Instance,
        *,
        layered: bool | None = None,
        within: int | None = None,
        timeout: float | None = COUNTERFACTUAL_SECONDS,
    ) -> Counterfactual:
        """Find the critical and potential influences that lead to the target.

        By default this is the whole graph, if that is quick to build. Otherwise it is the flat explanation,
        which `layered=False` asks for. `within=k` gives the graph of the evaluations within k changes, on
        a classifier of any width. `layered=True` gives the whole graph if it can, and else chooses a k.

        If time runs out on a classifier with no table, a flat explanation lists the influences that are still
        `undecided`. Any other explanation raises an error then.

        >>> [influence.source for influence in why.counterfactual(x).potential]
        ['first_time', 'exam']
        >>> found = why.counterfactual(x, within=2)
        >>> [(influence.source, influence.depth) for influence in found.potential]
        [('first_time', 2), ('exam', 2)]
        """
        result: Counterfactual = self._ask(
            "counterfactual", x, layered=layered, within=within, timeout=timeout
        )
        return result

    @kind(
        "aspx._explanations.prime_implicants:ImplicantQuestion",
        smallest=Flag("Only the answers of the least size."),
        exclude=Flag("Observations that no prime implicant may hold."),
        widen=Flag("Grow each prime implicant's values."),
    )
    def prime_implicants(
        self,
        x: Instance,
        *,
        smallest: bool = False,
        exclude: Iterable[Label] = (),
        widen: bool = False,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> PrimeImplicants:
        """Find the minimal sets of the instance's observations that are enough for the decision.

        `smallest` keeps the sets of the least size, and `exclude` those without the named observations.
        `widen` grows each set's values until no more can be added. A number grows as one unbroken range.

        >>> list(why.prime_implicants(x))
        [{'first_time': '-', 'gpa': '-'}, {'exam': '-', 'gpa': '-'}]
        """
        result: PrimeImplicants = self._ask(
            "prime_implicants",
            x,
            smallest=smallest,
            exclude=exclude,
            widen=widen,
            limit=limit,
            timeout=timeout,
        )
        return result

    @kind(
        "aspx._explanations.minimum_cardinality:CardinalityQuestion",
        scope=Flag(
            "For minimum cardinality: change only what sides with the decision, or anything.",
            choices=("instance", "class"),
        ),
    )
    def minimum_cardinality(
        self, x: Instance, *, scope: str = "instance", limit: int | None = LIMIT, timeout: float | None = None
    ) -> MinimumCardinality:
        """Find the evaluations with the same decision and the fewest observations that side with it.

        With `scope="instance"`, only the observations that side with it now may change. With "class", any
        may. The variables must be binary.

        >>> why.minimum_cardinality(x)[0]
        {'work': '+', 'first_time': '-', 'exam': '+', 'gpa': '-'}
        """
        result: MinimumCardinality = self._ask(
            "minimum_cardinality", x, scope=scope, limit=limit, timeout=timeout
        )
        return result

    @kind(
        "aspx._explanations.contrastive:ContrastiveQuestion",
        to=Flag("The class that a change must reach.", "VALUE"),
        frozen=Flag("Observations that a change must leave alone."),
        where=Flag("Constraints over change/2, or a .lp file of them.", "ASP"),
    )
    def contrastive(
        self,
        x: Instance,
        *,
        to: Label | None = None,
        frozen: Iterable[Label] = (),
        where: ProgramText | None = None,
        smallest: bool = False,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> Contrastive:
        """Find the minimal sets of observations whose change flips the decision, with new values that do it.

        `to` names the decision to reach. `frozen` observations may not change. `where` has ASP constraints
        on change/2. `smallest` keeps the sets of the least size.

        >>> list(why.contrastive(x, where=':- change("gpa",_).'))
        [{'first_time': '+', 'exam': '+'}]
        """
        result: Contrastive = self._ask(
            "contrastive",
            x,
            to=to,
            frozen=frozen,
            where=where,
            smallest=smallest,
            limit=limit,
            timeout=timeout,
        )
        return result

    @kind("aspx._explanations.walk:WalkQuestion", seed=Flag("The seed of a walk."))
    def walk(
        self,
        x: Instance,
        *,
        guided: bool = True,
        seed: int | None = None,
        max_steps: int = 1000,
        timeout: float | None = None,
    ) -> Walk:
        """Change one observation at a time until the decision flips.

        Each step takes a critical observation if there is one. Otherwise it takes a potential one, or with
        `guided=False` any at random.

        >>> [(step.observation, step.new) for step in why.walk(x, seed=0).steps]
        [('gpa', '+')]
        """
        result: Walk = self._ask("walk", x, guided=guided, seed=seed, max_steps=max_steps, timeout=timeout)
        return result

    @kind(
        "aspx._explanations.pros_and_cons:ProsAndConsQuestion",
        reading=Flag(
            "For pros and cons: compare with every other value, or with their average.",
            choices=("monotonic", "stochastic"),
        ),
    )
    def pros_and_cons(
        self, x: Instance, *, reading: str = "monotonic", layered: bool = False, timeout: float | None = None
    ) -> ProsAndCons:
        """Find the observations that support the decision, and those that attack it.

        An observation supports the decision if each of its other values would make that less probable. With
        `reading="stochastic"`, they need do so only on average. `layered` asks the same of each influence
        that leads to the target.

        >>> why.pros_and_cons(x).attacks
        {'work': '+'}
        >>> why.pros_and_cons(x, layered=True).edges[0]
        <gpa supports admit, by 87 points>
        """
        result: ProsAndCons = self._ask("pros_and_cons", x, reading=reading, layered=layered, timeout=timeout)
        return result

    @kind(
        "aspx._diagnostics.same_decision:SameDecisionQuestion",
        pending=Flag("The observations whose results may yet come in."),
    )
    def same_decision(
        self, x: Instance, *, pending: Iterable[Label] | None = None, timeout: float | None = None
    ) -> float:
        """Give the probability that the decision stands once the `pending` results are in.

        By default, every observation that the instance leaves out is pending. A hidden variable of a network
        can be pending only if the classifier has it as an observation, as with `observations="all"`.

        >>> round(why.same_decision({"work": "+"}), 3)
        0.814
        """
        result: float = self._ask("same_decision", x, pending=pending, timeout=timeout)
        return result

    @kind("aspx._diagnostics.next_tests:NextTestsQuestion")
    def next_tests(
        self, x: Instance, *, pending: Iterable[Label] | None = None, timeout: float | None = None
    ) -> pd.DataFrame:
        """Say what each `pending` test would tell, as a frame with a row for each.

        `flip_probability` is the chance that its result alone flips the decision. `information` is the
        expected fall in the target's entropy, in bits. `pending` is as in `same_decision`.

        >>> why.next_tests({"work": "+"}).index[0]
        'gpa'
        """
        result: pd.DataFrame = self._ask("next_tests", x, pending=pending, timeout=timeout)
        return result

    @kind("aspx._explanations.defeaters:DefeaterQuestion")
    def defeaters(
        self,
        x: Instance,
        *,
        pending: Iterable[Label] | None = None,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> Defeaters:
        """Find the minimal sets of pending observations that could flip the decision, with results that do.

        `pending` is as in `same_decision`.

        >>> list(why.defeaters({"work": "+"}))
        [{'gpa': '-'}]
        """
        result: Defeaters = self._ask("defeaters", x, pending=pending, limit=limit, timeout=timeout)
        return result

    @kind(
        "aspx._explanations.recourse:RecourseQuestion",
        costs=Flag("The cost of a change; inf forbids it. Repeatable.", "NAME=[OLD->NEW:]COST"),
        directions=Flag("The way that an observation may move. Repeatable.", "NAME=up|down|V,V,.."),
        between=Flag("The range of a new number. Repeatable.", "NAME=LOW,HIGH"),
        max_changes=Flag("The most observations that may change.", "N"),
    )
    def recourse(
        self,
        x: Instance,
        *,
        to: Label | None = None,
        frozen: Iterable[Label] = (),
        where: ProgramText | None = None,
        costs: Mapping[Label, Any] | None = None,
        directions: Mapping[Label, Any] | None = None,
        between: Mapping[Label, Any] | None = None,
        max_changes: int | None = None,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> Recourse:
        """Find every cheapest change that flips the decision.

        `to`, `frozen` and `where` are as in `contrastive`. At most `max_changes` observations may change.
        Three arguments map observations to something:

        - `costs`: a number, `{(old, new): number}`, or a function of the old value and the new one. The
          default is 1, and inf forbids a change.
        - `directions`: "up", "down", or the values in the order in which they may be reached. Nothing
          changes to the missing value, unless it is listed here.
        - `between`: the range `(low, high)` of a new number.

        >>> found = why.recourse(x, costs={"gpa": 5, "exam": 2.5})
        >>> list(found), found.cost
        ([{'first_time': '+', 'exam': '+'}], 3.5)
        """
        result: Recourse = self._ask(
            "recourse",
            x,
            to=to,
            frozen=frozen,
            where=where,
            costs=costs,
            directions=directions,
            between=between,
            max_changes=max_changes,
            limit=limit,
            timeout=timeout,
        )
        return result

    @kind("aspx._explanations.prime_implicants:AttributionQuestion")
    def attribution(
        self, x: Instance, *, limit: int | None = LIMIT, timeout: float | None = None
    ) -> Attribution:
        """Say which observations are in every prime implicant, which in some, and in what share of them.

        >>> why.attribution(x).share
        {'work': 0.0, 'first_time': 0.5, 'exam': 0.5, 'gpa': 1.0}
        """
        result: Attribution = self._ask("attribution", x, limit=limit, timeout=timeout)
        return result

    @kind(
        "aspx._explanations.probable_reasons:ProbableReasonQuestion",
        precision=Flag("The share of agreeing cases in which a probable reason must hold."),
        among=Flag("The rows that shares are counted in.  [default: the network's distribution]", "FILE"),
    )
    def probable_reasons(
        self,
        x: Instance,
        *,
        precision: float = 0.95,
        among: pd.DataFrame | None = None,
        smallest: bool = False,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> ProbableReasons:
        """Find the minimal sets of the instance's observations that give its decision in nearly every case.

        Of the population that agrees with one, at least the share `precision` gets the same decision. The
        population is the rows of the frame `among`. Without those it is the network's own distribution,
        over at most 5,000,000 inputs.

        >>> found = why.probable_reasons(x, precision=0.8, smallest=True)
        >>> found[0], round(found.precision[0], 3)
        ({'first_time': '-'}, 0.862)
        """
        result: ProbableReasons = self._ask(
            "probable_reasons",
            x,
            precision=precision,
            among=among,
            smallest=smallest,
            limit=limit,
            timeout=timeout,
        )
        return result

    @kind("aspx._diagnostics.surprise:SurpriseQuestion")
    def surprise(self, x: Instance, *, timeout: float | None = None) -> Surprise:
        """Measure the conflict among the findings, and each one's probability given the others.

        A finding that was entered wrongly tends to have a low one.

        >>> list(why.surprise(x).probability)[0]
        'work'
        """
        result: Surprise = self._ask("surprise", x, timeout=timeout)
        return result

    @kind("aspx._explanations.clashes:ClashQuestion")
    def clashes(self, x: Instance, *, limit: int | None = LIMIT, timeout: float | None = None) -> Clashes:
        """Find the minimal sets of findings that cannot occur together. A possible instance has none.

        >>> import aspx
        >>> known = aspx.Explainer(why.classifier.excluding([{"work": "+", "gpa": "-"}]))
        >>> list(known.clashes(x))
        [{'work': '+', 'gpa': '-'}]
        """
        result: Clashes = self._ask("clashes", x, limit=limit, timeout=timeout)
        return result

    @kind("aspx._diagnostics.sensitivity:SensitivityQuestion")
    def sensitivity(self, x: Instance, *, timeout: float | None = None) -> pd.DataFrame:
        """Find each entry of the network's tables that can flip the decision alone.

        `flips_at` is the nearest value that does, while the rest of the entry's row keeps its proportions.
        `log_odds` is the size of that move. The smallest moves come first.

        >>> why.sensitivity(x).loc[0, ["variable", "given", "decision"]].tolist()
        ['admit', {}, '+']
        """
        result: pd.DataFrame = self._ask("sensitivity", x, timeout=timeout)
        return result

    @kind("aspx._account.account:AccountQuestion", title=Flag("The title of an account.", "TEXT"))
    def account(
        self,
        x: Instance,
        *,
        frozen: Iterable[Label] = (),
        title: str | None = None,
        pending: Iterable[Label] | None = None,
        timeout: float | None = 30.0,
    ) -> Account:
        """Tell the decision, why it was made and how far to trust it, in plain words.

        The result's `save` writes it as a page. No part takes over half of the time that is left.

        It advises no change to a `frozen` observation. `title` says whose case it is, and by default names a
        frame's row. `pending` names the tests on offer, which by default are a network's unobserved leaves.

        >>> list(why.account(x).parts)
        ['surprise', 'pros_and_cons', 'sensitivity', 'counterfactual', 'contrastive', 'prime_implicants']
        """
        if title is None and getattr(x, "name", None) is not None:
            title = f"Row {cast('pd.Series', x).name}"
        result: Account = self._ask(
            "account", x, frozen=frozen, title=title, pending=pending, timeout=timeout
        )
        return result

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
        """Explain every row, in a frame with the same index: "prediction", and a column for each kind.

        The kinds are the names of the methods above, or definitions, alone or mapped to their options. Unless
        those say otherwise, `limit` and `timeout` apply to each result, and walks have the seed 0. With
        `errors="report"`, a bad row gets its message in a column "error". `n_jobs` is joblib's.

        >>> rows = why.classifier.table().head(3)
        >>> why.explain_all(rows, {"contrastive": {"frozen": ["gpa"]}})["contrastive"].map(len).tolist()
        [1, 2, 1]
        """
        from aspx._explainer import asking, batch

        check_choice("value for errors", errors, ("raise", "report"))
        requests = asking.make_requests(kinds, limit, timeout, batch=True)
        return asking.published(
            lambda: asking.ask_rows(self, frame, requests, n_jobs, report=errors == "report"),
            lambda results: batch.public(results, requests),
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
        `among` has the rows that likely/4 counts.

        `minimal`, `maximal` and `consequences` are as in `Definition`.

        >>> list(why.query("decisive(A) :- critical(A,_).", x))
        [{'decisive': [('gpa',)]}]
        """
        from aspx._asp.definition import Definition
        from aspx._explainer import asking, batch
        from aspx._explanations.query import DefinitionQuestion

        options = {
            "definition": Definition(program, minimal=minimal, maximal=maximal, consequences=consequences),
            "constants": constants,
            "within": within,
            "pending": pending,
            "among": among,
            "limit": limit,
            "timeout": timeout,
        }
        return cast("Answers", asking.ask(self, batch.Request(DefinitionQuestion, options), x))

    def facts(self, x: Instance | None = None, *, within: int | None = None, points: bool = False) -> str:
        """Write the classifier, and the instance if one is given, as facts for stock clingo.

        With `within`, they are those of the classifier that has only the evaluations within that many
        changes. With `points`, they serve points.lp and likelier.lp, and can hold a tree ensemble.

        >>> 'current("gpa","-").' in why.facts(x)
        True
        """
        from aspx._explainer import asking, export

        explanandum, case = asking.locate(self, x)
        if points and within is not None:
            raise AspxError("points are about every input; leave within= (--within) out")
        if points:
            return export.export_points(explanandum, case)
        return export.export(explanandum, case, within)

    def _ask(self, kind: str, x: Instance, **options: Any) -> Any:
        """Put a kind's question to the instance."""
        from aspx._explainer import asking, batch

        question = question_of(kind)
        # Only what the caller gave is passed on, since a default timeout must not hurry `ask`'s planning.
        given = {name: value for name, value in options.items() if value is not OPTIONS[kind][name].default}
        request = batch.Request(question, given)
        return asking.published(lambda: asking.ask(self, request, x), question.public)


# A definition has the options of `query`, but for those that are part of the `Definition` itself.
OPTIONS["query"] = {
    name: option
    for name, option in keywords(Explainer.query).items()
    if name not in ("minimal", "maximal", "consequences")
}
