"""One case's whole story, from the other kinds. It adds no definition."""

import datetime
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from aspx._account import wording
from aspx._account.summary import MOST_CHANGES, Summariser, Summary
from aspx._classifiers.network.model import network_of
from aspx._classifiers.provenance import provenance
from aspx._clock import seconds_left, untimed
from aspx._diagnostics.next_tests import NextTestsQuestion
from aspx._diagnostics.sensitivity import SensitivityQuestion
from aspx._diagnostics.surprise import SurpriseQuestion
from aspx._errors import AspxError, a_type
from aspx._explanations.contrastive import ContrastiveQuestion
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.prime_implicants import ImplicantQuestion
from aspx._explanations.pros_and_cons import ProsAndConsQuestion
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation, Frozen
from aspx._files.writing import file_format, write
from aspx._tuning import TUNING
from aspx._variables.labels import Label, several
from aspx._wording import Style, counted, exact_chance, shown

# To prove that no smaller change flips a firm decision takes long, and adds little.
_CHANGE_SHARE = 0.07
# If that is not enough, the changes to a few findings are all tried, for at most about this long.
_SPARE_SECONDS = 2.0


@dataclass(frozen=True, repr=False)
class Account(Explanation):
    """One decision, with what each kind of explanation says of it.

    `parts` has a result for each kind that applies, by its name. A kind that gave none is in `unfinished`
    instead, with the reason. The `summary` reconciles them, and is what the text and the page are worded
    from. `about` has the date, and says which classifier and options it is of.
    """

    target: Label
    value: Label
    findings: Mapping[Label, Label]
    parts: Mapping[str, Any]
    unfinished: Mapping[str, str]
    about: Mapping[str, str]
    summary: Summary
    title: str | None = field(default=None, compare=False)
    # The classifier's own notes, without those on uncertain findings, which the account words itself.
    _caveats: tuple[str, ...] = field(default=(), kw_only=True, compare=False)
    # Whether some observations are not recorded.
    _is_partial: bool = field(default=False, kw_only=True, compare=False)
    # The observations that are cut into ranges, whether they are recorded or not.
    _binned: tuple[Label, ...] = field(default=(), kw_only=True, compare=False)

    _names_runner_up: ClassVar[bool] = True

    def to_html(self) -> str:
        """Render the account as one page that needs no other file."""
        from aspx._account.page import page

        return page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a .html file."""
        file_format(path, ["html"])
        write(path, self.to_html())

    def _lines(self, style: Style) -> Iterator[str]:
        return wording.lines(self, style)

    def _closing_lines(self) -> Iterator[str]:
        yield from ()  # its own lines say how firm the decision is


class AccountQuestion(Question[Account]):
    """Answers `Explainer.account`, which describes its options."""

    kind = "account"

    def prepare(self) -> None:
        explanandum = self.explanandum
        model = explanandum.model
        if not isinstance(self.options.title, str | None):
            raise AspxError(f"title must be text, not {a_type(self.options.title)}")
        frozen = several(self.options.frozen)
        self._frozen = explanandum.observations(frozen)
        pending = self.options.pending
        if pending is None:
            pending = _tests_on_offer(explanandum) or None

        self._parts: dict[str, Question[Any]] = {}
        if model.has_network:
            self._parts["surprise"] = SurpriseQuestion(explanandum)
        if model.has_probabilities:
            self._parts["pros_and_cons"] = ProsAndConsQuestion(explanandum)
        if pending is not None:
            self._parts["next_tests"] = NextTestsQuestion(explanandum, pending=pending)
        if model.has_network:
            self._parts["sensitivity"] = SensitivityQuestion(explanandum)
        self._parts["counterfactual"] = CounterfactualQuestion(explanandum, layered=True)
        self._parts["contrastive"] = ContrastiveQuestion(
            explanandum, frozen=frozen, smallest=True, limit=MOST_CHANGES + 1
        )
        small = explanandum.flat.model.can_tabulate(*TUNING.quick_table)
        self._parts["prime_implicants"] = ImplicantQuestion(explanandum, smallest=small, limit=1)

    def answer(self, case: Case) -> Account:
        """Ask each part in turn, with a share of the time that is left."""
        parts = {}
        unfinished = {}
        for name, question in self._parts.items():
            share = _CHANGE_SHARE if name == "contrastive" else 0.5
            question.timeout = None if self.timeout is None else max(seconds_left() * share, 0)
            try:
                parts[name] = question.ask(case)
            except AspxError as error:
                unfinished[name] = str(error)
        spare_seconds = min(max(seconds_left() / 2, 0), _SPARE_SECONDS)
        with untimed():
            summary = Summariser(self.explanandum, case, parts, self._frozen, spare_seconds).summary()
        whole = self.explanandum.whole.model
        return Account(
            *self.explanandum.decision(case),
            findings=Frozen(self.explanandum.schema.labelled(case.point)),
            parts=Frozen(parts),
            unfinished=Frozen(unfinished),
            about=Frozen(self._about(parts)),
            summary=summary,
            title=self.options.title,
            _caveats=(whole.certain or whole).caveats,
            _is_partial=bool(self.explanandum.unobserved),
            _binned=self.explanandum.whole.cached(_binned),
        )

    def _about(self, parts: Mapping[str, Any]) -> dict[str, str]:
        """Describe the classifier and the options that the account is of."""
        about = self.explanandum.whole.cached(_provenance) | {"Date": datetime.date.today().isoformat()}
        about["Time limit"] = "none" if self.timeout is None else f"{self.timeout:g} seconds"
        if "next_tests" in parts:
            about["Tests considered"] = ", ".join(sorted(map(shown, parts["next_tests"].tests))) or "none"
        return about


def _tests_on_offer(explanandum: Explanandum) -> list[Label]:
    """List the unobserved variables that can be taken for tests.

    In a network those are the leaves, since a variable with children is most often a disease or a cause.
    """
    model = explanandum.model
    if not model.has_distribution:
        return []
    unobserved = [explanandum.whole.schema.names[o] for o in explanandum.unobserved]
    if not model.has_network:
        return unobserved
    leaves = set(network_of(model).leaves())
    return [name for name in unobserved if name in leaves]


def _binned(whole: Explanandum) -> tuple[Label, ...]:
    """Name the observations that are cut into ranges."""
    schema = (whole.model.certain or whole.model).schema
    return tuple(schema.names[o] for o in schema.observations if schema.domains[o].bins is not None)


def _provenance(whole: Explanandum) -> dict[str, str]:
    """Say which classifier it is, in the account's own words for findings and probabilities."""
    model = whole.model.certain or whole.model
    about = provenance(model)
    about["Classifier"] = f"{model.description}, which takes {counted(model.schema.width, 'finding')}"
    threshold = whole.model.threshold_of(whole.target)
    about.pop("Threshold", None)
    if threshold is not None:
        about["Threshold"] = f"{shown(whole.label(threshold.code))} from {exact_chance(threshold.level)}"
    return about
