"""The parts of a saved classifier that several sorts write and read: labels, and a fitted model's columns."""

from __future__ import annotations

import datetime
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from aspx._errors import AspxError, a_type
from aspx._lazy import pd
from aspx._model.model import Model
from aspx._variables.input_types import FORMS, InputTypes
from aspx._variables.labels import Label, plain
from aspx._variables.layout import Layout
from aspx._variables.schema import Schema


def require(sound: Any, fault: str) -> None:
    """Report a file as damaged, by this fault, unless it is sound."""
    if not sound:
        raise AspxError(fault)


class _Codec(NamedTuple):
    """How to write and read a type of label that JSON lacks."""

    kind: type
    write: Callable[[Any], Any]
    read: Callable[[Any], Label]


def _iso_codec(kind: Any) -> _Codec:
    return _Codec(kind, kind.isoformat, kind.fromisoformat)


@functools.cache
def _codecs() -> dict[str, _Codec]:
    """Give the codecs, by the names that a file has for them. Nothing in a file names any other code."""
    return {
        "float": _Codec(float, repr, float),
        "decimal": _Codec(Decimal, str, Decimal),
        "fraction": _Codec(Fraction, Fraction.as_integer_ratio, lambda ratio: Fraction(ratio[0], ratio[1])),
        "bytes": _Codec(bytes, bytes.hex, bytes.fromhex),
        "tuple": _Codec(tuple, encode_all, lambda items: tuple(decode_all(items))),
        "date": _iso_codec(datetime.date),
        "time": _iso_codec(datetime.time),
        "datetime": _iso_codec(datetime.datetime),
        "timestamp": _Codec(pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
        "timedelta": _Codec(pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
        "interval": _Codec(
            pd.Interval,
            lambda span: [encode(span.left), encode(span.right), span.closed],
            lambda parts: pd.Interval(decode(parts[0]), decode(parts[1]), parts[2]),
        ),
    }


def encode(label: Label) -> Any:
    """Write a label as itself if JSON has its type, or else as an object with a type and a value."""
    label = plain(label)
    if label is None or type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    for name, codec in _codecs().items():
        if type(label) is codec.kind:
            return {"type": name, "value": codec.write(label)}
    raise AspxError(f"cannot save the label {label!r}, which is {a_type(label)}; use text or numbers")


def encode_all(labels: Iterable[Label]) -> list[Any]:
    return [encode(label) for label in labels]


def decode(data: Any) -> Label:
    """Read a label that `_encode` wrote."""
    if isinstance(data, list) or (isinstance(data, dict) and data["type"] not in _codecs()):
        raise AspxError(f"{str(data)[:60]} is no label")
    if isinstance(data, dict):
        return _codecs()[data["type"]].read(data["value"])
    return data


def decode_all(items: Iterable[Any]) -> list[Label]:
    return [decode(item) for item in items]


def write_layout(layout: Layout) -> dict[str, Any]:
    return {
        "columns": encode_all(layout.columns),
        "blanks": encode_all(layout.blanks),
        "one_hot": encode_all(layout.one_hot),
        "input_types": _write_input_types(layout.types),
    }


def _write_input_types(types: InputTypes) -> dict[str, Any]:
    """Write the fields that differ from their defaults.

    A mapping becomes a list of pairs, since a column's name need not be text.
    """
    data: dict[str, Any] = {}
    for key, value in types._asdict().items():
        if key == "checked" or value == InputTypes._field_defaults[key]:
            continue
        if isinstance(value, Mapping):
            data[key] = [[encode(name), entry] for name, entry in value.items()]
        elif isinstance(value, tuple):
            data[key] = encode_all(value)
        else:
            data[key] = value
    return data


def read_layout(model: Model, data: dict[str, Any]) -> Layout:
    """Read how a fitted model's columns stand to the observations. Any other model has none."""
    schema = model.schema
    columns = tuple(decode_all(data.get("columns", ())))
    groups = tuple(decode_all(data.get("one_hot", ())))
    blanks = tuple(decode_all(data.get("blanks", ())))
    one_hot = {name: schema.domains[schema.find(name, "observation")].labels for name in groups}
    plain_columns = set(columns).difference(*one_hot.values())
    require(
        not columns or {*plain_columns, *groups} == set(schema.names[: schema.width]),
        "its columns are not its observations",
    )
    for o in schema.find_observations(blanks):
        require(model.can_gain_blank(o), f"it has no trees that take a blank for {schema.names[o]!r}")
    types = _read_input_types(schema, columns, data.get("input_types", {}))
    return Layout(columns, one_hot, blanks, types)


def _read_input_types(schema: Schema, columns: Sequence[Label], data: dict[str, Any]) -> InputTypes:
    fields: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(InputTypes._field_defaults[key], Mapping):
            fields[key] = {decode(name): entry for name, entry in value}
        elif isinstance(value, list):
            fields[key] = tuple(decode_all(value))
        else:
            fields[key] = value
    types = InputTypes(**fields)
    sound = [
        types.checked and types.form in FORMS,
        all(np.dtype(dtype).kind in "biufO" for dtype in types.dtypes.values()),
        all(slack >= 0 for slack in types.slack.values()),
        {*types.open_ended, *types.unnamed} <= set(columns).intersection(schema.names),
    ]
    require(all(sound), "its input types do not fit its columns")
    return types
