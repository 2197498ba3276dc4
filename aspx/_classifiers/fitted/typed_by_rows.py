"""Gives a fitted model that was read without data the column types of some rows, as an audit needs."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.combined.build import combine
from aspx._classifiers.fitted.columns import number_domain, numbers_in
from aspx._classifiers.fitted.features import count_notes
from aspx._classifiers.fitted.sample_rows import RejectedRows
from aspx._model.instances import named_rows, renamed, value_for
from aspx._model.model import Model
from aspx._variables.domain import Domain
from aspx._variables.exclusions import Combination
from aspx._variables.schema import Schema, check_frame


def typed_by_rows(model: Model, rows: Any) -> Model:
    """Remake the model as `from_sklearn(data=rows)` reads it, with its threshold and its exclusions.

    Any other classifier, and one that has had its data, stays as it is.
    """
    if all(part.layout.types.dtypes for part in model.fitted_parts):
        return model
    if model.members:
        typed = _recombined(model, rows)
    else:
        typed = _read_again(model, rows) or _narrowed(model, rows)
    excluded = (_translated(combination, model.schema, typed.schema) for combination in model.excluded)
    nonempty = tuple(combination for combination in excluded if all(combination.values()))
    return replace(typed, excluded=nonempty)


def _recombined(model: Model, rows: Any) -> Model:
    """Type each member by the rows, and combine them again."""
    frame = named_rows(model, rows)
    members = {name: Classifier(typed_by_rows(member, frame)) for name, member in model.members.items()}
    return model_of(combine(members))


def _read_again(model: Model, rows: Any) -> Model | None:
    """Read the fitted model with these rows, if it is at hand and takes them. It would not take labels."""
    if model.source is None:
        return None
    with contextlib.suppress(RejectedRows):
        data = rows if not hasattr(rows, "columns") else renamed(model, rows)
        typed = model_of(model.source.read(data, model.layout.columns))
        threshold = model.threshold_of(model.schema.width)
        if threshold != typed.threshold_of(typed.schema.width) and threshold is not None:
            typed = typed.with_threshold((model.schema.label(-1, threshold.code), threshold.level))
        return typed
    return None


def _narrowed(model: Model, rows: Any) -> Model:
    """Keep a tree ensemble's flags and whole numbers to such. That needs nothing but its own cuts."""
    if not model.has_own_cuts:
        return model
    frame = named_rows(model, rows)
    check_frame(frame)
    frame = renamed(model, frame)
    observations = model.schema.domains[: model.schema.width]
    domains = [_narrowed_domain(domain, frame) for domain in observations]
    old_codes = [_old_codes(old, new) for old, new in zip(observations, domains, strict=True)]
    narrowed = model.recoded(domains, old_codes)
    return replace(narrowed, notes=(*model.notes, *count_notes(domains)))


def _narrowed_domain(domain: Domain, frame: Any) -> Domain:
    """Narrow a domain of ranges to a flag or to whole numbers, if its column holds only such."""
    if domain.bins is None or not domain.bins.cuts or list(frame).count(domain.name) != 1:
        return domain
    column = frame[domain.name].dropna()
    numbers = numbers_in(column)
    if numbers is None or not len(numbers) or np.isnan(numbers).any():
        return domain
    narrowed = number_domain(domain.name, np.array(domain.bins.cuts), column, numbers, None in domain.labels)
    if narrowed is None or (narrowed.bins is not None and not narrowed.bins.numbers.whole):
        return domain
    return narrowed


def _old_codes(old: Domain, new: Domain) -> Array:
    """Find, for each value of the new domain, the old one's code for a number in it."""
    if new.bins is None or old is new:
        return np.array([old.code(label) for label in new.labels])
    return np.array([old.code(value_for(new, code, None)) for code in range(len(new))])


def _translated(combination: Combination, old: Schema, new: Schema) -> Combination:
    """Restate an excluded combination in the labels of the new schema."""
    translated = {}
    for name, labels in combination.items():
        before = old.domains[old.index[name]]
        after = new.domains[new.index[name]]
        values = [value_for(after, code, None) for code in range(len(after))]
        codes = before.codes(np.array(values, object))
        excluded = {before.labels.index(label) for label in labels}
        translated[name] = tuple(
            label for label, code in zip(after.labels, codes, strict=True) if code in excluded
        )
    return translated
