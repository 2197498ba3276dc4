"""Makes one classifier of several, by matching their observations."""

from collections.abc import Mapping, Sequence

import numpy as np

from aspx._errors import AspxError, listing
from aspx._model.bins import NumberType, split_bins
from aspx._model.classifier import Classifier, model_of
from aspx._model.combined import Combined, CombinedModel, Member, member_of
from aspx._model.domain import Domain
from aspx._model.exclusions import Combination
from aspx._model.labels import Label
from aspx._model.layout import Layout
from aspx._model.model import Model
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
    models = {}
    for name, model in zip(classifiers, map(model_of, classifiers.values()), strict=True):
        if model.target is None:
            raise AspxError(f"{name!r} has several classifications; make it with the target to compare")
        models[name] = model.flat(model.target)
    partial = any(model.partial for model in models.values()) and all(map(_takes_some_blank, models.values()))
    observations, blanks = _observations(list(models.values()), partial)
    if taken := [domain.name for domain in observations if domain.name in models]:
        raise AspxError(f"{listing(taken)} is the name of an observation; give the classifier another")
    outputs = [Domain(name, model.schema.domains[-1].labels) for name, model in models.items()]
    schema = Schema(observations, outputs)
    members = [member_of(model, schema, partial) for model in models.values()]
    edges = []
    for c, model in enumerate(models.values(), schema.width):
        edges += [(schema.index[name], c) for name in model.schema.names[:-1]]
    first = next(iter(models.values())).layout
    alike = all(model.layout[:2] == first[:2] for model in models.values())
    layout = Layout(first.columns, first.one_hot, blanks) if alike else Layout(blanks=blanks)
    notes = (f"Of {name}: {note}" for name, model in models.items() for note in model.notes)
    combined = CombinedModel(
        schema,
        Combined(schema, members, range(len(members))),
        tuple(sorted(edges)),
        schema.width,
        partial=partial,
        layout=layout,
        notes=tuple(notes),
        excluded=_excluded(members, schema),
    )
    return Classifier(combined)


def _takes_blank(model: Model, domain: Domain) -> bool:
    return domain.takes_missing or domain.name in model.layout.blanks


def _takes_some_blank(model: Model) -> bool:
    return model.partial or any(_takes_blank(model, domain) for domain in model.schema.domains[:-1])


def _observations(models: Sequence[Model], partial: bool) -> tuple[list[Domain], tuple[Label, ...]]:
    """Find the observations of the whole, and those that gain the missing value where an instance is blank.

    A blank must be taken by all the members. It is a value if one of them has it for a value.
    """
    uses: dict[Label, list[Domain]] = {}
    refusing = set()
    for model in models:
        for domain in model.schema.domains[:-1]:
            uses.setdefault(domain.name, []).append(domain)
            if partial or not _takes_blank(model, domain):
                refusing.add(domain.name)
    observations, blanks = [], []
    for name, domains in uses.items():
        common = _common([x.without_missing() if len(x) > 1 else x for x in domains])
        if name not in refusing and not common.takes_missing:
            if any(None in domain.labels for domain in domains):
                common = common.with_missing()
            else:
                blanks.append(name)
        observations.append(common)
    return observations, tuple(blanks)


def _common(domains: Sequence[Domain]) -> Domain:
    """Find the values that each of these can tell apart."""
    domains = [domain for domain in domains if not domain.is_unused] or domains
    first, *others = [domain for domain in domains if domain.bins is None] or domains
    if first.bins is None:
        for other in others:
            odd = [x for x in (*first.labels, *other.labels) if (x in first.labels) != (x in other.labels)]
            if odd:
                raise AspxError(
                    f"the classifiers do not agree on the values of {first.name!r}: only some have "
                    f"{listing(odd)}; give them the same labels"
                )
        return first
    every = [domain.bins for domain in domains if domain.bins is not None]
    if len(set(every)) == 1:
        return first
    limits = max(bins.limits[0] for bins in every), min(bins.limits[1] for bins in every)
    numbers = NumberType(any(bins.numbers.whole for bins in every), min(bins.numbers.bits for bins in every))
    common = split_bins({cut for bins in every for cut in bins.cuts}, numbers, limits)
    return Domain(first.name, common.labels, common)


def _excluded(members: Sequence[Member], whole: Schema) -> tuple[Combination, ...]:
    """Restate what the members exclude in the labels of the whole."""
    found: list[Combination] = []
    for member in members:
        for excluded_codes in member.model.exclusions.codes:
            combination = {}
            for o, codes in excluded_codes.items():
                common = whole.domains[whole.index[member.model.schema.names[o]]]
                excluded = np.flatnonzero(np.isin(member.codes[o], codes))
                combination[common.name] = tuple(common.labels[code] for code in excluded)
            if all(combination.values()) and combination not in found:
                found.append(combination)
    return tuple(found)
