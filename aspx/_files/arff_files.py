"""Splits Weka's ARFF files into columns of text cells."""

import re
from collections.abc import Sequence
from typing import Any

import arff

from aspx._errors import AspxError
from aspx._files.cells import is_missing_number
from aspx._files.delimited import TextColumn, check_names
from aspx._variables.labels import Label, number, unescaped

_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[^\s{]+)(.*)""",
    re.IGNORECASE | re.MULTILINE,
)
_NUMERIC = ("numeric", "real", "integer")


def split_arff(text: str, names: Sequence[Label] | None) -> list[TextColumn]:
    """Read the columns, under these names or else the file's own."""
    declared = _ATTRIBUTE.findall(text)
    try:
        relation = arff.loads(_ATTRIBUTE.sub(_plain_attribute, text))
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own str() fails when the line at fault holds a percent sign.
        line = str(getattr(error, "line", ""))
        cause = getattr(error, "message", "").replace("%d", line) or error
        raise AspxError(f"this is not valid ARFF ({cause}); correct it, or save it as CSV") from None
    if not relation["data"]:
        raise AspxError("the file has no rows of data; add some under @data")
    if names:
        check_names(names, len(relation["attributes"]))
    columns = []
    for at, cells in enumerate(zip(*relation["data"], strict=True)):
        own_name, kind = declared[at]
        name = names[at] if names else own_name.strip("'\"")
        _, states = relation["attributes"][at]
        if isinstance(states, list):
            columns.append(_nominal_column(name, cells, states))
        elif _first_word(kind) in _NUMERIC:
            columns.append(TextColumn(name, [_numeral(name, cell) for cell in cells]))
        else:
            columns.append(TextColumn(name, [cell or "" for cell in cells], is_text=True))
    return columns


def _first_word(kind: str) -> str:
    return re.split(r"\W", kind.strip())[0].lower()


def _plain_attribute(line: re.Match[str]) -> str:
    """Declare an attribute under a name of its own, and as text unless it is nominal.

    The library takes no repeated name, no date and no `NA`, and would cut 1.7 down to 1 in an integer column.
    """
    name, kind = line.groups()
    word = _first_word(kind)
    if word == "relational":
        raise AspxError(f"the attribute {name} is relational, which is not read; flatten it in Weka")
    if word in (*_NUMERIC, "date"):
        word = "string"
    return f"@attribute at{line.start()} {word or kind.strip()}"


def _nominal_column(name: Label, cells: Sequence[Any], states: list[str]) -> TextColumn:
    """Make a column whose categories are the declared states, in their order."""
    labels = {state: unescaped(state.strip()) for state in states if state}
    categories = list(dict.fromkeys(labels.values()))
    return TextColumn(name, [labels.get(cell, "") for cell in cells], categories)


def _numeral(name: Label, cell: str | None) -> str:
    """Spell a cell of a numeric attribute as Python does, or as empty if it is a blank."""
    if not cell or is_missing_number(cell):
        return ""
    if number(cell) is None and not re.fullmatch(r"(?i)[+-]?inf(inity)?", cell):
        raise AspxError(f"the numeric attribute {name!r} has {cell!r}; correct it, or write ? for a blank")
    return repr(float(cell)).removesuffix(".0")
