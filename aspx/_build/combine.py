"""Makes one classifier of several, by matching their observations."""

from collections.abc import Mapping, Sequence

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._model.bins import NumberType, split_bins
from aspx._model.classifier import Classifier, model_of
from aspx._model.combined import Combined, CombinedModel, Member
from aspx._model.domain import Domain
from aspx._model.input_types import InputTypes
from aspx._model.labels import Label
from aspx._model.layout import Layout
from aspx._model.schema import Schema


def combine(classifiers: Mapping[Label, Classifier]) -> Classifier:
    """One classifier, with a classification by each of these names. The first is its target.

    Observations are matched by name, and different bins are cut at both sets of edges.

    >>> import aspx
    >>> old = aspx.examples.admissions()
    >>> both = aspx.combine({"old": old, "new": old.with_threshold("+", 0.9)})
    >>> both.evaluate({"work": "+", "first_time": "+", "exam": "+", "gpa": "-"})
    {'work': '+', 'first_time': '+', 'exam': '+', 'gpa': '-', 'old': '+', 'new': '-'}
    """
    if not isinstance(classifiers, Mapping) or not classifiers:
        raise AspxError("give a mapping from names to classifiers, such as {'old': clf1, 'new': clf2}")
    models, uses = {}, dict[Label, list[Domain]]()
    for name, model in zip(classifiers, map(model_of, classifiers.values()), strict=True):
        if model.target is None:
            raise AspxError(f"{name!r} has several classifications; make it with the target to compare")
        models[name] = model.flat(model.target)
        for domain in model.schema.domains[: model.schema.width]:
            uses.setdefault(domain.name, []).append(domain)
    if taken := [name for name in models if name in uses]:
        raise AspxError(f"{listing(taken)} is the name of an observation; give the classifier another")
    outputs = [Domain(name, model.schema.domains[-1].labels) for name, model in models.items()]
    schema, members = Schema(list(map(_common, uses.values())), outputs), []
    for model in models.values():
        domains = model.schema.domains[:-1]
        places = [schema.index[domain.name] for domain in domains]
        members.append(
            Member(
                model, places, [_codes(schema.domains[o], x) for o, x in zip(places, domains, strict=True)]
            )
        )
    edges = sorted((o, c) for c, member in enumerate(members, schema.width) for o in member.observations)
    layout = next(iter(models.values())).layout._replace(blanks=(), types=InputTypes())
    alike = all(model.layout[:2] == layout[:2] for model in models.values())
    notes = (f"Of {name}: {note}" for name, model in models.items() for note in model.caveats)
    return Classifier(
        CombinedModel(
            schema,
            Combined(schema, members, range(len(members))),
            tuple(edges),
            schema.width,
            partial=all(model.partial for model in models.values()),
            layout=layout if alike else Layout(),
            notes=tuple(notes),
        )
    )


def _common(domains: Sequence[Domain]) -> Domain:
    """Values that each of these can tell apart. Bins have a missing value only if all do."""
    domains = [x for x in domains if x.bins is None or x.labels != ("any",)] or domains
    first, *others = [x for x in domains if x.bins is None] or domains
    if first.bins is None:
        for other in others:
            if odd := [
                x for x in (*first.labels, *other.labels) if (x in first.labels) != (x in other.labels)
            ]:
                raise AspxError(
                    f"the classifiers do not agree on the values of {first.name!r}: only some have "
                    f"{listing(odd)}; give them the same labels"
                )
        return first
    every = [x.bins for x in domains if x.bins is not None]
    limits = max(x.limits[0] for x in every), min(x.limits[1] for x in every)
    numbers = NumberType(any(x.numbers.whole for x in every), min(x.numbers.bits for x in every))
    bins = first.bins
    if len(set(every)) > 1:
        bins = split_bins({cut for x in every for cut in x.cuts}, numbers, limits)
    return Domain(
        first.name, [*bins.labels, *([None] if all(None in x.labels for x in domains) else [])], bins
    )


def _codes(common: Domain, own: Domain) -> Array:
    values: list[Label] = list(common.labels)
    if common.bins is not None:
        for code in range(len(common.bins.labels)):
            values[code] = min(common.bins.span(code, code)[1], 1e308)
    try:
        return np.array([own.code(value) for value in values])
    except AspxError as error:
        raise AspxError(f"the classifiers do not agree on the values of {own.name!r}: {error}") from None
