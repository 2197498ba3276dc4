"""A model to and from the JSON of docs/saved-format.md. Every later release must open each version.

Writing comes first, with a `_write_...` function for each part of a file, and then reading, with a
`_read_...` for each. A file is not trusted: each part is checked as it is read, and any fault is reported as
damage.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import hashlib
import importlib.metadata
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, cast

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.combined.model import CombinedModel
from aspx._classifiers.function.function import Function
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.probable import ProbableModel, network_model
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.trees import LEAF, LINKS, Trees, preorder
from aspx._errors import AspxError, a_type, check_choice
from aspx._lazy import pd
from aspx._model.calibration import METHODS, Calibration
from aspx._model.decision import make_threshold
from aspx._model.model import Model
from aspx._model.table import Table, check_size, checked_grid
from aspx._variables.bins import UNLIMITED, Bins, NumberType
from aspx._variables.domain import OTHER, Domain
from aspx._variables.exclusions import Combination, read_combinations
from aspx._variables.input_types import FORMS, InputTypes
from aspx._variables.labels import Label, plain, repeated
from aspx._variables.layout import Layout
from aspx._variables.schema import MISSING, Schema, number_influences
from aspx._wording import counted, shown

FORMAT = "aspx classifier"
VERSION = 3
# The keys that came with each later version of the format.
_KEYS_OF_VERSION_2 = {"limits", "logistic", "trees", "columns", "notes", "excluded"}
_KEYS_OF_VERSION_3 = {"whole", "float_bits", "other", "calibration"}


def to_json(model: Model) -> str:
    """Write a model as the text of a saved classifier, or raise if it is of a sort that cannot be saved."""
    if isinstance(model, CombinedModel):
        raise AspxError("a combined classifier cannot be saved; save its members, and combine them again")
    if isinstance(model.decider, Function) and not isinstance(model.decider, Ensemble):
        raise AspxError(
            "a classifier from a wide function or from_oracle cannot be saved, since it is Python code; keep "
            "the code that makes it, or save aspx.from_table(clf.table(), clf.target) if the table is small"
        )
    schema = model.schema
    names = _encode_all(schema.names)
    threshold = _write_threshold(model)
    data: dict[str, Any] = {
        "format": FORMAT,
        "version": 1,  # set below; it is here to keep its place in the file
        "target": None if model.target is None else names[model.target],
        "threshold": threshold,
        "missing": "unobserved" if model.partial else "value",
        "observations": [_write_domain(domain) for domain in schema.domains[: schema.width]],
        "classifications": [_write_domain(domain) for domain in schema.domains[schema.width :]],
        "influences": [[names[a], names[b]] for a, b in model.edges],
    }
    data |= _write_probabilities(model)
    layout = model.layout
    if layout.one_hot or isinstance(model.decider, Ensemble) or _needs_checks(layout.types):
        data |= _write_layout(layout)
    if model.excluded:
        data["excluded"] = [_write_combination(combination) for combination in model.excluded]
    if model.notes:
        data["notes"] = list(model.notes)
    if isinstance(model.decider, Table):
        data["table"] = _write_table(schema, model.decider)
    data["version"] = _lowest_version(model, data)
    return "{\n" + ",\n".join(_json_member(key, value) for key, value in data.items()) + "\n}\n"


def _target_threshold(model: Model) -> tuple[Label, float] | None:
    """Give the value and the probability of the target's threshold, if it has one."""
    if model.target is None:
        return None
    threshold = model.threshold_of(model.target)
    if threshold is None:
        return None
    return model.schema.label(model.target, threshold.code), threshold.level


def _write_threshold(model: Model) -> dict[str, Any] | None:
    threshold = _target_threshold(model)
    if threshold is None:
        return None
    value, probability = threshold
    return {"value": _encode(value), "probability": probability}


def _write_probabilities(model: Model) -> dict[str, Any]:
    """Write the network, the linear model or the trees, under its key. A plain table has none of them."""
    if model.network is not None:
        return {"network": [_write_node(model.network, name) for name in model.network.domains]}
    if model.posteriors is not None:
        key = "naive_bayes" if isinstance(model, ProbableModel) else "logistic"
        return {key: [_write_logs(table.logs()) for table in model.posteriors.inference.tables]}
    if isinstance(model.decider, Ensemble):
        return {"trees": _write_trees(model.decider.trees)}
    return {}


def _write_logs(logs: Array) -> Any:
    """Write logarithms as lists, with null for that of zero, since JSON has no infinity."""
    return np.where(np.isinf(logs), np.array(None), logs).tolist()


def _write_layout(layout: Layout) -> dict[str, Any]:
    return {
        "columns": _encode_all(layout.columns),
        "blanks": _encode_all(layout.blanks),
        "one_hot": _encode_all(layout.one_hot),
        "input_types": _write_input_types(layout.types),
    }


def _write_combination(combination: Combination) -> list[Any]:
    return [[_encode(name), _encode_all(values)] for name, values in combination.items()]


def _write_table(schema: Schema, table: Table) -> Any:
    """Write a table by columns. If every point has a row, the observations' columns go without saying."""
    has_every_point = len(table.rows) == math.prod(schema.sizes[: schema.width])
    rows = table.rows[:, schema.width :] if has_every_point else table.rows
    return rows.T.tolist()


def _lowest_version(model: Model, data: dict[str, Any]) -> int:
    """Find the lowest version that holds the model, so that an older release opens all that it can."""
    keys = {*data, *data.get("trees", {})}
    for variable in data["observations"] + data["classifications"]:
        keys.update(variable)
    if _needs_checks(model.layout.types) or keys & _KEYS_OF_VERSION_3:
        return 3
    return 2 if keys & _KEYS_OF_VERSION_2 else 1


def _needs_checks(types: InputTypes) -> bool:
    """Say whether some input must be refused for its types.

    Its form does not count, since version 2 refuses every sparse matrix in any case.
    """
    usual = InputTypes()
    return types._replace(form=usual.form, any_sparsity=usual.any_sparsity, checked=usual.checked) != usual


def _write_input_types(types: InputTypes) -> dict[str, Any]:
    """Write the fields that differ from their defaults.

    A mapping becomes a list of pairs, since a column's name need not be text.
    """
    data: dict[str, Any] = {}
    for key, value in types._asdict().items():
        if key == "checked" or value == InputTypes._field_defaults[key]:
            continue
        if isinstance(value, Mapping):
            data[key] = [[_encode(name), entry] for name, entry in value.items()]
        elif isinstance(value, tuple):
            data[key] = _encode_all(value)
        else:
            data[key] = value
    return data


def provenance(model: Model) -> dict[str, str]:
    """Describe a model for the head of a report. The fingerprint is the start of its saved file's SHA-256."""
    found = {"Classifier": f"{_sort_of(model)}, with {counted(model.schema.width, 'observation')}"}
    with contextlib.suppress(AspxError):  # one that cannot be saved
        saved = to_json(model).encode(errors="backslashreplace")
        found["Fingerprint"] = hashlib.sha256(saved).hexdigest()[:16]
    threshold = _target_threshold(model)
    if threshold is not None:
        value, probability = threshold
        found["Threshold"] = f"{shown(value)} from a probability of {probability:g}"
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # a checkout that is not installed
        found["Version of aspx"] = importlib.metadata.version("aspx")
    return found


def _sort_of(model: Model) -> str:
    """Say in words what sort of classifier a model is."""
    if model.network is not None:
        return f"a Bayesian network of {len(model.schema.names)} variables"
    if isinstance(model, ProbableModel):
        return "naive Bayes"
    if model.posteriors is not None:
        return "logistic regression"
    if isinstance(model.decider, Ensemble):
        return "a tree ensemble"
    if isinstance(model, CombinedModel):
        return "several classifiers combined"
    if isinstance(model.decider, Table):
        return "a table"
    return "a function"


def _write_trees(trees: Trees) -> dict[str, Any]:
    """Write the nodes in preorder: a column, a limit and a right child for each inner one, or else scores."""
    inner = trees.column != LEAF
    # A node's left child comes next, and its right child where that one's subtree ends.
    right = np.roll(trees.end, -1)
    calibration = {} if trees.calibration is None else {"calibration": trees.calibration._asdict()}
    return calibration | {
        "link": trees.link,
        "divisor": trees.divisor,
        "bits": 8 * trees.base.itemsize,
        "base": trees.base.tolist(),
        "owners": trees.owners.tolist(),
        "ranks": [ranks.tolist() for ranks in trees.ranks],
        "roots": trees.roots.tolist(),
        "column": trees.column.tolist(),
        "limit": trees.limit[inner].tolist(),
        "right": right[inner].tolist(),
        "scores": trees.scores[~inner].T.tolist(),
    }


def _json_member(key: str, value: Any) -> str:
    """Write a key and its value, with a line for each item of a list.

    json's own indentation would give each number a line.
    """
    dump = functools.partial(json.dumps, ensure_ascii=False, allow_nan=False)
    if not isinstance(value, list) or not value:
        return f'  "{key}": {dump(value)}'
    items = ",\n    ".join(dump(item) for item in value)
    return f'  "{key}": [\n    {items}\n  ]'


def _write_domain(domain: Domain) -> dict[str, Any]:
    data = {"name": _encode(domain.name), "values": _encode_all(domain.labels)}
    if domain.ranked:
        data["ordered"] = True
    if domain.has_other:
        data["other"] = True
    bins = domain.bins
    if bins is None:
        return data
    if bins.limits != UNLIMITED:
        data["limits"] = _encode_all(bins.limits)
    if bins.numbers.whole:
        data["whole"] = True
    if bins.numbers.bits != 64:
        data["float_bits"] = bins.numbers.bits
    data["cuts"] = _encode_all(bins.cuts)
    return data


def _write_node(network: Network, name: Label) -> dict[str, Any]:
    data = {
        "name": _encode(name),
        "parents": _encode_all(network.parents[name]),
        "probabilities": network.tables[name].tolist(),
    }
    if network.counts is not None:
        data["counts"] = network.counts[name].tolist()
    return data


def from_json(text: str) -> Model:
    """Read a model from the text of a saved classifier, or raise an error that says what is wrong with it."""
    data = _parsed(text)
    try:
        model = _read_model(data)
        combinations = (_read_combination(pairs) for pairs in data.get("excluded", ()))
        model = replace(model, excluded=read_combinations(model.schema, combinations))
        layout = _read_layout(model, data)
        notes = tuple(str(note) for note in data.get("notes", ()))
        return replace(model, layout=layout, notes=notes)
    except KeyError as error:
        cause = f"it lacks {error}"
    except AspxError as error:
        cause, _, _ = str(error).partition("; ")  # its remedy is for other callers
    except (TypeError, ValueError, IndexError, ArithmeticError, AttributeError, RecursionError) as error:
        cause = f"a part has the wrong form: {error}"
    raise AspxError(f"the saved classifier is damaged ({cause}); save it again")


def _parsed(text: str) -> dict[str, Any]:
    """Parse the JSON, and check that it is a saved classifier of no later version than this one reads."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AspxError(f"this is not valid JSON ({error}); the file may be cut short") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise AspxError("this is not a saved aspx classifier; make one with clf.save or `aspx fit`")
    version = data.get("version")
    if type(version) is int and version > VERSION:
        raise AspxError(f"its format is version {version}, and this aspx reads up to {VERSION}; upgrade aspx")
    return data


def _read_model(data: dict[str, Any]) -> Model:
    """Read the variables and what decides them: all but the exclusions, the layout and the notes."""
    _require(data["version"] in range(1, VERSION + 1), "its format version is no such number")
    schema = _read_schema(data)
    target = schema.default_target(_decode(data["target"]))
    edges = number_influences(schema, [(_decode(a), _decode(b)) for a, b in data["influences"]])
    threshold = make_threshold(schema, target, _read_threshold(data["threshold"]))
    check_choice("value for missing", data["missing"], MISSING)
    partial = data["missing"] == "unobserved"

    if "network" in data:
        network = _read_network(schema, data["network"])
        return network_model(network, schema, edges, target, threshold, partial)
    _require(not partial or "naive_bayes" in data, "it can have nothing unobserved")
    if "trees" in data:
        ensemble = Ensemble(schema, _read_trees(schema, data["trees"]), threshold)
        return Model(schema, ensemble, edges, target)
    logs = data.get("naive_bayes", data.get("logistic"))
    if logs is None:
        _require("table" in data, "it has no network and no table")
        _require(threshold is None, "a table has no threshold, and nothing unobserved")
        return Model(schema, _read_table(schema, data["table"]), edges, target)

    posteriors = replace(_read_naive_bayes(schema, logs), threshold=threshold)
    model_type = Model if "logistic" in data else ProbableModel
    model = model_type(schema, posteriors, edges, target, posteriors, None, partial)
    if "table" not in data:
        return model.deciding_by(posteriors)
    _require(threshold is None and not partial, "a table has no threshold, and nothing unobserved")
    return replace(model, decider=_read_table(schema, data["table"]))


def _read_schema(data: dict[str, Any]) -> Schema:
    observations = [_read_domain(variable) for variable in data["observations"]]
    classifications = [_read_domain(variable) for variable in data["classifications"]]
    schema = Schema(observations, classifications).checked()
    _require(not repeated(schema.names), "two variables have one name")
    return schema


def _read_threshold(data: dict[str, Any] | None) -> tuple[Label, float] | None:
    if data is None:
        return None
    return _decode(data["value"]), data["probability"]


def _read_combination(pairs: Sequence[Any]) -> dict[Label, list[Label]]:
    return {_decode(name): _decode_all(values) for name, values in pairs}


def _read_layout(model: Model, data: dict[str, Any]) -> Layout:
    schema = model.schema
    columns = tuple(_decode_all(data.get("columns", ())))
    groups = tuple(_decode_all(data.get("one_hot", ())))
    blanks = tuple(_decode_all(data.get("blanks", ())))
    one_hot = {name: schema.domains[schema.find(name, "observation")].labels for name in groups}
    plain_columns = set(columns).difference(*one_hot.values())
    _require(
        not columns or {*plain_columns, *groups} == set(schema.names[: schema.width]),
        "its columns are not its observations",
    )
    for o in schema.find_observations(blanks):
        trees = cast(Ensemble, model.decider).trees
        owned = np.flatnonzero(trees.owners == o)
        has_rank_for_blank = all(len(trees.ranks[column]) > schema.sizes[o] for column in owned)
        _require(has_rank_for_blank, f"its trees take no blank for {schema.names[o]!r}")
    types = _read_input_types(schema, columns, data.get("input_types", {}))
    return Layout(columns, one_hot, blanks, types)


def _read_input_types(schema: Schema, columns: Sequence[Label], data: dict[str, Any]) -> InputTypes:
    fields: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(InputTypes._field_defaults[key], Mapping):
            fields[key] = {_decode(name): entry for name, entry in value}
        elif isinstance(value, list):
            fields[key] = tuple(_decode_all(value))
        else:
            fields[key] = value
    types = InputTypes(**fields)
    sound = [
        types.checked and types.form in FORMS,
        all(np.dtype(dtype).kind in "biufO" for dtype in types.dtypes.values()),
        all(slack >= 0 for slack in types.slack.values()),
        {*types.open_ended, *types.unnamed} <= set(columns).intersection(schema.names),
    ]
    _require(all(sound), "its input types do not fit its columns")
    return types


def _read_trees(schema: Schema, data: dict[str, Any]) -> Trees:
    """Read the trees, and check their indices, since the compiled search does not."""
    owners = np.array(data["owners"], np.int32)
    column = np.array(data["column"], np.int32)
    roots = np.array(data["roots"], np.int32)
    ranks = [np.array(by_code, np.int32) for by_code in data["ranks"]]
    base = np.array(data["base"], {32: np.float32, 64: float}[data["bits"]])

    nodes = np.arange(len(column))
    inner = column != LEAF
    limit = np.zeros(len(nodes), np.int32)
    right = np.zeros(len(nodes), np.int32)
    scores = np.zeros((len(nodes), len(base)), base.dtype)
    limit[inner] = data["limit"]
    right[inner] = data["right"]
    scores[~inner] = np.transpose(data["scores"])
    left = np.where(inner, nodes + 1, LEAF)
    order, end = preorder(roots, left, right)
    _require(len(roots) and np.array_equal(order, nodes), "its nodes are out of order")

    highest_rank = max([limit.max(), *(by_code.max(initial=0) for by_code in ranks)])
    splits_fit = column.min() >= LEAF and column.max() < len(ranks) and limit.min() >= 0
    splits_fit = splits_fit and highest_rank <= 2 * len(nodes) + sum(schema.sizes)
    ranks_fit = all(
        0 <= o < schema.width and by_code.ndim == 1 and len(by_code) >= schema.sizes[o] and by_code.min() >= 0
        for o, by_code in zip(owners, ranks, strict=True)
    )
    scores_fit = (
        schema.sizes[schema.width :] == base.shape and np.isfinite(scores).all() and np.isfinite(base).all()
    )
    link_fits = data["link"] in LINKS and 0 < data["divisor"] < math.inf
    _require(splits_fit and ranks_fit and scores_fit and link_fits, "its trees do not fit its variables")
    calibration = _read_calibration(data["calibration"], len(base)) if "calibration" in data else None
    return Trees(owners, ranks, column, limit, end, scores, base, data["link"], data["divisor"], calibration)


def _read_calibration(data: dict[str, Any], classes: int) -> Calibration:
    calibration = Calibration(data["method"], tuple(map(float, data["parameters"])), data["of_probability"])
    _require(calibration.method in METHODS and classes == 2, "its calibration does not fit its classes")
    _require(np.isfinite(calibration.probabilities(np.array([0.5]))).all(), "its calibration is no curve")
    return calibration


def _read_domain(data: dict[str, Any]) -> Domain:
    name = _decode(data["name"])
    _require(isinstance(data["values"], list), f"the values of {name!r} are no list")
    labels = _decode_all(data["values"])
    bins = _read_bins(name, labels, data) if "cuts" in data else None
    _require(not data.get("other") or OTHER in labels, f"{name!r} has no value for its other codes")
    return Domain(name, labels, bins, ranked=bool(data.get("ordered")), has_other=bool(data.get("other")))


def _read_bins(name: Label, labels: list[Label], data: dict[str, Any]) -> Bins:
    """Read a variable's bins. Its labels must be a text for each bin, and then at most the missing value."""
    cuts = [float(_decode(cut)) for cut in data["cuts"]]
    low, high = (float(_decode(end)) for end in data.get("limits", UNLIMITED))
    _require(low <= high, f"the limits of {name!r} do not rise")
    numbers = NumberType(bool(data.get("whole")), data.get("float_bits", 64))
    _require(numbers.bits in (16, 32, 64), f"the numbers of {name!r} are of no known type")
    count = len(cuts) + 1
    each_is_named = [type(label) for label in labels[:count]] == [str] * count
    sound = each_is_named and cuts == sorted(set(cuts)) and labels[count:] in ([], [None])
    _require(sound, f"the cuts of {name!r} do not fit its values")
    return Bins(tuple(cuts), tuple(labels[:count]), (low, high), numbers)


def _read_network(schema: Schema, nodes: Sequence[dict[str, Any]]) -> Network:
    found = [schema.find(_decode(node["name"])) for node in nodes]
    _require(sorted(found) == list(range(len(schema.names))), "the network does not have each variable once")
    by_name = {schema.names[x]: node for x, node in zip(found, nodes, strict=True)}
    parents = {}
    for name, node in by_name.items():
        parents[name] = tuple(schema.names[schema.find(_decode(parent))] for parent in node["parents"])
    tables = {name: np.array(node["probabilities"], float) for name, node in by_name.items()}
    counts = {name: np.array(node["counts"], int) for name, node in by_name.items() if "counts" in node}
    if counts:
        for name, table in tables.items():
            sound = name in counts and counts[name].shape == table.shape and counts[name].min() >= 0
            _require(sound, f"the counts of {name!r} do not fit its table")
    domains = {schema.names[x]: schema.domains[x] for x in found}
    return Network(domains, parents, tables, counts or None)


def _read_naive_bayes(schema: Schema, data: Sequence[Any]) -> Posteriors:
    """Read a table of logarithms for each observation, and last the prior's. Logistic regression is alike."""
    with_nulls = [np.array(table, float) for table in data]
    logs = [np.where(np.isnan(table), -np.inf, table) for table in with_nulls]
    *sizes, classes = schema.sizes
    shapes = [(classes, size) for size in sizes] + [(classes,)]
    fits = [table.shape for table in logs] == shapes and len(sizes) == schema.width
    _require(
        fits and all(table.max() < 1e-9 for table in logs), "its log-probabilities do not fit its variables"
    )
    return Posteriors.naive(schema, logs[-1], logs[:-1])


def _read_table(schema: Schema, columns: Sequence[Sequence[int]]) -> Table:
    """Read a column for each variable, or for just the classifications if every point has a row."""
    check_size(len(columns[0]))
    rows = np.array(columns).T
    _require(rows.ndim == 2 and rows.dtype.kind == "i", "its table is not columns of whole numbers")
    if len(columns) == len(schema.classifications):
        points = checked_grid(schema.sizes[: schema.width])
        outcomes = rows
        _require(len(points) == len(outcomes), "its table lacks rows")
    else:
        _require(len(columns) == len(schema.names), "its table lacks columns")
        points, outcomes = np.hsplit(rows, [schema.width])
        _require(_rise_strictly(points), "its rows are out of order")
    for column, domain in zip([*points.T, *outcomes.T], schema.domains, strict=True):
        in_domain = 0 <= column.min() <= column.max() < len(domain)
        _require(in_domain, f"its table has no such value of {domain.name!r}")
    return Table(schema, points, outcomes)


def _rise_strictly(points: Array) -> bool:
    """Say whether the points are distinct and in lexicographic order."""
    steps = np.diff(points, axis=0)
    first_change = (steps != 0).argmax(axis=1)
    return bool((steps[range(len(steps)), first_change] > 0).all())


def _require(sound: Any, fault: str) -> None:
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
        "tuple": _Codec(tuple, _encode_all, lambda items: tuple(_decode_all(items))),
        "date": _iso_codec(datetime.date),
        "time": _iso_codec(datetime.time),
        "datetime": _iso_codec(datetime.datetime),
        "timestamp": _Codec(pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
        "timedelta": _Codec(pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
        "interval": _Codec(
            pd.Interval,
            lambda span: [_encode(span.left), _encode(span.right), span.closed],
            lambda parts: pd.Interval(_decode(parts[0]), _decode(parts[1]), parts[2]),
        ),
    }


def _encode(label: Label) -> Any:
    """Write a label as itself if JSON has its type, or else as an object with a type and a value."""
    label = plain(label)
    if label is None or type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    for name, codec in _codecs().items():
        if type(label) is codec.kind:
            return {"type": name, "value": codec.write(label)}
    raise AspxError(f"cannot save the label {label!r}, which is {a_type(label)}; use text or numbers")


def _encode_all(labels: Iterable[Label]) -> list[Any]:
    return [_encode(label) for label in labels]


def _decode(data: Any) -> Label:
    """Read a label that `_encode` wrote."""
    if isinstance(data, list) or (isinstance(data, dict) and data["type"] not in _codecs()):
        raise AspxError(f"{str(data)[:60]} is no label")
    if isinstance(data, dict):
        return _codecs()[data["type"]].read(data["value"])
    return data


def _decode_all(items: Iterable[Any]) -> list[Label]:
    return [_decode(item) for item in items]
