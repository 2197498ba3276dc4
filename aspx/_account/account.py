"""One case's whole story, from the other kinds. It adds no definition."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aspx._classifiers.provenance import provenance
from aspx._clock import seconds_left
from aspx._diagnostics.next_tests import NextTestsQuestion
from aspx._diagnostics.sensitivity import SensitivityQuestion
from aspx._diagnostics.surprise import SurpriseQuestion
from aspx._errors import AspxError
from aspx._explanations.contrastive import ContrastiveQuestion
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.prime_implicants import ImplicantQuestion
from aspx._explanations.pros_and_cons import ProsAndConsQuestion
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation, Frozen
from aspx._model.table import QUICK_TABLE
from aspx._variables.labels import Label
from aspx._wording import Style, shown

# To prove that no smaller change flips a firm decision takes long, and adds little.
_CHANGE_SHARE = 0.07


@dataclass(frozen=True, repr=False)
class Account(Explanation):
    """One decision, with what each kind of explanation says of it.

    `parts` has a result for each kind that applies, by its name. A kind that gave none is in `unfinished`
    instead, with the reason. `about` says which classifier and options it is of.
    """

    target: Label
    value: Label
    findings: Mapping[Label, Label]
    parts: Mapping[str, Any]
    unfinished: Mapping[str, str]
    about: Mapping[str, str]
    title: str | None = None

    def to_html(self) -> str:
        """Render the account as one page that needs no other file."""
        from aspx._account import wording

        return wording.page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a .html file."""
        from aspx._account import wording

        wording.save(self, path)

    def _lines(self, style: Style) -> Iterator[str]:
        from aspx._account import wording

        return wording.lines(self, style)

    def _closing_lines(self) -> Iterator[str]:
        yield from ()  # its own lines say how firm the decision is


class AccountQuestion(Question[Account]):
    """Answers `Explainer.account`, which describes its options."""

    kind = "account"

    def prepare(self) -> None:
        explanandum = self.explanandum
        model = explanandum.model
        self._parts: dict[str, Question[Any]] = {}
        if model.has_network:
            self._parts["surprise"] = SurpriseQuestion(explanandum)
        if model.has_probabilities:
            self._parts["pros_and_cons"] = ProsAndConsQuestion(explanandum)
        if self.options.pending is not None or (explanandum.unobserved and model.has_distribution):
            self._parts["next_tests"] = NextTestsQuestion(explanandum, pending=self.options.pending)
        if model.has_network:
            self._parts["sensitivity"] = SensitivityQuestion(explanandum)
        self._parts["counterfactual"] = CounterfactualQuestion(explanandum, layered=True)
        self._parts["contrastive"] = ContrastiveQuestion(
            explanandum, frozen=self.options.frozen, smallest=True, limit=1
        )
        small = explanandum.flat.model.can_tabulate(*QUICK_TABLE)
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
        return Account(
            *self.explanandum.decision(case),
            findings=Frozen(self.explanandum.schema.labelled(case.point)),
            parts=Frozen(parts),
            unfinished=Frozen(unfinished),
            about=Frozen(self._about(parts)),
            title=self.options.title,
        )

    def _about(self, parts: Mapping[str, Any]) -> dict[str, str]:
        """Describe the classifier and the options that the account is of."""
        about = dict(self.explanandum.whole.cached(_provenance))
        about["Time limit"] = "none" if self.timeout is None else f"{self.timeout:g} seconds"
        if self.options.pending is not None and "next_tests" in parts:
            about["Tests considered"] = ", ".join(map(shown, parts["next_tests"].tests)) or "none"
        return about


def _provenance(whole: Explanandum) -> dict[str, str]:
    return provenance(whole.model.certain or whole.model)
