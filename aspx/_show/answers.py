"""The sentences that introduce an enumeration, and that state each of its answers."""

from collections.abc import Iterator
from typing import Any

from aspx._results.enumerations import Contrastive, Enumeration, MinimumCardinality, PrimeImplicants
from aspx._show.words import counted, either, setting, settings, shown


def summary(result: Enumeration) -> Iterator[str]:
    if isinstance(result, PrimeImplicants):
        without = f" without {either(result.excluded)}" if result.excluded else ""
        noun = "smallest " * result.smallest + "prime implicant"
        yield f"{counted(len(result), noun)} of {setting(result.target, result.value)}{without}"
    elif isinstance(result, MinimumCardinality):
        noun, decision = "minimum-cardinality explanation", setting(result.target, result.value)
        yield f"{counted(len(result), noun)} of {decision}, in the scope of the {result.scope}"
        values = set(map(shown, result.counted.values()))
        siding = f"every observation = {values.pop()}" if len(values) == 1 else settings(result.counted)
        yield f"Counted as siding with it: {siding}"
    elif isinstance(result, Contrastive):
        yield _contrastive_summary(result)
    else:
        yield (
            counted(len(result), "answer")
            if result or not result.complete
            else "No answer: there is provably none."
        )
    if not result.complete:
        yield "Incomplete: a limit or a timeout stopped the search, and there may be more."


def _contrastive_summary(result: Contrastive) -> str:
    flip = setting(result.target, result.value) + ("" if result.to is None else f" to {shown(result.to)}")
    if result.complete and not result:
        return f"Proved impossible: no {'permitted ' * result.restricted}change flips {flip}."
    noun = ("smallest" if result.smallest else "minimal") + " permitted" * result.restricted + " change"
    return f"{counted(len(result), noun)} would flip {flip}"


def describe(result: Enumeration, at: int) -> str:
    answer = result[at]
    if isinstance(result, PrimeImplicants):
        return settings(answer) or "(the empty set: the decision never changes)"
    if isinstance(result, MinimumCardinality):
        siding = {name: value for name, value in answer.items() if (name, value) in result.counted.items()}
        return settings(siding) or "(no observation needs to side with it)"
    if isinstance(result, Contrastive):
        return f"{settings(answer)}  ->  {setting(result.target, result.outcomes[at])}"
    atoms = [_atom(name, arguments) for name, tuples in answer.items() for arguments in tuples]
    return "  ".join(atoms) or "(nothing shown)"


def _atom(name: str, arguments: tuple[Any, ...]) -> str:
    return f"{name}({', '.join(map(shown, arguments))})" if arguments else name
