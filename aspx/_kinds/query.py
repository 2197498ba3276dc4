"""Runs a user's definition, with whatever it mentions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aspx._arrays import Array, changed
from aspx._asp.definition import Definition, follows_heuristic, texts_of
from aspx._asp.facts import Compound, Term, lines
from aspx._asp.grounding import grounds_for_any_instance
from aspx._asp.library import FORCES
from aspx._asp.program import Program
from aspx._asp.solver import Found, Selection, Source, with_so_far
from aspx._asp.syntax import Signature
from aspx._errors import AspxError, a_type, unknown
from aspx._kinds.contrastive import ContrastiveQuestion
from aspx._kinds.counterfactual import SECONDS, CounterfactualQuestion
from aspx._kinds.explanandum import Case, Explanandum
from aspx._kinds.nearby import check_within, nearby_facts
from aspx._kinds.pending import Pending
from aspx._kinds.prime_implicants import ImplicantQuestion
from aspx._kinds.probable_reasons import population_note, population_of, with_likely
from aspx._kinds.question import LIMIT, EnumeratingQuestion
from aspx._model.labels import Label
from aspx._model.population import SCALE
from aspx._model.probable import probable
from aspx._results.base import Enumeration, Frozen, FrozenList
from aspx._wording import COMPLETE_INPUTS, counted

_POSTERIOR = (("posterior", 3), ("posterior_if", 4), ("unobserved", 1))
_COUNTERFACTUAL = (("critical", 2), ("potential", 2), ("relevant", 1))
_ABOUT_AN_INSTANCE = (("current", 2), ("keep", 1), ("change", 2), *_COUNTERFACTUAL, *_POSTERIOR)


@dataclass(frozen=True, repr=False)
class Answers(Enumeration):
    """Each answer maps the shown predicates to their argument tuples.

    `cost` has what a #minimize comes to in each of them, highest level first. It is empty if there is none.
    """

    cost: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "cost" or value}


@dataclass(kw_only=True)
class DefinitionQuestion(EnumeratingQuestion[Answers]):
    """The built-in explanations are solved apart and given as facts, so that no program can bend them."""

    definition: Definition
    constants: Mapping[str, Any] | None = None
    within: int | None = None
    pending: Iterable[Label] | None = None
    among: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.constants, Mapping | None):
            raise AspxError(f"constants must be a mapping, such as {{'k': 2}}, not {a_type(self.constants)}")
        self._pending = None if self.pending is None else Pending(self.explanandum, self.pending)
        if self._pending is not None:
            self.explanandum = self._pending.awaited()
        if self.within is not None:
            self.explanandum = self.explanandum.layered
            check_within(self.explanandum.schema, self.within)
        facts, texts = self.explanandum.facts, self.explanandum.library.included(texts_of(self.definition))
        self._program = program = Program(texts, facts, self.constants)
        self._selection = selection = _selection(self.definition, program)
        named = [] if follows_heuristic(self.definition) else list(selection.extreme)
        self._shown = named + ([] if program.has("#show") else sorted(program.defined))
        program.refuse_choosing_by(
            ("change", 2),
            [facts.terms.names[o] for o in facts.schema.observations if facts.schema.sizes[o] > 2],
            [*self._shown, *selection.extreme] if selection.consequences else selection.extreme,
            bool(selection.consequences),
            "has just one choice of new values for each set, so to choose answers by those values would miss "
            "some; use recourse for the cheapest change, or contrastive with where= (--where)",
        )
        limit = self.limit and max(self.limit, LIMIT)
        self._picked = {
            signature: kind(self.explanandum, limit=limit)
            for signature, kind in ((("keep", 1), ImplicantQuestion), (("change", 2), ContrastiveQuestion))
            if program.needs(signature)
        }
        self._population = None
        if program.needs(("likely", 4)):
            for name, arity in sorted({("box", 1), ("allowed", 3), ("level", 1)} - program.defined):
                program.refuse([("likely", 4)], f"is about boxes and a level; define {name}/{arity}")
            if self._pending is not None:
                raise AspxError("likely/4 is about recorded observations; leave pending= out")
            self._population = population_of(self.explanandum, self.among)
        self._implicants: Mapping[Case, Enumeration] = {}
        # Each atom that any answer has shown. An answer is a list of their numbers.
        self._atoms: dict[Compound, int] = {}

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        if ("keep", 1) in self._picked and self._pending is None:
            self._implicants = self._picked["keep", 1].answer_together(cases)
        return {}

    def search(self, case: Case | None) -> Found[int]:
        """With no case, it asks about the whole classifier."""
        program, complete, self._atoms = self._program, True, {}
        if case is None:
            program.refuse(
                [s for s in _ABOUT_AN_INSTANCE if program.needs(s)], "is about an instance; give one"
            )
            if self.within is not None or self.pending is not None:
                raise AspxError("within= and pending= are about an instance; give one")
        elif self._pending is not None:
            case = self._pending.start(self.explanandum, case)
        extreme = [(program.solver_name(s), s[1]) for s in self._selection.extreme]
        shows = "#show.\n" + lines(f"#show {program.solver_name(s)}/{s[1]}" for s in self._shown)
        with program.running():
            source = self._classifier(case).plus(
                probability_facts(self.explanandum, case, program.needs) + shows
            )
            if self._population is not None:
                source = with_likely(
                    source, self.explanandum, self._population, program.solver_name(("level", 1))
                )
            if case is not None:
                facts, complete = self._instance(case)
                source = self._with_current(source.plus(facts), case).near(case.point)
            selection = self._selection._replace(extreme=extreme)
            found = selection.answers(source := program.joined(source), self._read, self.most)
            if (selection.extreme or selection.optimal) and not selection.consequences:
                found = with_so_far(found, [source], self._read)
        return found._replace(complete=found.complete and complete)

    def _with_current(self, source: Source, case: Case) -> Source:
        if not self._program.needs(("current", 2)):
            return source
        current, decided = self.explanandum.facts.instance(self.explanandum.evaluation(case))
        return replace(source.plus(decided), current=current, shared=self._same_for_all)

    @cached_property
    def _same_for_all(self) -> bool:
        """Whether the program can be ground once for all instances, which is an accelerator."""
        program, others = self._program, set(_ABOUT_AN_INSTANCE) - {("current", 2)}
        if self.within is not None or program.needs(*others):
            return False
        return self.explanandum.library.unedited(*FORCES) and grounds_for_any_instance(program.statements)

    def _read(self, atom: Compound) -> int:
        named = Compound(self._program.user_name(atom.name), atom.arguments)
        return self._atoms.setdefault(named, len(self._atoms))

    def result(self, case: Case | None, found: Found[int]) -> Answers:
        """Answers that look the same are given once. They come shortest first, and their atoms in order."""
        atoms, label = sorted(self._atoms, key=_rank), self.explanandum.facts.terms.label
        places = {atom: at for at, atom in enumerate(atoms)}
        place = [places[atom] for atom in self._atoms].__getitem__
        labelled = [(atom.name, tuple(map(label, atom.arguments))) for atom in atoms]
        names = dict.fromkeys([*self._program.shown, *(name for name, _ in self._shown)])
        distinct, answers = {tuple(sorted(set(map(place, answer)))) for answer in found.answers}, []
        for answer in sorted(sorted(distinct), key=len):
            tuples: dict[str, list[tuple[Label, ...]]] = {name: [] for name in names}
            for name, arguments in map(labelled.__getitem__, answer):
                tuples.setdefault(name, []).append(arguments)
            answers.append(Frozen(zip(tuples, map(FrozenList, tuples.values()), strict=True)))
        shares = () if self._population is None else [population_note(self._population)]
        return Answers(
            tuple(answers), found.complete, found.cost if answers else (), notes=(*self._notes(case), *shares)
        )

    def _notes(self, case: Case | None) -> tuple[str, ...]:
        if self.within is not None:
            return (
                f"Influences and holds/3 are of the evaluations within {counted(self.within, 'change')}.",
            )
        about_inputs = self._program.needs(("forces", 3), ("possible", 1), ("holds", 3))
        return (COMPLETE_INPUTS,) if case is None and about_inputs and self.explanandum.model.partial else ()

    def _classifier(self, case: Case | None) -> Source:
        program, facts, about_boxes = self._program, self.explanandum.facts, [("forces", 3), ("possible", 1)]
        text = f"#defined excerpt/0.\n{facts.variables}"
        if program.needs(("holds", 3)):
            text += (
                facts.table()
                if case is None or self.within is None
                else nearby_facts(self.explanandum, case.point, self.within)
            )
        if not program.needs(*about_boxes):
            return Source(text)
        for name, arity in sorted({("box", 1), ("allowed", 3)} - program.defined):
            program.refuse(about_boxes, f"is about boxes; define {name}/{arity}")
        return self.explanandum.backend.forces().plus(text)

    def _instance(self, case: Case) -> tuple[str, bool]:
        """Facts, and rules that pick one answer of a shipped kind for each of keep/1 and change/2.

        Also, whether those answers are complete.
        """
        program, facts, complete = self._program, self.explanandum.facts, True
        text = ""
        if program.needs(*_COUNTERFACTUAL):
            seconds = SECONDS if self.timeout is None else 0.9 * self.timeout
            found = CounterfactualQuestion(self.explanandum, within=self.within, timeout=seconds).ask(case)
            names = dict(zip(facts.schema.names, facts.terms.names, strict=True))
            for kind, edges in (("critical", found.critical), ("potential", found.potential)):
                text += lines(f"{kind}({names[edge.source]},{names[edge.target]})" for edge in edges)
            text += lines(f"relevant({names[name]})" for name in found.relevant)
            complete = not found.undecided or not program.needs(("potential", 2), ("relevant", 1))
        for (name, arity), question in self._picked.items():
            shared = name == "keep" and case in self._implicants
            answers = self._implicants[case] if shared else question.ask(case)
            complete &= answers.complete
            text += f"{{ _pick({name},1..{len(answers)}) }} = 1.\n"
            for number, answer in enumerate(answers, start=1):
                for observation, value in answer.items():
                    o = facts.schema.index[observation]
                    atom = (
                        facts.terms.names[o]
                        if arity == 1
                        else facts.terms.pair(o, facts.schema.code(o, value))
                    )
                    text += f"{name}({atom}) :- _pick({name},{number}).\n"
        return text, complete


def _selection(definition: Definition, program: Program) -> Selection:
    option = "minimal" if definition.maximal is None else "maximal"
    extreme, maximal = list[Signature](), option == "maximal"
    if (given := getattr(definition, option)) is not None:
        signatures = program.signatures()
        extreme = [(name, arity) for name, arity in signatures if given in (name, f"{name}/{arity}")]
        if not extreme:
            raise unknown(f"predicate for {option}=", given, sorted({name for name, _ in signatures}))
        program.refuse(
            ["#minimize", "#heuristic", "#project"], f"would make {option}= wrong; use one or the other"
        )
    elif follows_heuristic(definition) and program.has("#heuristic"):
        extreme, maximal = program.heuristic_sets()
    return Selection(extreme, maximal, optimal=program.has("#minimize"), consequences=definition.consequences)


def _rank(term: Term) -> tuple[Any, ...]:
    if isinstance(term, Compound):
        return 2, term.name, [_rank(argument) for argument in term.arguments]
    return isinstance(term, str), term


def probability_facts(explanandum: Explanandum, case: Case | None, needs: Callable[[Signature], bool]) -> str:
    offered = [("arc", 2), ("marginal", 3), *(() if case is None else _POSTERIOR)]
    return "".join(
        f"#defined {name}/{arity}.\n"
        + lines(f"{name}({atom})" for atom in _probabilities(name, explanandum, case))
        for name, arity in filter(needs, offered)
    )


def _probabilities(name: str, explanandum: Explanandum, case: Case | None) -> Iterator[str]:
    """The arguments of each fact of this predicate."""
    whole, terms, schema = explanandum.whole, explanandum.whole.facts.terms, explanandum.whole.schema

    def scaled(start: str, x: int, probabilities: Array) -> Iterator[str]:
        pairs = zip(terms.values[x], probabilities.tolist(), strict=True)
        return (f"{start},{value},{round(SCALE * p)}" for value, p in pairs)

    if name == "unobserved":
        yield from (terms.names[o] for o in explanandum.unobserved)
    elif name == "arc":
        if whole.model.network is None:
            raise AspxError("arc/2 needs a network, and this classifier has none; use influence/2")
        arcs = (arc for arc in whole.model.network.arcs() if schema.index.keys() >= set(arc))
        yield from (",".join(terms.names[schema.index[x]] for x in arc) for arc in arcs)
    elif name == "marginal" or case is None:
        for x, probabilities in enumerate(probable(whole.model).priors):
            yield from scaled(terms.names[x], x, probabilities)
    elif name == "posterior":
        point = explanandum.partial_point(case)
        for c in schema.classifications:
            yield from scaled(terms.names[c], c, whole.model.probabilities(point[None], c)[0])
    else:
        point = explanandum.partial_point(case)
        changes = schema.values[:, schema.values[1] != point[schema.values[0]]]
        after = np.concatenate([whole.model.probabilities(p, whole.target) for p in changed(point, *changes)])
        possible = ~np.isnan(after[:, 0])
        for (o, u), probabilities in zip(changes.T[possible].tolist(), after[possible], strict=True):
            yield from scaled(terms.pair(o, u), whole.target, probabilities)
