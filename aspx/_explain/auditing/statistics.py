"""The number and length of explanations, and each observation's part in them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from aspx._model.labels import Label
from aspx._results.audit import Statistic
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual
from aspx._results.enumerations import Enumeration


def of_counterfactuals(explanations: Sequence[Counterfactual]) -> Iterator[Statistic]:
    """There is one to a row. Its length is its number of influences."""
    critical = fmean(len(explanation.critical) for explanation in explanations)
    potential = fmean(len(explanation.potential) for explanation in explanations)
    lengths = {"counterfactual": critical + potential, "critical": critical, "potential": potential}
    return (Statistic(kind, len(explanations), 1.0, 1.0, length, 0) for kind, length in lengths.items())


def of_enumerations(kind: str, results: Collection[Enumeration]) -> Statistic:
    counts = [len(result) for result in results]
    literals = sum(sum(map(len, result)) for result in results)
    single = fmean(len(result) == 1 and result.complete for result in results)
    cut_short = sum(not result.complete for result in results)
    return Statistic(kind, len(results), fmean(counts), single, literals / max(sum(counts), 1), cut_short)


def shares(observations: Sequence[Label], implicants: Collection[Enumeration]) -> Frozen:
    """The mean attribution over rows whose implicants are all known, since some are no fair sample."""
    whole = [own for own in implicants if own.complete]
    counts = [(Counter(name for kept in own for name in kept), len(own)) for own in whole]
    return Frozen({x: fmean(held[x] / total for held, total in counts) for x in observations if whole})
