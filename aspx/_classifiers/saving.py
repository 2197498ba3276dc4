"""A model to and from the JSON of docs/reference/saved-format.md. Every later release opens each version.

This module has what every file holds: the variables, influences, threshold and exclusions. How the model
decides is written and read by its sort, in `Model.saved_parts` and `Model.from_saved`. A file is not trusted:
each part is checked as it is read, and any fault is reported as damage.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aspx._classifiers.saved_parts import (
    decode,
    decode_all,
    encode,
    encode_all,
    read_layout,
    require,
    write_layout,
)
from aspx._classifiers.sorts import saved_sort
from aspx._errors import AspxError, check_choice
from aspx._model.decision import make_threshold
from aspx._model.model import Model, Outline
from aspx._variables.bins import UNLIMITED, Bins, NumberType
from aspx._variables.domain import OTHER, Domain
from aspx._variables.exclusions import Combination, read_combinations
from aspx._variables.input_types import InputTypes
from aspx._variables.labels import Label, repeated
from aspx._variables.schema import MISSING, Schema, number_influences

FORMAT = "aspx classifier"
VERSION = 3
# The keys that came with each later version of the format.
_KEYS_OF_VERSION_2 = {"limits", "logistic", "trees", "columns", "notes", "excluded"}
_KEYS_OF_VERSION_3 = {"whole", "float_bits", "other", "calibration"}


def to_json(model: Model) -> str:
    """Write a model as the text of a saved classifier, or raise if it is of a sort that cannot be saved."""
    own_parts = model.saved_parts()
    schema = model.schema
    names = encode_all(schema.names)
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
    data |= own_parts
    layout = model.layout
    if layout.one_hot or _needs_checks(layout.types):
        data |= write_layout(layout)
    if model.excluded:
        data["excluded"] = [_write_combination(combination) for combination in model.excluded]
    if model.notes:
        data["notes"] = list(model.notes)
    if "table" in data:
        data["table"] = data.pop("table")  # the longest part comes last
    data["version"] = _lowest_version(model, data)
    return "{\n" + ",\n".join(_json_member(key, value) for key, value in data.items()) + "\n}\n"


def target_threshold(model: Model) -> tuple[Label, float] | None:
    """Give the value and the probability of the target's threshold, if it has one."""
    if model.target is None:
        return None
    threshold = model.threshold_of(model.target)
    if threshold is None:
        return None
    return model.schema.label(model.target, threshold.code), threshold.level


def _write_threshold(model: Model) -> dict[str, Any] | None:
    threshold = target_threshold(model)
    if threshold is None:
        return None
    value, probability = threshold
    return {"value": encode(value), "probability": probability}


def _write_combination(combination: Combination) -> list[Any]:
    return [[encode(name), encode_all(values)] for name, values in combination.items()]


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
    data = {"name": encode(domain.name), "values": encode_all(domain.labels)}
    if domain.ranked:
        data["ordered"] = True
    if domain.has_other:
        data["other"] = True
    bins = domain.bins
    if bins is None:
        return data
    if bins.limits != UNLIMITED:
        data["limits"] = encode_all(bins.limits)
    if bins.numbers.whole:
        data["whole"] = True
    if bins.numbers.bits != 64:
        data["float_bits"] = bins.numbers.bits
    data["cuts"] = encode_all(bins.cuts)
    return data


def from_json(text: str) -> Model:
    """Read a model from the text of a saved classifier, or raise an error that says what is wrong with it."""
    data = _parsed(text)
    try:
        model = _read_model(data)
        combinations = (_read_combination(pairs) for pairs in data.get("excluded", ()))
        model = replace(model, excluded=read_combinations(model.schema, combinations))
        layout = read_layout(model, data)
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
    require(data["version"] in range(1, VERSION + 1), "its format version is no such number")
    schema = _read_schema(data)
    target = schema.default_target(decode(data["target"]))
    edges = number_influences(schema, [(decode(a), decode(b)) for a, b in data["influences"]])
    threshold = make_threshold(schema, target, _read_threshold(data["threshold"]))
    check_choice("value for missing", data["missing"], MISSING)
    partial = data["missing"] == "unobserved"

    model_type = saved_sort(data)
    if model_type is None:
        raise AspxError("it has no network and no table")
    require(not partial or model_type.has_distribution, "it can have nothing unobserved")
    return model_type.from_saved(Outline(schema, edges, target, threshold, partial), data)


def _read_schema(data: dict[str, Any]) -> Schema:
    observations = [_read_domain(variable) for variable in data["observations"]]
    classifications = [_read_domain(variable) for variable in data["classifications"]]
    schema = Schema(observations, classifications).checked()
    require(not repeated(schema.names), "two variables have one name")
    return schema


def _read_threshold(data: dict[str, Any] | None) -> tuple[Label, float] | None:
    if data is None:
        return None
    return decode(data["value"]), data["probability"]


def _read_combination(pairs: Sequence[Any]) -> dict[Label, list[Label]]:
    return {decode(name): decode_all(values) for name, values in pairs}


def _read_domain(data: dict[str, Any]) -> Domain:
    name = decode(data["name"])
    require(isinstance(data["values"], list), f"the values of {name!r} are no list")
    labels = decode_all(data["values"])
    bins = _read_bins(name, labels, data) if "cuts" in data else None
    require(not data.get("other") or OTHER in labels, f"{name!r} has no value for its other codes")
    return Domain(name, labels, bins, ranked=bool(data.get("ordered")), has_other=bool(data.get("other")))


def _read_bins(name: Label, labels: list[Label], data: dict[str, Any]) -> Bins:
    """Read a variable's bins. Its labels must be a text for each bin, and then at most the missing value."""
    cuts = [float(decode(cut)) for cut in data["cuts"]]
    low, high = (float(decode(end)) for end in data.get("limits", UNLIMITED))
    require(low <= high, f"the limits of {name!r} do not rise")
    numbers = NumberType(bool(data.get("whole")), data.get("float_bits", 64))
    require(numbers.bits in (16, 32, 64), f"the numbers of {name!r} are of no known type")
    count = len(cuts) + 1
    each_is_named = [type(label) for label in labels[:count]] == [str] * count
    sound = each_is_named and cuts == sorted(set(cuts)) and labels[count:] in ([], [None])
    require(sound, f"the cuts of {name!r} do not fit its values")
    return Bins(tuple(cuts), tuple(labels[:count]), (low, high), numbers)
