"""A model to and from the JSON of docs/saved-format.md. Every later release must open each version."""

from __future__ import annotations

import contextlib
import datetime
import functools
import hashlib
import importlib.metadata
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, cast

import numpy as np

from aspx._errors import AspxError, a_type, check_choice
from aspx._lazy import pd
from aspx._model.bins import UNLIMITED, Bins, NumberType
from aspx._model.calibration import METHODS, Calibration
from aspx._model.combined import CombinedModel
from aspx._model.decision import make_threshold
from aspx._model.domain import OTHER, Domain
from aspx._model.ensemble import Ensemble
from aspx._model.exclusions import read_combinations
from aspx._model.function import Function
from aspx._model.input_types import FORMS, InputTypes
from aspx._model.labels import Label, plain, repeated
from aspx._model.layout import Layout
from aspx._model.model import Model
from aspx._model.network import Network
from aspx._model.posteriors import Posteriors
from aspx._model.probable import ProbableModel, network_model
from aspx._model.schema import MISSING, Schema, number_influences
from aspx._model.table import Table, check_size, checked_grid
from aspx._model.trees import LEAF, LINKS, Trees, preorder
from aspx._wording import counted, shown

FORMAT, VERSION = "aspx classifier", 3


def to_json(model: Model) -> str:
    if isinstance(model, CombinedModel):
        raise AspxError("a combined classifier cannot be saved; save its members, and combine them again")
    if isinstance(model.decider, Function) and not isinstance(model.decider, Ensemble):
        raise AspxError(
            "a classifier from a wide function or from_oracle cannot be saved, since it is Python code; keep "
            "the code that makes it, or save aspx.from_table(clf.table(), clf.target) if the table is small"
        )
    schema, posteriors = model.schema, model.posteriors
    names, threshold = list(map(_encode, schema.names)), None
    if model.target is not None and (rule := model.threshold_of(model.target)) is not None:
        threshold = {"value": _encode(schema.label(model.target, rule.code)), "probability": rule.level}
    data: dict[str, Any] = {
        "format": FORMAT,
        "version": 1,
        "target": None if model.target is None else names[model.target],
        "threshold": threshold,
        "missing": MISSING[model.partial],
        "observations": list(map(_variable, schema.domains[: schema.width])),
        "classifications": list(map(_variable, schema.domains[schema.width :])),
        "influences": [[names[a], names[b]] for a, b in model.edges],
    }
    if model.network is not None:
        data["network"] = [_node(model.network, name) for name in model.network.domains]
    elif posteriors is not None:
        logs = (table.logs() for table in posteriors.inference.tables)
        data["naive_bayes" if isinstance(model, ProbableModel) else "logistic"] = [
            np.where(np.isinf(x), np.array(None), x).tolist() for x in logs
        ]
    elif isinstance(model.decider, Ensemble):
        data["trees"] = _trees_data(model.decider.trees)
    layout = model.layout
    if layout.one_hot or isinstance(model.decider, Ensemble) or _needs_checks(layout.types):
        data["columns"], data["blanks"] = (
            list(map(_encode, names)) for names in (layout.columns, layout.blanks)
        )
        data["one_hot"] = list(map(_encode, layout.one_hot))
        data["input_types"] = _types_data(layout.types)
    if model.excluded:
        data["excluded"] = [[[_encode(x), list(map(_encode, c[x]))] for x in c] for c in model.excluded]
    if model.notes:
        data["notes"] = list(model.notes)
    if isinstance(table := model.decider, Table):
        whole = len(table.rows) == math.prod(schema.sizes[: schema.width])
        data["table"] = table.rows[:, schema.width if whole else 0 :].T.tolist()
    data["version"] = _lowest_version(model, data)
    return "{\n" + ",\n".join(_member(key, value) for key, value in data.items()) + "\n}\n"


def _lowest_version(model: Model, data: dict[str, Any]) -> int:
    """The lowest version that holds the model, so that an older release opens all that it reads aright."""
    variables = data["observations"] + data["classifications"]
    keys = data.keys() | data.get("trees", {}).keys() | {key for variable in variables for key in variable}
    if _needs_checks(model.layout.types) or keys & {"whole", "float_bits", "other", "calibration"}:
        return 3
    return 2 if keys & {"limits", "logistic", "trees", "columns", "notes", "excluded"} else 1


def _needs_checks(types: InputTypes) -> bool:
    """Whether some input must be refused for its types. Version 2 refuses every sparse matrix in any case."""
    usual = InputTypes()
    return types._replace(form=usual.form, any_sparsity=usual.any_sparsity, checked=usual.checked) != usual


def _types_data(types: InputTypes) -> dict[str, Any]:
    """A mapping becomes a list of pairs, since a column's name need not be text."""
    data: dict[str, Any] = {}
    for key, value in types._asdict().items():
        if key == "checked" or value == InputTypes._field_defaults[key]:
            continue
        if isinstance(value, Mapping):
            data[key] = [[_encode(name), entry] for name, entry in value.items()]
        else:
            data[key] = list(map(_encode, value)) if isinstance(value, tuple) else value
    return data


def _input_types(schema: Schema, columns: Sequence[Label], data: dict[str, Any]) -> InputTypes:
    parts: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(InputTypes._field_defaults[key], Mapping):
            parts[key] = {_decode(name): entry for name, entry in value}
        else:
            parts[key] = tuple(map(_decode, value)) if isinstance(value, list) else value
    types = InputTypes(**parts)
    sound = [
        types.checked and types.form in FORMS,
        all(np.dtype(dtype).kind in "biufO" for dtype in types.dtypes.values()),
        all(slack >= 0 for slack in types.slack.values()),
        {*types.open_ended, *types.unnamed} <= set(columns).intersection(schema.names),
    ]
    _require(all(sound), "its input types do not fit its columns")
    return types


def provenance(model: Model) -> dict[str, str]:
    """What a report says that it is of. The fingerprint is the start of the saved file's SHA-256."""
    sorts = {
        f"a Bayesian network of {len(model.schema.names)} variables": model.network,
        "naive Bayes": isinstance(model, ProbableModel),
        "logistic regression": model.posteriors,
        "a tree ensemble": isinstance(model.decider, Ensemble),
        "several classifiers combined": isinstance(model, CombinedModel),
        "a table": isinstance(model.decider, Table),
    }
    sort = next(filter(sorts.get, sorts), "a function")
    found = {"Classifier": f"{sort}, with {counted(model.schema.width, 'observation')}"}
    with contextlib.suppress(AspxError):
        found["Fingerprint"] = hashlib.sha256(to_json(model).encode(errors="backslashreplace")).hexdigest()[
            :16
        ]
    if model.target is not None and (rule := model.threshold_of(model.target)) is not None:
        value = shown(model.schema.label(model.target, rule.code))
        found["Threshold"] = f"{value} from a probability of {rule.level:g}"
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # a checkout that is not installed
        found["Version of aspx"] = importlib.metadata.version("aspx")
    return found


def _trees_data(trees: Trees) -> dict[str, Any]:
    """An inner node has a column, a limit and a right child, and a leaf its scores."""
    inner = trees.column != LEAF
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
        "right": np.roll(trees.end, -1)[inner].tolist(),
        "scores": trees.scores[~inner].T.tolist(),
    }


def _member(key: str, value: Any) -> str:
    """A list has a line for each item. json's own indentation would give each number one."""
    listed = isinstance(value, list) and bool(value)
    lines = [json.dumps(item, ensure_ascii=False, allow_nan=False) for item in (value if listed else [value])]
    return f'  "{key}": ' + ("[\n    " + ",\n    ".join(lines) + "\n  ]" if listed else lines[0])


def _variable(domain: Domain) -> dict[str, Any]:
    data = {"name": _encode(domain.name), "values": list(map(_encode, domain.labels))}
    data |= {"ordered": True} if domain.ranked else {}
    data |= {"other": True} if domain.has_other else {}
    if (bins := domain.bins) is None:
        return data
    if bins.limits != UNLIMITED:
        data["limits"] = list(map(_encode, bins.limits))
    if bins.numbers.whole:
        data["whole"] = True
    if bins.numbers.bits != 64:
        data["float_bits"] = bins.numbers.bits
    return data | {"cuts": list(map(_encode, bins.cuts))}


def _node(network: Network, name: Any) -> dict[str, Any]:
    data = {"name": _encode(name), "parents": list(map(_encode, network.parents[name]))}
    data["probabilities"] = network.tables[name].tolist()
    return data if network.counts is None else data | {"counts": network.counts[name].tolist()}


def from_json(text: str) -> Model:
    data = _parsed(text)
    try:
        model = _model(data)
        listed = (
            {_decode(x): list(map(_decode, values)) for x, values in pairs}
            for pairs in data.get("excluded", ())
        )
        model = replace(model, excluded=read_combinations(model.schema, listed))
        return replace(model, layout=_layout(model, data), notes=tuple(map(str, data.get("notes", ()))))
    except KeyError as error:
        cause = f"it lacks {error}"
    except AspxError as error:
        cause = str(error).partition("; ")[0]
    except (TypeError, ValueError, IndexError, ArithmeticError, AttributeError, RecursionError) as error:
        cause = f"a part has the wrong form: {error}"
    raise AspxError(f"the saved classifier is damaged ({cause}); save it again")


def _parsed(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise AspxError(f"this is not valid JSON ({error}); the file may be cut short") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise AspxError("this is not a saved aspx classifier; make one with clf.save or `aspx fit`")
    if type(version := data.get("version")) is int and version > VERSION:
        raise AspxError(f"its format is version {version}, and this aspx reads up to {VERSION}; upgrade aspx")
    return data


def _model(data: dict[str, Any]) -> Model:
    _require(data["version"] in range(1, VERSION + 1), "its format version is no such number")
    schema = Schema(
        *([_domain(variable) for variable in data[key]] for key in ("observations", "classifications"))
    ).checked()
    _require(not repeated(schema.names), "two variables have one name")
    target = schema.default_target(_decode(data["target"]))
    edges = number_influences(schema, [(_decode(a), _decode(b)) for a, b in data["influences"]])
    if (given := data["threshold"]) is not None:
        given = _decode(given["value"]), given["probability"]
    threshold = make_threshold(schema, target, given)
    check_choice("value for missing", data["missing"], MISSING)
    partial = data["missing"] == "unobserved"
    if "network" in data:
        return network_model(_network(schema, data["network"]), schema, edges, target, threshold, partial)
    _require(not partial or "naive_bayes" in data, "it can have nothing unobserved")
    if "trees" in data:
        return Model(schema, Ensemble(schema, _trees(schema, data["trees"]), threshold), edges, target)
    if (logs := data.get("naive_bayes", data.get("logistic"))) is None:
        _require("table" in data, "it has no network and no table")
        _require(threshold is None, "a table has no threshold, and nothing unobserved")
        return Model(schema, _table(schema, data["table"]), edges, target)
    posteriors = replace(_naive_bayes(schema, logs), threshold=threshold)
    model = (Model if "logistic" in data else ProbableModel)(
        schema, posteriors, edges, target, posteriors, None, partial
    )
    if "table" not in data:
        return model.deciding_by(posteriors)
    _require(threshold is None and not partial, "a table has no threshold, and nothing unobserved")
    return replace(model, decider=_table(schema, data["table"]))


def _layout(model: Model, data: dict[str, Any]) -> Layout:
    schema, (columns, groups, blanks) = (
        model.schema,
        (tuple(map(_decode, data.get(key, ()))) for key in ("columns", "one_hot", "blanks")),
    )
    one_hot = {name: schema.domains[schema.find(name, "observation")].labels for name in groups}
    others = set(columns).difference(*one_hot.values())
    _require(
        not columns or {*others, *groups} == set(schema.names[: schema.width]),
        "its columns are not its observations",
    )
    for o in schema.find_observations(blanks):
        trees = cast(Ensemble, model.decider).trees
        spare = (len(trees.ranks[at]) > schema.sizes[o] for at in np.flatnonzero(trees.owners == o))
        _require(all(spare), f"its trees take no blank for {schema.names[o]!r}")
    return Layout(columns, one_hot, blanks, _input_types(schema, columns, data.get("input_types", {})))


def _trees(schema: Schema, data: dict[str, Any]) -> Trees:
    owners, column, roots = (np.array(data[key], np.int32) for key in ("owners", "column", "roots"))
    ranks, inner = [np.array(ranks, np.int32) for ranks in data["ranks"]], column != LEAF
    base = np.array(data["base"], {32: np.float32, 64: float}[data["bits"]])
    limit, right = np.zeros((2, len(column)), np.int32)
    scores = np.zeros((len(column), len(base)), base.dtype)
    limit[inner], right[inner], scores[~inner] = data["limit"], data["right"], np.transpose(data["scores"])
    order, end = preorder(roots, np.where(inner, np.arange(len(column)) + 1, LEAF), right)
    _require(len(roots) and np.array_equal(order, np.arange(len(column))), "its nodes are out of order")
    sound = [
        column.min() >= LEAF and column.max() < len(ranks) and limit.min() >= 0,
        all(
            0 <= o < schema.width and x.ndim == 1 and len(x) >= schema.sizes[o] and x.min() >= 0
            for o, x in zip(owners, ranks, strict=True)
        ),
        schema.sizes[schema.width :] == base.shape and np.isfinite(scores).all() and np.isfinite(base).all(),
        data["link"] in LINKS and 0 < data["divisor"] < math.inf,
    ]
    _require(all(sound), "its trees do not fit its variables")
    calibration = _calibration(data["calibration"], len(base)) if "calibration" in data else None
    return Trees(owners, ranks, column, limit, end, scores, base, data["link"], data["divisor"], calibration)


def _calibration(data: dict[str, Any], classes: int) -> Calibration:
    calibration = Calibration(data["method"], tuple(map(float, data["parameters"])), data["of_probability"])
    _require(calibration.method in METHODS and classes == 2, "its calibration does not fit its classes")
    _require(np.isfinite(calibration.probabilities(np.array([0.5]))).all(), "its calibration is no curve")
    return calibration


def _domain(data: dict[str, Any]) -> Domain:
    name, bins = _decode(data["name"]), None
    _require(isinstance(data["values"], list), f"the values of {name!r} are no list")
    labels = list(map(_decode, data["values"]))
    if "cuts" in data:
        cuts = [float(_decode(cut)) for cut in data["cuts"]]
        low, high = (float(_decode(end)) for end in data.get("limits", UNLIMITED))
        _require(low <= high, f"the limits of {name!r} do not rise")
        numbers = NumberType(bool(data.get("whole")), data.get("float_bits", 64))
        _require(numbers.bits in (16, 32, 64), f"the numbers of {name!r} are of no known type")
        bins = Bins(tuple(cuts), tuple(labels[: len(cuts) + 1]), (low, high), numbers)
        named = list(map(type, bins.labels)) == [str] * (len(cuts) + 1)
        sound = named and cuts == sorted(set(cuts)) and labels[len(cuts) + 1 :] in ([], [None])
        _require(sound, f"the cuts of {name!r} do not fit its values")
    _require(not data.get("other") or OTHER in labels, f"{name!r} has no value for its other codes")
    return Domain(name, labels, bins, bool(data.get("ordered")), bool(data.get("other")))


def _network(schema: Schema, nodes: Sequence[dict[str, Any]]) -> Network:
    found = [schema.find(_decode(node["name"])) for node in nodes]
    _require(sorted(found) == list(range(len(schema.names))), "the network does not have each variable once")
    by_name = {schema.names[x]: node for x, node in zip(found, nodes, strict=True)}
    parents = {
        x: tuple(schema.names[schema.find(_decode(p))] for p in by_name[x]["parents"]) for x in by_name
    }
    tables = {x: np.array(node["probabilities"], float) for x, node in by_name.items()}
    counts = {x: np.array(node["counts"], int) for x, node in by_name.items() if "counts" in node}
    for x in tables if counts else ():
        sound = x in counts and counts[x].shape == tables[x].shape and counts[x].min() >= 0
        _require(sound, f"the counts of {x!r} do not fit its table")
    return Network({schema.names[x]: schema.domains[x] for x in found}, parents, tables, counts or None)


def _naive_bayes(schema: Schema, data: Sequence[Any]) -> Posteriors:
    logs = [np.where(np.isnan(x), -np.inf, x) for x in (np.array(table, float) for table in data)]
    *sizes, classes = schema.sizes
    fits = [table.shape for table in logs] == [*((classes, size) for size in sizes), (classes,)]
    sound = fits and len(sizes) == schema.width and all(table.max() < 1e-9 for table in logs)
    _require(sound, "its log-probabilities do not fit its variables")
    return Posteriors.naive(schema, logs[-1], logs[:-1])


def _table(schema: Schema, columns: Sequence[Sequence[int]]) -> Table:
    check_size(len(columns[0]))
    rows = np.array(columns).T
    _require(rows.ndim == 2 and rows.dtype.kind == "i", "its table is not columns of whole numbers")
    if len(columns) == len(schema.classifications):
        points = checked_grid(schema.sizes[: schema.width])
        _require(len(points) == len(rows), "its table lacks rows")
    else:
        _require(len(columns) == len(schema.names), "its table lacks columns")
        points, rows = np.hsplit(rows, [schema.width])
        steps = np.diff(points, axis=0)
        _require(
            (steps[range(len(steps)), (steps != 0).argmax(axis=1)] > 0).all(), "its rows are out of order"
        )
    for column, domain in zip([*points.T, *rows.T], schema.domains, strict=True):
        _require(
            0 <= column.min() <= column.max() < len(domain), f"its table has no such value of {domain.name!r}"
        )
    return Table(schema, points, rows)


def _require(sound: Any, fault: str) -> None:
    if not sound:
        raise AspxError(fault)


def _iso(kind: Any) -> tuple[type, Callable[[Any], Any], Callable[[Any], Label]]:
    return kind, kind.isoformat, kind.fromisoformat


# By name: the type, how to write one, and how to read it. Nothing in a file names any other code.
@functools.cache
def _types() -> dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Label]]]:
    return {
        "float": (float, repr, float),
        "decimal": (Decimal, str, Decimal),
        "fraction": (Fraction, Fraction.as_integer_ratio, lambda ratio: Fraction(ratio[0], ratio[1])),
        "bytes": (bytes, bytes.hex, bytes.fromhex),
        "tuple": (tuple, lambda items: list(map(_encode, items)), lambda items: tuple(map(_decode, items))),
        "date": _iso(datetime.date),
        "time": _iso(datetime.time),
        "datetime": _iso(datetime.datetime),
        "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
        "timedelta": (pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
        "interval": (
            pd.Interval,
            lambda span: [_encode(span.left), _encode(span.right), span.closed],
            lambda parts: pd.Interval(_decode(parts[0]), _decode(parts[1]), parts[2]),
        ),
    }


def _encode(label: Label) -> Any:
    label = plain(label)
    if label is None or type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    for name, (kind, write, _) in _types().items():
        if type(label) is kind:
            return {"type": name, "value": write(label)}
    raise AspxError(f"cannot save the label {label!r}, which is {a_type(label)}; use text or numbers")


def _decode(data: Any) -> Label:
    if isinstance(data, list) or (isinstance(data, dict) and data["type"] not in _types()):
        raise AspxError(f"{str(data)[:60]} is no label")
    return _types()[data["type"]][2](data["value"]) if isinstance(data, dict) else data
