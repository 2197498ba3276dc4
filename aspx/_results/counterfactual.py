"""A counterfactual explanation (Definition 3)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from os import PathLike

from aspx._errors import AspxError
from aspx._model.labels import Label
from aspx._presentable import presenter
from aspx._results.base import Result

MAX_PATHS = 1_000_000


@dataclass(frozen=True, repr=False)
class Influence(Result):
    """An edge of an explanation.

    The two evaluations of the witness differ in `source` and `target`, and agree on the target's other
    influencers. The first has their current values; for a critical influence, it is the current evaluation.
    """

    source: Label
    target: Label
    witness: tuple[Mapping[Label, Label], Mapping[Label, Label]]


@dataclass(frozen=True, repr=False)
class Counterfactual(Result):
    """Why `target` has `value` in `evaluation`: the influences that have a path to it."""

    target: Label
    value: Label
    evaluation: Mapping[Label, Label]
    relevant: tuple[Label, ...]
    critical: tuple[Influence, ...]
    potential: tuple[Influence, ...]

    def paths(self) -> tuple[tuple[Label, ...], ...]:
        """Every path of distinct variables from another relevant one to the target, shortest first.

        >>> import aspx
        >>> why = aspx.Explainer(aspx.examples.play_outside())
        >>> x = {"windy": "-", "temperature": "-", "humidity": "+", "pressure": "-"}
        >>> ("pressure", "raining", "play_outside") in why.counterfactual(x).paths()
        True
        """
        paths = list(islice(self._extensions((self.target,)), MAX_PATHS + 1))
        if len(paths) > MAX_PATHS:
            raise AspxError(f"there are over {MAX_PATHS:,} paths; read .critical and .potential instead")
        return tuple(sorted(paths, key=len))

    def to_dot(self) -> str:
        """The explanation as a graph in Graphviz's DOT language."""
        return str(presenter("graph").dot(self))

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw the graph to a .svg, .png or .pdf file, with the `plot` extra, or write it to a .dot file."""
        presenter("graph").save(self, path)

    def _extensions(self, path: tuple[Label, ...]) -> Iterator[tuple[Label, ...]]:
        for influence in self.critical + self.potential:
            if influence.target == path[0] and influence.source not in path:
                yield (influence.source, *path)
                yield from self._extensions((influence.source, *path))
