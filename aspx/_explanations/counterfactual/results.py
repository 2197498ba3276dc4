"""A counterfactual explanation (Definition 3), with its influences and the changes that flip it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, cast

from aspx._errors import AspxError
from aspx._explanations.arrows import Arrow, Drawable, tree
from aspx._explanations.counterfactual.wording import Mismatch, verdict
from aspx._explanations.results import Frozen, Result, as_data
from aspx._lazy import Deferred
from aspx._variables.labels import Label
from aspx._wording import Style, shown

MAX_PATHS = 1_000_000


class _Witness:
    """A field that may be given as a function, which is called when the field is first read.

    Witnesses are as wide as the classifier and as many, so labelling them all at once would be quadratic.
    """

    def __get__(self, result: Any, owner: Any = None) -> tuple[Mapping[Label, Label], ...]:
        if result is None:
            raise AttributeError  # so that the field has no default
        fields = vars(result)
        witness = fields["witness"]
        if callable(witness):
            witness = witness()
            fields["witness"] = witness
        return cast(tuple[Mapping[Label, Label], ...], witness)

    def __set__(self, result: Any, value: Any) -> None:
        vars(result)["witness"] = value


@dataclass(frozen=True, repr=False)
class Influence(Result):
    """An edge of an explanation.

    The two evaluations of the witness differ in `source` and `target`, and agree on the target's other
    influencers. The first has their current values; for a critical influence, it is the current evaluation.

    In a graph of the evaluations within some changes, `depth` is the fewest within which it is an influence.
    """

    source: Label
    target: Label
    witness: _Witness = _Witness()
    depth: int | None = None

    def _lines(self, style: Style) -> Iterator[str]:
        if not self.witness:
            yield f"<Influence of {shown(self.source)} on {shown(self.target)}>"
            return
        before, after = self.witness

        def change(name: Label) -> str:
            return f"{shown(name)} from {shown(before[name])} to {shown(after[name])}"

        yield f"<Influence: changing {change(self.source)} takes {change(self.target)}>"


class Change(NamedTuple("Change", [("observation", Label), ("value", Label), ("decision", Label)])):
    """A new `value` for one observation, and the `decision` that follows. It is a tuple of those three.

    `through` has the new values of the other classifications that change with it and have a path of
    influences to the target. Those nearest to the target come first.
    """

    through: Mapping[Label, Label] = Frozen()


@dataclass(frozen=True, repr=False)
class Counterfactual(Drawable):
    """Why `target` has `value` in `evaluation`: the influences that have a path to it.

    Unless it is `layered`, the target is its only classification. An `undecided` influence, as a source
    and a target, is not critical, and could be neither witnessed as potential nor ruled out in time.

    `flips` has each change of one observation that flips the decision now, whatever the influences, and
    `decisive` the observations whose every possible change does. The missing value is not among the changes.
    `inferred` names the classifications.

    With `within`, only the evaluations within that many changes were searched. If no single change flips
    the decision, `nearest` has one of the smallest that do. It is sought among those evaluations, or in the
    table if the graph is empty.
    """

    target: Label
    value: Label
    evaluation: Mapping[Label, Label]
    relevant: tuple[Label, ...]
    critical: tuple[Influence, ...]
    potential: tuple[Influence, ...]
    layered: bool = True
    undecided: tuple[tuple[Label, Label], ...] = ()
    flips: tuple[Change, ...] = ()
    decisive: tuple[Label, ...] = ()
    inferred: tuple[Label, ...] = ()
    within: int | None = None
    nearest: Mapping[Label, Label] | None = None
    # The observations that flip the decision if they are left blank, which is no change.
    _blanking: tuple[Label, ...] = field(default=(), kw_only=True)
    # Why it is that an observation flips the decision alone and is not critical, or the reverse.
    _mismatches: Mapping[Label, Mismatch] = field(default=Frozen(), kw_only=True, compare=False)
    # Whether `within` left out any evaluation.
    _cut_short: bool = field(default=False, kw_only=True)
    # Whether a graph with layers can be had.
    _has_layers: bool = field(default=False, kw_only=True, compare=False)
    # A figure for each influence, if they are to be ranked.
    _strengths: Deferred[dict[tuple[Label, Label], float]] | None = field(
        default=None, kw_only=True, compare=False
    )

    @property
    def complete(self) -> bool:
        """Whether every influence was settled, and `within` left out no evaluation."""
        return not self.undecided and not self._cut_short

    def to_dict(self) -> dict[str, Any]:
        through = as_data([change.through for change in self.flips])
        return super().to_dict() | {"through": through, "complete": self.complete}

    def paths(self) -> tuple[tuple[Label, ...], ...]:
        """List every path of distinct variables from another relevant one to the target, shortest first.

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

    def _extensions(self, path: tuple[Label, ...]) -> Iterator[tuple[Label, ...]]:
        """Yield each longer path that ends with this one, depth first."""
        for influence in self.critical + self.potential:
            if influence.target == path[0] and influence.source not in path:
                longer = (influence.source, *path)
                yield longer
                yield from self._extensions(longer)

    def _arrows(self) -> list[Arrow]:
        strengths = {} if self._strengths is None else self._strengths.value
        arrows = []
        for kind, edges in (("critical", self.critical), ("potential", self.potential)):
            for edge in edges:
                strength = strengths.get((edge.source, edge.target))
                arrows.append(Arrow(kind, edge.source, edge.target, edge.depth, strength))
        for source, target in self.undecided:
            arrows.append(Arrow("undecided", source, target, None, strengths.get((source, target))))
        return arrows

    def _lines(self, style: Style) -> Iterator[str]:
        yield from tree(self, style)
        yield from verdict(self)

    def _html(self) -> str | None:
        return self._graph_html(verdict(self))
