"""Runs a user's program, with whatever it mentions."""

from collections.abc import Iterable, Mapping
from typing import Any

from aspx._asp.atoms import Signature
from aspx._asp.facts import Facts, lines
from aspx._asp.program import Program
from aspx._asp.solver import Budget, Found, all_answers, minimal_answers, optimal_answers
from aspx._asp.terms import Compound, Term
from aspx._errors import unknown
from aspx._explain.contrastive import contrastive
from aspx._explain.prime_implicants import prime_implicants
from aspx._model.arrays import Codes
from aspx._model.labels import Label
from aspx._results.base import Frozen, FrozenList
from aspx._results.counterfactual import Counterfactual
from aspx._results.enumerations import Enumeration

COUNTERFACTUAL = (("critical", 2), ("potential", 2), ("relevant", 1))
ABOUT_AN_INSTANCE = (("current", 2), ("keep", 1), ("change", 2), *COUNTERFACTUAL)

# The most built-in answers that a program may range over, if its own limit is lower.
_MOST_CHOICES = 10_000


def query(
    facts: Facts,
    program: Program,
    evaluation: Codes | None,
    counterfactual: Counterfactual | None,
    minimal: str | None,
    budget: Budget,
) -> Enumeration:
    """The built-in explanations are solved apart and given as facts, so that no program can bend them."""
    minimised = _minimised(program, minimal)
    text, whole = _classifier_facts(facts, program), True
    if evaluation is None:
        program.refuse([s for s in ABOUT_AN_INSTANCE if program.needs(s)], "is about an instance; give one")
    else:
        choices, whole = _choices(facts, program, evaluation, budget)
        text += facts.current(evaluation) + choices + _counterfactual_facts(facts, counterfactual)
    added = minimised + ([] if program.has("#show") else sorted(program.defined))
    text += "#show.\n" + lines(f"#show {program.solver_name(s)}/{s[1]}" for s in added)
    with program.running():
        found = _solve(program, text, minimised, budget)
    names = dict.fromkeys([*program.shown, *(name for name, _ in added)])
    answers = sorted({tuple(sorted(set(atoms), key=_rank)) for atoms in found.answers}, key=_answer_rank)
    return Enumeration(tuple(_labelled(facts, names, atoms) for atoms in answers), found.complete and whole)


def _minimised(program: Program, minimal: str | None) -> list[Signature]:
    if minimal is None:
        return []
    signatures = program.signatures()
    chosen = [(name, arity) for name, arity in signatures if minimal in (name, f"{name}/{arity}")]
    if not chosen:
        raise unknown("predicate for minimal=", minimal, sorted({name for name, _ in signatures}))
    program.refuse(["#minimize", "#heuristic", "#project"], "would make minimal= wrong; use one or the other")
    return chosen


def _solve(program: Program, text: str, minimised: list[Signature], budget: Budget) -> Found[Compound]:
    def read(atom: Compound) -> Compound:
        return Compound(program.user_name(atom.name), atom.arguments) if atom.name else atom

    if minimised:
        signatures = [(program.solver_name(s), s[1]) for s in minimised]
        text += lines(f"#project {name}/{arity}" for name, arity in signatures)
        return minimal_answers(program.source(text), read, budget, of=signatures)
    return (optimal_answers if program.has("#minimize") else all_answers)(program.source(text), read, budget)


def _classifier_facts(facts: Facts, program: Program) -> str:
    text = facts.variables
    if program.needs(("holds", 3)):
        text += facts.table()
    if program.needs(("forces", 3), ("possible", 1)):
        for needed in sorted({("box", 1), ("allowed", 3)} - program.defined):
            program.refuse(
                [("forces", 3), ("possible", 1)], f"is about boxes; define {needed[0]}/{needed[1]}"
            )
        text += facts.forces()
    return text


def _counterfactual_facts(facts: Facts, explanation: Counterfactual | None) -> str:
    if explanation is None:
        return ""
    names = {name: facts.words.names[x] for name, x in facts.schema.index.items()}
    edges = (("critical", explanation.critical), ("potential", explanation.potential))
    atoms = [f"{kind}({names[edge.source]},{names[edge.target]})" for kind, own in edges for edge in own]
    return lines([*atoms, *(f"relevant({names[name]})" for name in explanation.relevant)])


def _choices(facts: Facts, program: Program, evaluation: Codes, budget: Budget) -> tuple[str, bool]:
    """Rules that pick one prime implicant for keep/1, and one contrastive explanation for change/2."""
    text, whole = "", True
    budget = Budget(max(budget.limit, _MOST_CHOICES), budget.deadline)
    for name, arity, explain in (("keep", 1, prime_implicants), ("change", 2, contrastive)):
        if program.needs((name, arity)):
            answers = explain(facts, evaluation, budget)
            whole &= answers.complete
            text += f"{{ _pick({name},1..{len(answers)}) }} = 1.\n"
            text += lines(
                f"{name}({_arguments(facts, item, arity)}) :- _pick({name},{number})"
                for number, answer in enumerate(answers, start=1)
                for item in answer.items()
            )
    return text, whole


def _arguments(facts: Facts, item: tuple[Label, Label], arity: int) -> str:
    o = facts.schema.index[item[0]]
    return facts.words.names[o] if arity == 1 else facts.words.pair(o, facts.schema.code(o, item[1]))


def _rank(term: Term) -> tuple[Any, ...]:
    if isinstance(term, Compound):
        return 2, term.name, [_rank(argument) for argument in term.arguments]
    return isinstance(term, str), term


def _answer_rank(atoms: tuple[Compound, ...]) -> tuple[Any, ...]:
    return len(atoms), [_rank(atom) for atom in atoms]


def _labelled(facts: Facts, names: Iterable[str], atoms: Iterable[Compound]) -> Mapping[str, Any]:
    tuples: dict[str, list[tuple[Label, ...]]] = {name: [] for name in names}
    for atom in atoms:
        tuples.setdefault(atom.name, []).append(tuple(map(facts.words.label, atom.arguments)))
    return Frozen({name: FrozenList(own) for name, own in tuples.items()})
