"""Counterfactual explanations: the influences that lead to the decision."""

import functools
from collections.abc import Iterator
from typing import Any

from aspx._arrays import Codes
from aspx._backends.family import Row
from aspx._clock import OutOfTime
from aspx._errors import AspxError, spell_count
from aspx._kinds.question import Question
from aspx._kinds.subject import Case, Subject
from aspx._kinds.witnessing import Families, WholeTable
from aspx._model.schema import Schema
from aspx._model.table import MAX_EVALUATIONS
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual, Influence
from aspx._words import Style, either, setting

# How long a counterfactual may take, unless a timeout says otherwise.
SECONDS = 60.0


class CounterfactualQuestion(Question):
    gives = Counterfactual

    def __init__(
        self, subject: Subject, *, layered: bool | None = None, timeout: float | None = SECONDS
    ) -> None:
        super().__init__(subject, timeout=timeout)
        if layered not in (None, True, False):
            raise AspxError(f"layered must be True, False or None, not {layered!r}")
        model = subject.model
        if layered and not model.direct and not model.can_tabulate():
            raise AspxError(
                f"the layered explanation needs the table, whose {spell_count(model.decider.count)} "
                f"evaluations are over the limit of {MAX_EVALUATIONS:,}; ask for the flat one, "
                "with layered=False (--flat)"
            )
        self._layered = layered

    @functools.cached_property
    def layered(self) -> bool:
        model = self.subject.model
        if self.subject.flattened:
            return False
        if self._layered is not None:
            return bool(self._layered)
        if model.direct:
            return model.can_tabulate() or model.decider is not model.posteriors
        return model.can_tabulate(seconds=SECONDS / 3)

    @functools.cached_property
    def view(self) -> Subject:
        """The subject whose evaluations and influences the explanation is about."""
        same = self.subject.model.direct and self.subject.library.accelerated
        return self.subject if self.layered and not same else self.subject.flat

    def answer(self, case: Case) -> Counterfactual:
        try:
            view = self.view
            runner = view.kept(Families) if view.library.accelerated else view.kept(WholeTable)
            graph = runner.explain(evaluation := view.evaluation(case))
        except OutOfTime:
            raise AspxError(
                "could not settle in time which influences are potential; "
                "allow longer with timeout= (--timeout)"
            ) from None
        names = view.schema.names

        def influences(edges: dict[Codes, tuple[Row, ...]]) -> tuple[Influence, ...]:
            witness = functools.partial(functools.partial, _labelled, view.schema)
            return tuple(Influence(names[a], names[b], witness(rows)) for (a, b), rows in edges.items())

        return Counterfactual(
            view.name,
            view.label(case.value),
            Frozen(view.schema.labelled(evaluation)),
            tuple(names[x] for x in graph.relevant),
            influences(graph.critical),
            influences(graph.potential),
            self.layered,
            tuple((names[a], names[b]) for a, b in graph.undecided),
        )

    @classmethod
    def lines(cls, result: Counterfactual, style: Style) -> Iterator[str]:
        edges = [("critical", edge.source, edge.target) for edge in result.critical]
        edges += [("potential", edge.source, edge.target) for edge in result.potential]
        edges += [("undecided", *edge) for edge in result.undecided]
        seen, influenced = {result.target}, {target for _, _, target in edges}

        def branches(name: Any, indent: str) -> Iterator[str]:
            own = [(kind, source) for kind, source, target in edges if target == name]
            fresh = {source for _, source in own} - seen
            seen.update(fresh)
            for at, (kind, source) in enumerate(own, start=1):
                twig, stem = ("└── ", "    ") if at == len(own) else ("├── ", "│   ")
                line = f"{setting(source, result.evaluation[source])} ({style.paint(kind)})"
                yield indent + twig + line + ", explained elsewhere" * (source in influenced - fresh)
                if source in fresh & influenced:
                    yield from branches(source, indent + stem)

        yield setting(result.target, result.value)
        yield from branches(result.target, "")
        yield from verdict(result)


def verdict(explanation: Counterfactual) -> Iterator[str]:
    """What would flip the decision now, and what could."""
    critical, potential = (
        [edge.source for edge in edges if edge.target == explanation.target]
        for edges in (explanation.critical, explanation.potential)
    )
    if critical:
        yield f"Any change to {either(critical)} alone would flip the decision now."
    elif potential or explanation.undecided:
        yield "There is no influencer whose every change would flip the decision now."
    else:
        yield "Nothing has a critical or a potential influence on the decision."
    if potential:
        yield f"A change to {either(potential)} could flip it in some cases."
    if explanation.undecided:
        sources = either(source for source, _ in explanation.undecided)
        yield f"Incomplete: it is undecided whether a change to {sources} ever could."
    if not explanation.layered:
        yield "This is the flat explanation: all but the observations and the decision is summed out."


def _labelled(schema: Schema, rows: tuple[Row, ...]) -> tuple[Frozen, ...]:
    return tuple(Frozen(schema.labelled(row.codes())) for row in rows)
