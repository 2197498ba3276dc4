"""Labels and counts as people read them."""

from collections.abc import Iterable, Mapping

from aspx._model.labels import Label


def shown(label: Label) -> str:
    """The label's text, with control characters spelt out so that no terminal obeys them."""
    if label is None:
        return "(missing)"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(label)) or '""'


def setting(name: Label, value: Label) -> str:
    return f"{shown(name)} = {shown(value)}"


def settings(values: Mapping[Label, Label], separator: str = ", ") -> str:
    return separator.join(setting(name, value) for name, value in values.items())


def either(labels: Iterable[Label]) -> str:
    *others, last = map(shown, labels)
    return f"{', '.join(others)} or {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
