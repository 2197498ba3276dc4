"""Labels as clingo terms, and back."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import clingo

from aspx._errors import AspxError
from aspx._model.domain import Domain
from aspx._model.labels import Label

MAX_DEPTH = 100


class Compound(NamedTuple):
    """An atom, constant, tuple or function term. Unlike a clingo symbol, it is safe to keep and pickle."""

    name: str
    arguments: tuple[Any, ...] = ()


Term: TypeAlias = int | str | Compound


def from_symbol(symbol: clingo.Symbol, depth: int = 0) -> Term:
    if depth > MAX_DEPTH:
        raise AspxError(f"an answer has a term nested over the limit of {MAX_DEPTH} deep; show less of it")
    if symbol.type == clingo.SymbolType.Number:
        return symbol.number
    if symbol.type == clingo.SymbolType.String:
        return symbol.string
    if symbol.type == clingo.SymbolType.Function:
        arguments = tuple(from_symbol(argument, depth + 1) for argument in symbol.arguments)
        return Compound("-" * symbol.negative + symbol.name, arguments)
    return Compound(str(symbol))


def write(term: Term) -> str:
    if isinstance(term, Compound):
        return f"{term.name}({','.join(map(write, term.arguments))})" if term.arguments else term.name
    return str(clingo.String(term) if isinstance(term, str) else term)


class Vocabulary:
    """A term for each label of some variables, which are numbered as given.

    Strings are quoted, integers are numbers, booleans are `true` and `false`, and the missing value is
    `missing`. Any other label is its text, quoted; or `label(Text,N)`, if that text is taken.
    """

    def __init__(self, domains: Iterable[Domain], extending: "Vocabulary | None" = None) -> None:
        domains = list(domains)
        labels = [label for domain in domains for label in (domain.name, *domain.labels)]
        self.labels: dict[Term, Label] = {} if extending is None else dict(extending.labels)
        terms = {(type(label), label): term for term, label in self.labels.items()}  # since 1 == True == 1.0
        for label in sorted(labels, key=lambda label: type(label) is not str):
            if (type(label), label) not in terms:
                term = next(term for term in _spellings(label) if term not in self.labels)
                terms[type(label), label], self.labels[term] = term, label
        names = [terms[type(d.name), d.name] for d in domains]
        values = [[terms[type(label), label] for label in d.labels] for d in domains]
        self.names = [write(term) for term in names]
        self.values = [[write(term) for term in own] for own in values]
        self._variables = {term: variable for variable, term in enumerate(names)}
        self._codes = [{term: code for code, term in enumerate(own)} for own in values]

    def pair(self, variable: int, code: int) -> str:
        """The two arguments that say that a variable has a value."""
        return f"{self.names[variable]},{self.values[variable][code]}"

    def terms(self, variable: int) -> list[Term]:
        return list(self._codes[variable])

    def variable(self, name: Term) -> int:
        return self._variables[name]

    def setting(self, name: Term, value: Term) -> tuple[int, int]:
        """Raises a KeyError if it is no variable and value."""
        variable = self._variables[name]
        return variable, self._codes[variable][value]

    def label(self, term: Term) -> Label:
        """Any term in the user's labels. Their own constants become text, and `f(a,b)` is `("f", a, b)`."""
        if term in self.labels:
            return self.labels[term]
        if not isinstance(term, Compound):
            return term
        arguments = tuple(map(self.label, term.arguments))
        if not term.name:
            return arguments
        return (term.name, *arguments) if arguments else term.name


def _spellings(label: Label) -> Iterator[Term]:
    text = str(label).encode(errors="backslashreplace").decode().replace("\0", "\\0")  # NUL ends a string
    if label is None or isinstance(label, bool):
        yield Compound("missing" if label is None else text.lower())
    elif type(label) is int and abs(label) < 1 << 31:
        yield label
    else:
        yield text
    yield from (Compound("label", (text, count)) for count in itertools.count(2))
