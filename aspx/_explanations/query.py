"""Gives the runner a user's definition, with the facts that it mentions and no others.

A program may read the classifier, the instance, probabilities and the built-in explanations. Each is worked
out only if the program needs it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from aspx._arrays import Array, Setting, changed
from aspx._asp.accelerators import Accelerator
from aspx._asp.definition import Definition, follows_heuristic, texts_of
from aspx._asp.facts import Compound, Term, lines
from aspx._asp.grounding import grounds_for_any_instance
from aspx._asp.library import encodings_for, is_copy
from aspx._asp.program import Program
from aspx._asp.solver import Found, Selection, Source
from aspx._asp.syntax import Signature
from aspx._classifiers.network.model import network_of
from aspx._classifiers.network.probable import probable
from aspx._errors import AspxError, a_type, unknown
from aspx._explanations.contrastive import ContrastiveQuestion
from aspx._explanations.counterfactual.nearby import check_within, nearby_facts
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.encoded import EncodedQuestion
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.options import COUNTERFACTUAL_SECONDS, LIMIT
from aspx._explanations.pending import Pending
from aspx._explanations.prime_implicants import ImplicantQuestion
from aspx._explanations.probable_reasons import population_note, population_of, with_likely
from aspx._explanations.question import Question
from aspx._explanations.results import Answer, Enumeration, Frozen, FrozenList
from aspx._explanations.runner import Assembly, EnumeratingQuestion
from aspx._model.population import SCALE, Population
from aspx._variables.labels import Label
from aspx._wording import (
    COMPLETE_INPUTS,
    counted,
    shown,
)

_POSTERIOR = (("posterior", 3), ("posterior_if", 4), ("unobserved", 1))
_COUNTERFACTUAL = (("critical", 2), ("potential", 2), ("relevant", 1))
_KEEP = ("keep", 1)
_CHANGE = ("change", 2)
_ABOUT_AN_INSTANCE = (("current", 2), _KEEP, _CHANGE, *_COUNTERFACTUAL, *_POSTERIOR)
# A cost with more levels than this is an ordering, and no figure to read.
_MOST_LEVELS = 3


@dataclass(frozen=True, repr=False)
class Answers(Enumeration):
    """The answer sets of a user's definition.

    Each answer maps the shown predicates to their argument tuples.

    `cost` has what a #minimize comes to in each of them, highest level first. It is empty if there is none.
    """

    cost: tuple[int, ...] = ()

    _so_far_unproved = "best"

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "cost" or value}

    def _summary(self) -> Iterator[str]:
        if self and 0 < len(self.cost) <= _MOST_LEVELS:
            yield f"{counted(len(self), 'answer')}, at a cost of {', '.join(map(str, self.cost))}"
        else:
            yield from super()._summary()

    def _describe(self, answer: Answer, index: int | None) -> str:
        return atoms_in_words(answer)


def atoms_in_words(answer: Answer) -> str:
    """Write the atoms that an answer shows."""
    atoms = []
    for predicate, tuples in answer.items():
        for arguments in tuples:
            inside = ", ".join(map(shown, arguments))
            atoms.append(f"{predicate}({inside})" if arguments else str(predicate))
    return "  ".join(atoms) or "(nothing shown)"


class DefinitionQuestion(EnumeratingQuestion[Answers]):
    """The built-in explanations are solved apart and given as facts, so that no program can bend them."""

    kind = "query"
    program: Program

    def __init__(self, explanandum: Explanandum, *, definition: Definition, **given: Any) -> None:
        self.definition = definition
        super().__init__(explanandum, **given)

    @classmethod
    def about(cls, explanandum: Explanandum, options: Mapping[str, Any]) -> Question[Any]:
        """Make the question. A mere copy of prime_implicants.lp is answered as the shipped kind is."""
        if _CopiedImplicants.suits(explanandum, options):
            bounds = {name: options[name] for name in ("limit", "timeout") if name in options}
            return _CopiedImplicants(explanandum, **bounds)
        return super().about(explanandum, options)

    def prepare(self) -> None:
        constants, pending = self.options.constants, self.options.pending
        if not isinstance(constants, Mapping | None):
            raise AspxError(f"constants must be a mapping, such as {{'k': 2}}, not {a_type(constants)}")
        self._within: int | None = self.options.within
        self._pending = None if pending is None else Pending(self.explanandum, pending)
        if self._pending is not None:
            self.explanandum = self._pending.awaited()
        if self._within is not None:
            self.explanandum = self.explanandum.layered
            check_within(self.explanandum.schema, self._within)

        texts = self.explanandum.library.included(texts_of(self.definition))
        self.program = Program(texts, self.explanandum.facts, constants)
        self._assembly = Assembly(self.explanandum, self.program)
        self._selection = _selection(self.definition, self.program)
        self._shown = self._implicitly_shown()
        self._refuse_choosing_by_new_values()
        self._built_in = self._built_in_questions()
        self._population = self._population_if_needed()
        self._implicants: Mapping[Case, Enumeration] = {}
        # Each atom that any answer has shown. An answer is a list of their numbers.
        self._atoms: dict[Compound, int] = {}
        # Whether the latest source had the whole of each built-in explanation that it reads.
        self._built_in_complete = True

    def _implicitly_shown(self) -> list[Signature]:
        """List the predicates that are shown unasked.

        Those are the one in minimal= or maximal=, and all that the program defines if it has no #show. One
        that asks for minimal sets by a #heuristic shows just what it would in stock clingo.
        """
        shown: list[Signature] = []
        if not follows_heuristic(self.definition):
            shown += self._selection.extreme
        if not self.program.has("#show"):
            shown += sorted(self.program.defined)
        return shown

    def _refuse_choosing_by_new_values(self) -> None:
        """Refuse a program that selects answers by the values in change/2, if those could be others."""
        facts = self.explanandum.facts
        selection = self._selection
        many_valued = [facts.terms.names[o] for o in facts.schema.observations if facts.schema.sizes[o] > 2]
        compared = [*self._shown, *selection.extreme] if selection.consequences else selection.extreme
        self.program.refuse_choosing_by(
            _CHANGE,
            many_valued,
            compared,
            bool(selection.consequences),
            "has just one choice of new values for each set, so to choose answers by those values would miss "
            "some; use recourse for the cheapest change, or contrastive with where= (--where)",
        )

    def _built_in_questions(self) -> dict[Signature, EncodedQuestion[Any]]:
        """Set up the questions whose answers the program reads as keep/1 and change/2."""
        limit = None if self.limit is None else max(self.limit, LIMIT)
        questions: dict[Signature, EncodedQuestion[Any]] = {}
        if self.program.needs(_KEEP):
            questions[_KEEP] = ImplicantQuestion(self.explanandum, limit=limit)
        if self.program.needs(_CHANGE):
            questions[_CHANGE] = ContrastiveQuestion(self.explanandum, limit=limit)
        return questions

    def _population_if_needed(self) -> Population | None:
        """Give the population for likely/4, if the program reads that and defines what it is about."""
        program = self.program
        if not program.needs(("likely", 4)):
            return None
        for name, arity in sorted({("box", 1), ("allowed", 3), ("level", 1)} - program.defined):
            program.refuse([("likely", 4)], f"is about boxes and a level; define {name}/{arity}")
        if self._pending is not None:
            raise AspxError("likely/4 is about recorded observations; leave pending= out")
        return population_of(self.explanandum, self.options.among)

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        """Answer none of the cases, but find their prime implicants together if the program reads keep/1."""
        if _KEEP in self._built_in and self._pending is None:
            self._implicants = self._built_in[_KEEP].answer_together(cases)
        return {}

    def search(self, case: Case | None) -> Found[int]:
        """Solve the program for a case, or with no case for the whole classifier."""
        self._atoms = {}
        if case is None:
            self.refuse_what_needs_an_instance()
        elif self._pending is not None:
            case = self._pending.start(self.explanandum, case)
        found = super().search(cast(Case, case))
        return found._replace(complete=found.complete and self._built_in_complete)

    def selection(self) -> Selection:
        extreme = [
            (self.program.solver_name((name, arity)), arity) for name, arity in self._selection.extreme
        ]
        return self._selection._replace(extreme=extreme)

    def attempts(self, case: Case, source: Source) -> Iterator[Source]:
        """If only the extreme or the optimal answer sets count, any other is an answer so far."""
        selection = self._selection
        if (selection.extreme or selection.optimal) and not selection.consequences:
            yield self.shared(source)

    def refuse_what_needs_an_instance(self) -> None:
        needed = list(filter(self.program.needs, _ABOUT_AN_INSTANCE))
        self.program.refuse(needed, "is about an instance; give one")
        if self._within is not None or self._pending is not None:
            raise AspxError("within= and pending= are about an instance; give one")

    def source(self, case: Case | None) -> Source:
        """Join the program to all that it reads."""
        program = self.program
        shows = lines(f"#show {program.solver_name((name, arity))}/{arity}" for name, arity in self._shown)
        source = self._classifier(case)
        source = source.plus(probability_facts(self.explanandum, case, program.needs) + "#show.\n" + shows)
        if self._population is not None:
            level = program.solver_name(("level", 1))
            source = with_likely(source, self.explanandum, self._population, level)
        if case is not None:
            explanations, self._built_in_complete = self._built_in_explanations(case)
            source = source.plus(explanations)
        return self._assembly.source(source, case)

    def grounds_once(self, source: Source) -> bool:
        # With the layers left open, a propagator would be asked about every value of each.
        layers_on_demand = source.on_demand is not None and len(self.explanandum.schema.classifications) > 1
        return bool(source.current) and self._same_for_all and not layers_on_demand

    @cached_property
    def _same_for_all(self) -> bool:
        """Whether the program reads nothing of the instance but current/2, and can be ground without that."""
        program = self.program
        others = set(_ABOUT_AN_INSTANCE) - {("current", 2)}
        if self._within is not None or program.needs(*others):
            return False
        is_on = Accelerator.GROUNDING_ONCE.is_on(self.explanandum.library)
        return is_on and grounds_for_any_instance(program.statements)

    def read(self, atom: Compound) -> int:
        """Give a shown atom its number, under the name that the user wrote."""
        named = Compound(self.program.user_name(atom.name), atom.arguments)
        return self._atoms.setdefault(named, len(self._atoms))

    def result(self, case: Case | None, found: Found[int]) -> Answers:
        answers = self._labelled(found.answers)
        notes = self._notes(case)
        if self._population is not None:
            notes += (population_note(self._population),)
        cost = found.cost if answers else ()
        return Answers(answers, found.complete, cost, notes=notes)

    def _labelled(self, numbered: list[list[int]]) -> tuple[Frozen, ...]:
        """Turn each list of atoms' numbers into a mapping from predicates to their argument tuples.

        Answers that look the same are given once. They come shortest first, and their atoms in order.
        """
        # Each atom is sorted and labelled once, however many answers show it.
        atoms = sorted(self._atoms, key=_sort_key)
        label = self.explanandum.facts.terms.label
        labelled = [(atom.name, tuple(map(label, atom.arguments))) for atom in atoms]
        rank_of_atom = {atom: rank for rank, atom in enumerate(atoms)}
        rank_of_number = [rank_of_atom[atom] for atom in self._atoms]

        distinct = set()
        for numbers in numbered:
            ranks = set(map(rank_of_number.__getitem__, numbers))
            distinct.add(tuple(sorted(ranks)))

        predicates = dict.fromkeys([*self.program.shown, *(name for name, _ in self._shown)])
        answers = []
        for answer in sorted(sorted(distinct), key=len):
            tuples: dict[str, list[tuple[Label, ...]]] = {name: [] for name in predicates}
            for rank in answer:
                name, arguments = labelled[rank]
                tuples.setdefault(name, []).append(arguments)
            answers.append(Frozen(zip(tuples, map(FrozenList, tuples.values()), strict=True)))
        return tuple(answers)

    def _notes(self, case: Case | None) -> tuple[str, ...]:
        """Say which inputs the answers are about, where that is not all of them."""
        if self._within is not None:
            return (
                f"Influences and holds/3 are of the evaluations within {counted(self._within, 'change')}.",
            )
        about_inputs = self.program.needs(("holds", 3)) or encodings_for(self.program.needs)
        if case is None and about_inputs and self.explanandum.model.partial:
            return (COMPLETE_INPUTS,)
        return ()

    def _classifier(self, case: Case | None) -> Source:
        """Describe the classifier: its variables, and any table, boxes or points that the program reads."""
        program = self.program
        facts = self.explanandum.facts
        text = "#defined excerpt/0.\n"
        if program.needs(("holds", 3)):
            if case is None or self._within is None:
                text += facts.table()
            else:
                text += nearby_facts(self.explanandum, case.point, self._within)
        program.check_questions()
        return self._assembly.classifier().plus(text)

    def _built_in_explanations(self, case: Case) -> tuple[str, bool]:
        """Write out the built-in explanations that the program reads, and say whether they are complete."""
        text = ""
        complete = True
        if self.program.needs(*_COUNTERFACTUAL):
            text, complete = self._counterfactual_facts(case)
        for signature, question in self._built_in.items():
            if signature == _KEEP and case in self._implicants:
                answers = self._implicants[case]
            else:
                answers = question.ask(case)
            text += self._pick_one(signature, answers)
            complete &= answers.complete
        return text, complete

    def _counterfactual_facts(self, case: Case) -> tuple[str, bool]:
        """Write critical/2, potential/2 and relevant/1, and say whether those that are read are complete."""
        facts = self.explanandum.facts
        seconds = COUNTERFACTUAL_SECONDS if self.timeout is None else 0.9 * self.timeout
        found = CounterfactualQuestion(self.explanandum, within=self._within, timeout=seconds).ask(case)
        names = dict(zip(facts.schema.names, facts.terms.names, strict=True))
        text = lines(f"critical({names[edge.source]},{names[edge.target]})" for edge in found.critical)
        text += lines(f"potential({names[edge.source]},{names[edge.target]})" for edge in found.potential)
        text += lines(f"relevant({names[name]})" for name in found.relevant)
        complete = not found.undecided or not self.program.needs(("potential", 2), ("relevant", 1))
        return text, complete

    def _pick_one(self, signature: Signature, answers: Enumeration) -> str:
        """Write rules by which each answer set holds just one of these answers, as keep/1 or change/2."""
        facts = self.explanandum.facts
        name, _ = signature
        text = f"{{ _pick({name},1..{len(answers)}) }} = 1.\n"
        for number, answer in enumerate(answers, start=1):
            for observation, value in answer.items():
                o = facts.schema.index[observation]
                if signature == _KEEP:
                    arguments = facts.terms.names[o]
                else:
                    arguments = facts.terms.pair(o, facts.schema.code(o, value))
                text += f"{name}({arguments}) :- _pick({name},{number}).\n"
        return text


class _CopiedImplicants(ImplicantQuestion):
    """Runs a user's copy of prime_implicants.lp as the shipped kind, and gives the `Answers` of a query.

    This is an accelerator. Comments and layout apart, the copy must have the same rules and the same #show.
    """

    @staticmethod
    def suits(explanandum: Explanandum, options: Mapping[str, Any]) -> bool:
        """Say whether a query's options ask for no more than what that encoding defines."""
        definition = options["definition"]
        extras = [definition.minimal, definition.maximal, definition.consequences]
        extras += [options.get(name) for name in ("within", "pending", "among")]
        if any(extra is not None for extra in extras) or not follows_heuristic(definition):
            return False
        constants = options.get("constants")
        if constants is not None and (not isinstance(constants, Mapping) or constants):
            return False
        text, *others = explanandum.library.included(texts_of(definition))
        is_on = Accelerator.COPIED_IMPLICANTS.is_on(explanandum.library)
        return is_on and not others and is_copy(text.content, "prime_implicants", shown=_KEEP)

    def search(self, case: Case) -> Found[Setting]:
        found = super().search(case)
        if found.so_far is None:
            return found
        (so_far,) = self.ordered([found.so_far])
        return found._replace(so_far=so_far)

    def ordered(self, answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
        """Order the answers, and the observations in each, as a query does its atoms."""
        facts = self.explanandum.facts
        keys = list(map(_sort_key, facts.terms.name_terms()))
        settings = sorted(facts.settings, key=lambda setting: keys[setting[0]])
        rank_of = {setting: rank for rank, setting in enumerate(settings)}
        ranked = sorted(sorted(map(rank_of.__getitem__, answer)) for answer in answers)
        return [list(map(settings.__getitem__, ranks)) for ranks in sorted(ranked, key=len)]

    def labelled(self, answers: Iterable[Iterable[Setting]]) -> tuple[Frozen, ...]:
        arguments = [(name,) for name in self.explanandum.schema.names]
        return tuple(Frozen(keep=FrozenList([arguments[o] for o, _ in answer])) for answer in answers)

    def result_of(self, case: Case, answers: Iterable[Frozen], complete: bool) -> Any:
        return Answers(tuple(answers), complete)


def _selection(definition: Definition, program: Program) -> Selection:
    """Work out which answer sets a definition asks for, from its options and its program's directives."""
    maximal = definition.maximal is not None
    option = "maximal" if maximal else "minimal"
    given = definition.maximal if maximal else definition.minimal
    extreme: list[Signature] = []
    if given is not None:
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


def _sort_key(term: Term) -> tuple[Any, ...]:
    """Order terms with numbers first, then strings, and then compounds by name and arguments."""
    if isinstance(term, Compound):
        return 2, term.name, [_sort_key(argument) for argument in term.arguments]
    if isinstance(term, str):
        return 1, term
    return 0, term


def probability_facts(explanandum: Explanandum, case: Case | None, needs: Callable[[Signature], bool]) -> str:
    """Write the facts about the network and its probabilities that a program `needs`."""
    text = ""
    if needs(("arc", 2)):
        text += _facts("arc", 2, _arcs(explanandum.whole))
    if needs(("marginal", 3)):
        text += _facts("marginal", 3, _marginals(explanandum.whole))
    if case is None:
        return text
    if needs(("posterior", 3)):
        text += _facts("posterior", 3, _posteriors(explanandum, case))
    if needs(("posterior_if", 4)):
        text += _facts("posterior_if", 4, _posteriors_if(explanandum, case))
    if needs(("unobserved", 1)):
        names = explanandum.whole.facts.terms.names
        text += _facts("unobserved", 1, (names[o] for o in explanandum.unobserved))
    return text


def _facts(name: str, arity: int, arguments: Iterable[str]) -> str:
    """Declare a predicate, and write a fact of it for each string of arguments."""
    return f"#defined {name}/{arity}.\n" + lines(f"{name}({each})" for each in arguments)


def _arcs(whole: Explanandum) -> Iterator[str]:
    """Yield the arguments of arc/2: the network's arcs between variables of the classifier."""
    if not whole.model.has_network:
        raise AspxError("arc/2 needs a network, and this classifier has none; use influence/2")
    names = whole.facts.terms.names
    index = whole.schema.index
    for parent, child in network_of(whole.model).arcs():
        if parent in index and child in index:
            yield f"{names[index[parent]]},{names[index[child]]}"


def _marginals(whole: Explanandum) -> Iterator[str]:
    """Yield the arguments of marginal/3: each variable's distribution before any finding."""
    terms = whole.facts.terms
    for variable, probabilities in enumerate(probable(whole.model).priors):
        yield from _distribution(terms.names[variable], terms.values[variable], probabilities)


def _posteriors(explanandum: Explanandum, case: Case) -> Iterator[str]:
    """Yield the arguments of posterior/3: each classification's distribution, given the findings."""
    whole = explanandum.whole
    terms = whole.facts.terms
    point = explanandum.partial_point(case)
    for c in whole.schema.classifications:
        probabilities = whole.model.probabilities(point[None], c)[0]
        yield from _distribution(terms.names[c], terms.values[c], probabilities)


def _posteriors_if(explanandum: Explanandum, case: Case) -> Iterator[str]:
    """Yield the arguments of posterior_if/4: the target's distribution after each possible single change."""
    whole = explanandum.whole
    terms = whole.facts.terms
    point = explanandum.partial_point(case)
    observations, codes = whole.schema.values
    changes = whole.schema.values[:, codes != point[observations]]
    batches = changed(point, *changes)
    after = np.concatenate([whole.model.probabilities(points, whole.target) for points in batches])
    possible = ~np.isnan(after[:, 0])
    for (o, code), probabilities in zip(changes.T[possible].tolist(), after[possible], strict=True):
        yield from _distribution(terms.pair(o, code), terms.values[whole.target], probabilities)


def _distribution(prefix: str, values: Iterable[str], probabilities: Array) -> Iterator[str]:
    """Yield the prefix with each value and its probability, scaled to a whole number."""
    for value, probability in zip(values, probabilities.tolist(), strict=True):
        yield f"{prefix},{value},{round(SCALE * probability)}"
