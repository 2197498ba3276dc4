"""Labels as clingo terms and back, and a classifier's variables and evaluations as facts."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import clingo

from aspx._arrays import Array, Codes
from aspx._errors import AspxError, spell_count
from aspx._model.model import Model
from aspx._tuning import TUNING
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, PendingValue, plain
from aspx._variables.schema import Schema

MAX_DEPTH = 100


class Compound(NamedTuple):
    """An atom, constant, tuple or function term. Unlike a clingo symbol, it is safe to keep and pickle."""

    name: str
    arguments: tuple[Any, ...] = ()


Term: TypeAlias = int | str | Compound


def from_symbol(symbol: clingo.Symbol, depth: int = 0) -> Term:
    """Copy a clingo symbol into a term of plain Python values."""
    if depth > MAX_DEPTH:
        raise AspxError(f"an answer has a term nested over the limit of {MAX_DEPTH} deep; show less of it")
    if symbol.type == clingo.SymbolType.Number:
        return symbol.number
    if symbol.type == clingo.SymbolType.String:
        return symbol.string
    if symbol.type == clingo.SymbolType.Function:
        arguments = tuple(from_symbol(argument, depth + 1) for argument in symbol.arguments)
        return Compound(f"-{symbol.name}" if symbol.negative else symbol.name, arguments)
    return Compound(str(symbol))


def write(term: Term) -> str:
    """Spell a term as it would stand in a program."""
    if isinstance(term, Compound):
        if not term.arguments:
            return term.name
        return f"{term.name}({','.join(map(write, term.arguments))})"
    if isinstance(term, str) and term.isprintable() and '"' not in term and "\\" not in term:
        return f'"{term}"'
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
        # Strings choose first, so that no other label takes their text.
        for label in sorted(labels, key=lambda label: type(label) is not str):
            if (type(label), label) not in terms:
                term = next(term for term in _spellings(label) if term not in self.labels)
                terms[type(label), label] = term
                self.labels[term] = label
        names = [terms[type(domain.name), domain.name] for domain in domains]
        values = [[terms[type(label), label] for label in domain.labels] for domain in domains]
        self.names = [write(term) for term in names]
        self.values = [list(map(write, domain)) for domain in values]
        self._variables = {term: variable for variable, term in enumerate(names)}
        self._codes = [{term: code for code, term in enumerate(domain)} for domain in values]

    def pair(self, variable: int, code: int) -> str:
        """Write the two arguments that say that a variable has a value."""
        return f"{self.names[variable]},{self.values[variable][code]}"

    def value_terms(self, variable: int) -> list[Term]:
        """List the terms of a variable's values, in order of code."""
        return list(self._codes[variable])

    def name_terms(self) -> list[Term]:
        """List the terms of the variables' names, in order of number."""
        return list(self._variables)

    def variable(self, name: Term) -> int:
        """Find the number of the variable that a term names."""
        return self._variables[name]

    def setting(self, name: Term, value: Term) -> tuple[int, int]:
        """Find the variable and code that two terms name. Raises a KeyError if they name none."""
        variable = self._variables[name]
        return variable, self._codes[variable][value]

    def spelling(self, value: Any, what: str) -> str:
        """Spell a label, or any text, whole number or tuple of those, as a program would.

        Text that is no label may be in quotes already, or be the digits of a number. `what` names the value
        in an error.
        """
        value = plain(value)
        for term, label in self.labels.items():
            if type(label) is type(value) and label == value:
                return write(term)
        if isinstance(value, tuple):
            return f"({''.join(f'{self.spelling(part, what)},' for part in value)})"
        if isinstance(value, str):
            if re.fullmatch(r"-?\d{1,10}", value):
                return self.spelling(int(value), what)
            quoted = re.fullmatch(r'"(.*)"', value)
            if quoted:
                return write(next(_spellings(quoted[1])))
        if not (isinstance(value, str | None) or (isinstance(value, int) and abs(value) < 1 << 31)):
            raise AspxError(f"the {what} must be a label, text or a whole number of 32 bits, not {value!r}")
        return write(next(_spellings(value)))

    def label(self, term: Term) -> Label:
        """Translate any term to the user's labels.

        Other constants become text, and `f(a,b)` is `("f", a, b)`.
        """
        if term in self.labels and not isinstance(self.labels[term], PendingValue):
            return self.labels[term]
        if not isinstance(term, Compound):
            return term
        arguments = tuple(map(self.label, term.arguments))
        if not term.name:
            return arguments
        return (term.name, *arguments) if arguments else term.name


def _spellings(label: Label) -> Iterator[Term]:
    """Yield the terms that could stand for a label, best first and without end."""
    text = str(label).encode(errors="backslashreplace").decode().replace("\0", "\\0")  # NUL ends a string
    if isinstance(label, bool | PendingValue | None):
        yield Compound("missing" if label is None else text.lower())
    elif type(label) is int and abs(label) < 1 << 31:
        yield label
    else:
        yield text
    yield from (Compound("label", (text, count)) for count in itertools.count(2))


def lines(facts: Iterable[str]) -> str:
    """Write each fact on a line of its own, with its full stop."""
    return "".join(f"{fact}.\n" for fact in facts)


_VOCABULARIES: WeakKeyDictionary[Schema, Vocabulary] = WeakKeyDictionary()


def _vocabulary(schema: Schema) -> Vocabulary:
    """Give a schema's terms, which all its explainers share."""
    if schema not in _VOCABULARIES:
        _VOCABULARIES[schema] = Vocabulary(schema.domains)
    return _VOCABULARIES[schema]


class Facts:
    """The facts of one model and explanandum. A part of a model keeps the terms of the `whole`."""

    def __init__(self, model: Model, target: int, whole: "Facts | None" = None) -> None:
        self.model = model
        self.schema = model.schema
        self.target = target
        self.terms: Vocabulary = (
            _vocabulary(self.schema) if whole is None else Vocabulary(self.schema.domains, whole.terms)
        )
        # The names of the whole's observations that this part leaves out.
        self.unobserved: set[str] = (
            set() if whole is None else set(whole.terms.names[: whole.schema.width]) - set(self.terms.names)
        )
        # The model before any uncertain findings were put in it.
        self.certain: Model | None = model.certain if whole is None else whole.certain

    @cached_property
    def settings(self) -> list[tuple[int, int]]:
        """Every variable with each of its codes."""
        return [(x, code) for x, size in enumerate(self.schema.sizes) for code in range(size)]

    @cached_property
    def roles(self) -> str:
        """The facts that say which variables are observations, classifications and the explanandum."""
        observations = self.unary("observation", self.schema.observations)
        classifications = self.unary("classification", self.schema.classifications)
        return observations + classifications + self.unary("explanandum", [self.target])

    @cached_property
    def variables(self) -> str:
        """The facts of `roles`, and domain/2 for every value."""
        return self.roles + self.binary("domain", self.settings)

    @cached_property
    def influences(self) -> str:
        """The influence/2 facts, one for each edge of the model."""
        return lines(f"influence({self.terms.names[a]},{self.terms.names[b]})" for a, b in self.model.edges)

    def unary(self, predicate: str, variables: Iterable[int]) -> str:
        """Write a fact `predicate(Variable)` for each variable."""
        return lines(f"{predicate}({self.terms.names[x]})" for x in variables)

    def binary(self, predicate: str, settings: Iterable[tuple[int, int]]) -> str:
        """Write a fact `predicate(Variable,Value)` for each variable and code."""
        return lines(f"{predicate}({self.terms.pair(x, code)})" for x, code in settings)

    def positions(self) -> str:
        """Write position/3, which gives each value's index in its domain."""
        return lines(f"position({self.terms.pair(x, code)},{code})" for x, code in self.settings)

    def current(self, evaluation: Codes) -> str:
        """Write an evaluation as current/2."""
        return self.binary("current", enumerate(evaluation))

    def instance(self, evaluation: Codes) -> tuple[list[str], str]:
        """Split an evaluation into the other variables' arguments of current/2, and the target's fact."""
        others = [self.terms.pair(x, code) for x, code in enumerate(evaluation) if x != self.target]
        return others, self.binary("current", [(self.target, evaluation[self.target])])

    def rows(self, rows: Array, variables: Sequence[int] | None = None, first: int = 0) -> str:
        """Write rows of codes as holds/3, numbered from `first`.

        The rows have a column for each of these variables, or for all.
        """
        columns = range(rows.shape[1]) if variables is None else variables
        pairs = [[self.terms.pair(x, code) for code in range(self.schema.sizes[x])] for x in columns]
        return lines(
            f"holds({number},{column[code]})"
            for number, row in enumerate(rows.tolist(), start=first)
            for column, code in zip(pairs, row, strict=True)
        )

    @cached_property
    def size(self) -> int:
        """The number of evaluations. If they are far too many to list, impossible inputs may be counted."""
        return self.model.table.size if self.model.can_tabulate(seconds=2) else self.model.inputs

    def table_fits(self) -> bool:
        """Say whether holds/3 can list every evaluation within the limit on facts."""
        return self.size * len(self.schema.names) <= TUNING.most_table_facts

    def every_evaluation(
        self, remedy: str = "ask the classifier through forces/3, which works at any size"
    ) -> Array:
        """Give every evaluation as a row of codes. If they are too many, the error suggests the `remedy`."""
        if not self.table_fits():
            raise AspxError(
                f"holds/3 would list {spell_count(self.size)} evaluations of "
                f"{len(self.schema.names)} variables, "
                f"over the limit of {TUNING.most_table_facts:,} facts; {remedy}"
            )
        return self.model.table.every_evaluation()

    def table(self) -> str:
        """Write every evaluation as holds/3."""
        return self.rows(self.every_evaluation())
