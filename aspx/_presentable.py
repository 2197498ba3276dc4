"""How a result or a classifier prints: as text, and in a notebook as a table or a graph."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from html import escape
from typing import Any

from aspx._wording import Style

# A notebook's table has at most so many rows.
MOST_ROWS = 30


class Presentable:
    """Something that prints. A subclass writes its own `_lines`, and may add the other two."""

    def _lines(self, style: Style) -> Iterator[str]:
        """Write what it has to say, as lines of plain text."""
        raise NotImplementedError

    def _closing_lines(self) -> Iterator[str]:
        """Write what follows either those lines or a notebook's table, such as how firm a decision is."""
        yield from ()

    def _html(self) -> str | None:
        """Write it for a notebook, or give None if the text is as clear."""
        return None

    def __repr__(self) -> str:
        return text(self, Style())

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        formats = {"text/plain": repr(self)}
        html = self._html()
        if html:
            # The class keeps MathJax from reading a label's dollar signs as mathematics.
            formats["text/html"] = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
        return formats


def text(result: Presentable, style: Style) -> str:
    """Write a result as plain text, in this style."""
    return "\n".join([*result._lines(style), *result._closing_lines()])


def html_paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def html_table(header: Sequence[str], rows: Sequence[Sequence[Any]], total: int = 0) -> str:
    """Write a table of these rows, and say how many more there are of any `total`."""
    body = "".join(_table_row("td", row) for row in rows)
    table = f"<table>{_table_row('th', header)}{body}</table>"
    if total > len(rows):
        table += html_paragraphs([f"... and {total - len(rows):,} more"])
    return table


def _table_row(tag: str, cells: Sequence[Any]) -> str:
    inside = "".join(f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{inside}</tr>"
