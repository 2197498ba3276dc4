"""The results that are graphs of influences: which arrows to show, and their tree as text."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import NamedTuple

from aspx._explanations import numbers
from aspx._explanations.results import Explanation
from aspx._presentable import html_paragraphs
from aspx._variables.labels import Label
from aspx._wording import Style, counted, setting

# A tree or a picture has this many edges, unless all are asked for.
MOST_EDGES = 20


class Arrow(NamedTuple):
    """An influence as it is shown. Its `kind` is critical, potential, undecided, supports or attacks."""

    kind: str
    source: Label
    target: Label
    depth: int | None = None
    strength: float | None = None


class Drawable(Explanation):
    """A result that is a graph. A large one keeps its nearest and strongest edges, or `everything`."""

    target: Label
    value: Label
    evaluation: Mapping[Label, Label]
    inferred: tuple[Label, ...]

    _names_runner_up = True

    def _arrows(self) -> list[Arrow]:
        """List all the influences as arrows."""
        raise NotImplementedError

    def to_dot(self, *, everything: bool = False) -> str:
        """Write the explanation as a graph in Graphviz's DOT language."""
        from aspx._explanations.counterfactual import graph

        return graph.dot(self, everything=everything)

    def plot(self, path: str | PathLike[str], *, everything: bool = False) -> None:
        """Draw the graph to a .svg, .png or .pdf file, with the `plot` extra, or write it to a .dot file."""
        from aspx._explanations.counterfactual import graph

        graph.save(self, path, everything=everything)

    def _graph_html(self, sentences: Iterable[str] = ()) -> str | None:
        """Draw the graph for a notebook, above these sentences. Give None if nothing can be drawn here."""
        from aspx._explanations.counterfactual import graph

        if not graph.can_draw():
            return None
        return graph.svg(self, everything=False) + html_paragraphs([*sentences, *self._closing_lines()])


def foremost(explanation: Drawable, everything: bool) -> tuple[list[Arrow], str | None]:
    """Choose the nearest and strongest arrows, and word a count of any that are left out.

    The choice grows outwards from the target, best path first, so that each arrow has a path to it.
    A path is as near as its deepest arrow, and as strong as the product of their strengths.
    """
    pending = explanation._arrows()
    total = len(pending)
    chosen: list[Arrow] = []
    # The depth and the strength of each reached variable's path. The strength is negated, to sort first.
    paths = {explanation.target: (0, -1.0)}

    def path_from(arrow: Arrow) -> tuple[int, float]:
        depth, negated_strength = paths[arrow.target]
        if arrow.strength is not None:
            negated_strength *= arrow.strength
        return max(depth, arrow.depth or 0), negated_strength

    while everything or len(chosen) < MOST_EDGES:
        candidates = [arrow for arrow in pending if arrow.target in paths]
        if not candidates:
            break
        candidates.sort(key=lambda arrow: (arrow.kind == "undecided", *path_from(arrow)))
        # If only arrows into the target are left, no choice opens up another, so all are taken at once.
        only_direct = all(arrow.target == explanation.target for arrow in pending)
        taken = candidates if only_direct else candidates[:1]
        for arrow in taken:
            paths.setdefault(arrow.source, path_from(arrow))
            chosen.append(arrow)
            pending.remove(arrow)
    if not everything:
        chosen = chosen[:MOST_EDGES]
    if len(chosen) == total:
        return chosen, None
    return chosen, f"Left out: {counted(total - len(chosen), 'influence')}, weaker or further away."


def tree(explanation: Drawable, style: Style) -> Iterator[str]:
    """Draw the influences as a tree of text, from the decision down."""
    for twigs, text in branches(explanation, style):
        yield "".join(twigs) + text
    _, left_out = foremost(explanation, style.most is None)
    if left_out:
        yield left_out


def branches(explanation: Drawable, style: Style) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the tree's lines, each as a twig for every level and a text. A variable is expanded only once."""
    edges, _ = foremost(explanation, style.most is None)
    influenced = {arrow.target for arrow in edges}
    seen = {explanation.target}

    def below(name: Label, stems: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
        incoming = [arrow for arrow in edges if arrow.target == name]
        unseen = {arrow.source for arrow in incoming} - seen
        seen.update(unseen)
        for position, arrow in enumerate(incoming, start=1):
            is_last = position == len(incoming)
            twig = "└── " if is_last else "├── "
            stem = "    " if is_last else "│   "
            has_branches = arrow.source in influenced
            elsewhere = has_branches and arrow.source not in unseen
            yield (*stems, twig), _branch_text(explanation, arrow, style, elsewhere)
            if has_branches and not elsewhere:
                yield from below(arrow.source, (*stems, stem))

    yield (), setting(explanation.target, explanation.value)
    yield from below(explanation.target, ())


def _branch_text(explanation: Drawable, arrow: Arrow, style: Style, explained_elsewhere: bool) -> str:
    """Write an arrow's source with its value, the kind of influence, and any remarks."""
    if arrow.kind in ("supports", "attacks"):
        role = f"{arrow.kind}, {size(arrow.strength or 0)}"
    else:
        role = style.paint(arrow.kind)
    parts = [f"{setting(arrow.source, own_value(explanation, arrow.source))} ({role})"]
    figure = numbers.own_figure(explanation._numbers, arrow.source)
    if figure is not None:
        parts.append(f"here {figure}")
    if arrow.source in explanation.inferred:
        parts.append("inferred")
    if (arrow.depth or 0) > 1:
        parts.append(f"{arrow.depth} changes away")
    if explained_elsewhere:
        parts.append("explained elsewhere")
    return ", ".join(parts)


def own_value(explanation: Drawable, name: Label) -> Label:
    """Give a variable's value in the explanation, as it is printed."""
    return numbers.label(explanation._numbers, name, (explanation.evaluation[name],))


def size(strength: float) -> str:
    """Write a move of a probability in whole percentage points, but never as none."""
    return "under 1 point" if strength < 0.01 else counted(round(100 * strength), "point")
