"""Runs a user's program, with whatever it mentions."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from aspx._asp.atoms import Signature
from aspx._asp.facts import Facts, lines
from aspx._asp.program import Program, ProgramText
from aspx._asp.solver import Found, Source, all_answers, consequences, minimal_answers, optimal_answers
from aspx._asp.terms import Compound, Term
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, check_choice, unknown
from aspx._explain import probability_facts
from aspx._kinds.contrastive import ContrastiveQuestion
from aspx._kinds.counterfactual import SECONDS, CounterfactualQuestion
from aspx._kinds.prime_implicants import ImplicantQuestion
from aspx._kinds.question import LIMIT, checked_limit
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._results.base import Frozen, FrozenList
from aspx._results.enumerations import Enumeration

COUNTERFACTUAL = (("critical", 2), ("potential", 2), ("relevant", 1))
ABOUT_AN_INSTANCE = (
    ("current", 2),
    ("keep", 1),
    ("change", 2),
    *COUNTERFACTUAL,
    *probability_facts.ABOUT_AN_INSTANCE,
)


class Selection(NamedTuple):
    """Which answers are wanted, as `Explainer.query` has it."""

    minimal: str | None = None
    maximal: str | None = None
    consequences: str | None = None


def query(
    subject: Subject,
    text: ProgramText,
    case: Case | None,
    selection: Selection,
    limit: int | None,
    timeout: float | None,
) -> Enumeration:
    """The built-in explanations are solved apart and given as facts, so that no program can bend them."""
    most, program = checked_limit(limit, timeout), Program(text, subject.facts)
    check_choice("kind of consequences", selection.consequences, (None, "brave", "cautious"))
    extreme = _extreme(program, selection)
    added = extreme + ([] if program.has("#show") else sorted(program.defined))
    shows = "#show.\n" + lines(f"#show {program.solver_name(s)}/{s[1]}" for s in added)
    program.refuse_choosing_by(
        ("change", 2),
        [subject.facts.words.names[o] for o in subject.schema.observations if subject.schema.sizes[o] > 2],
        added if selection.consequences else extreme,
        bool(selection.consequences),
        "has just one choice of new values for each set, so to choose answers by those values would miss "
        "some; use recourse for the cheapest change, or contrastive with where= (--where)",
    )
    if case is None:
        program.refuse([s for s in ABOUT_AN_INSTANCE if program.needs(s)], "is about an instance; give one")
    try:
        with within(timeout), program.running():
            source, whole = _classifier(subject, program), True
            source = source.plus(probability_facts.probability_facts(subject, case, program.needs))
            if case is not None:
                facts, whole = _instance(subject, program, case, limit and max(limit, LIMIT), timeout)
                source = source.plus(facts).near(case.point)
            found = _solve(program, source.plus(shows), extreme, selection, most)
    except OutOfTime:
        return Enumeration((), False)
    names = dict.fromkeys([*program.shown, *(name for name, _ in added)])
    answers = sorted({tuple(sorted(set(atoms), key=_rank)) for atoms in found.answers}, key=_answer_rank)
    return Enumeration(
        tuple(_labelled(subject.facts, names, atoms) for atoms in answers), found.complete and whole
    )


def _extreme(program: Program, selection: Selection) -> list[Signature]:
    """The predicates whose minimal or maximal sets are wanted."""
    if selection.minimal is not None and selection.maximal is not None:
        raise AspxError("minimal= and maximal= exclude each other; give one")
    option, given = (
        ("minimal", selection.minimal) if selection.maximal is None else ("maximal", selection.maximal)
    )
    if given is None:
        return []
    signatures = program.signatures()
    chosen = [(name, arity) for name, arity in signatures if given in (name, f"{name}/{arity}")]
    if not chosen:
        raise unknown(f"predicate for {option}=", given, sorted({name for name, _ in signatures}))
    program.refuse(
        ["#minimize", "#heuristic", "#project"], f"would make {option}= wrong; use one or the other"
    )
    return chosen


def _solve(
    program: Program, source: Source, extreme: list[Signature], selection: Selection, limit: float
) -> Found[Compound]:
    def read(atom: Compound) -> Compound:
        return Compound(program.user_name(atom.name), atom.arguments) if atom.name else atom

    source, signatures = program.joined(source), [(program.solver_name(s), s[1]) for s in extreme]
    if not extreme:
        if selection.consequences:
            return consequences(source, read, selection.consequences, None)
        return (optimal_answers if program.has("#minimize") else all_answers)(source, read, limit)
    projected = source.plus(lines(f"#project {name}/{arity}" for name, arity in signatures))
    sets = minimal_answers(
        projected, lambda atom: atom, limit, signatures, maximal=selection.maximal is not None
    )
    if not selection.consequences or not sets.answers:
        return Found([list(map(read, answer)) for answer in sets.answers], sets.complete)
    found = consequences(source, read, selection.consequences, (signatures, list(map(set, sets.answers))))
    return Found(found.answers, found.complete and sets.complete)


def _classifier(subject: Subject, program: Program) -> Source:
    text = (
        "#defined excerpt/0.\n"
        + subject.facts.variables
        + (subject.facts.table() if program.needs(("holds", 3)) else "")
    )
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
