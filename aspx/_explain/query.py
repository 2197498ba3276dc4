"""Runs a user's program, with whatever it mentions."""

from collections.abc import Iterable, Mapping
from typing import Any

from aspx._asp.atoms import Signature
from aspx._asp.facts import Facts, lines
from aspx._asp.program import Program, ProgramText
from aspx._asp.solver import Found, Source, all_answers, minimal_answers, optimal_answers
from aspx._asp.terms import Compound, Term
from aspx._clock import OutOfTime, within
from aspx._errors import unknown
from aspx._kinds.contrastive import ContrastiveQuestion
from aspx._kinds.counterfactual import SECONDS, CounterfactualQuestion
from aspx._kinds.prime_implicants import ImplicantQuestion
from aspx._kinds.question import LIMIT, checked_limit
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._results.base import Frozen, FrozenList
from aspx._results.enumerations import Enumeration

COUNTERFACTUAL = (("critical", 2), ("potential", 2), ("relevant", 1))
ABOUT_AN_INSTANCE = (("current", 2), ("keep", 1), ("change", 2), *COUNTERFACTUAL)


def query(
    subject: Subject,
    text: ProgramText,
    case: Case | None,
    minimal: str | None,
    limit: int | None,
    timeout: float | None,
) -> Enumeration:
    """The built-in explanations are solved apart and given as facts, so that no program can bend them."""
    most, program = checked_limit(limit, timeout), Program(text, subject.facts)
    minimised = _minimised(program, minimal)
    added = minimised + ([] if program.has("#show") else sorted(program.defined))
    shows = "#show.\n" + lines(f"#show {program.solver_name(s)}/{s[1]}" for s in added)
    if case is None:
        program.refuse([s for s in ABOUT_AN_INSTANCE if program.needs(s)], "is about an instance; give one")
    try:
        with within(timeout), program.running():
            source, whole = _classifier(subject, program), True
            if case is not None:
                facts, whole = _instance(subject, program, case, limit and max(limit, LIMIT), timeout)
                source = source.plus(facts).near(case.point)
            found = _solve(program, source.plus(shows), minimised, most)
    except OutOfTime:
        return Enumeration((), False)
    names = dict.fromkeys([*program.shown, *(name for name, _ in added)])
    answers = sorted({tuple(sorted(set(atoms), key=_rank)) for atoms in found.answers}, key=_answer_rank)
    return Enumeration(
        tuple(_labelled(subject.facts, names, atoms) for atoms in answers), found.complete and whole
    )


def _minimised(program: Program, minimal: str | None) -> list[Signature]:
    if minimal is None:
        return []
    signatures = program.signatures()
    chosen = [(name, arity) for name, arity in signatures if minimal in (name, f"{name}/{arity}")]
    if not chosen:
        raise unknown("predicate for minimal=", minimal, sorted({name for name, _ in signatures}))
    program.refuse(["#minimize", "#heuristic", "#project"], "would make minimal= wrong; use one or the other")
    return chosen


def _solve(program: Program, source: Source, minimised: list[Signature], limit: float) -> Found[Compound]:
    def read(atom: Compound) -> Compound:
        return Compound(program.user_name(atom.name), atom.arguments) if atom.name else atom

    if minimised:
        signatures = [(program.solver_name(s), s[1]) for s in minimised]
        source = source.plus(lines(f"#project {name}/{arity}" for name, arity in signatures))
        return minimal_answers(program.joined(source), read, limit, of=signatures)
    return (optimal_answers if program.has("#minimize") else all_answers)(program.joined(source), read, limit)


def _classifier(subject: Subject, program: Program) -> Source:
    text = subject.facts.variables + (subject.facts.table() if program.needs(("holds", 3)) else "")
    if not program.needs(("forces", 3), ("possible", 1)):
        return Source(text)
    for name, arity in sorted({("box", 1), ("allowed", 3)} - program.defined):
        program.refuse([("forces", 3), ("possible", 1)], f"is about boxes; define {name}/{arity}")
    return subject.backend.forces().plus(text)


def _instance(
    subject: Subject, program: Program, case: Case, limit: int | None, timeout: float | None
) -> tuple[str, bool]:
    """Facts, with rules that pick a prime implicant for keep/1 and a contrastive explanation for change/2.

    Also, whether those are complete.
    """
    facts, whole = subject.facts, True
    text = facts.current(subject.evaluation(case)) if program.needs(("current", 2)) else ""
    if program.needs(*COUNTERFACTUAL):
        found = CounterfactualQuestion(subject, timeout=SECONDS if timeout is None else 0.9 * timeout).ask(
            case
        )
        names = dict(zip(facts.schema.names, facts.words.names, strict=True))
        edges = (("critical", found.critical), ("potential", found.potential))
        text += lines(
            f"{kind}({names[edge.source]},{names[edge.target]})" for kind, own in edges for edge in own
        )
        text += lines(f"relevant({names[name]})" for name in found.relevant)
        whole = found.complete or not program.needs(("potential", 2), ("relevant", 1))
    for name, arity, question in (("keep", 1, ImplicantQuestion), ("change", 2, ContrastiveQuestion)):
        if program.needs((name, arity)):
            answers = question(subject, limit=limit).ask(case)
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
