"""Makes one classifier of several, by matching their observations."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.combined.model import Combined, CombinedModel, Member, member_of
from aspx._errors import AspxError, listing
from aspx._model.model import Model
from aspx._variables.bins import NumberType, split_bins
from aspx._variables.domain import OTHER, Domain
from aspx._variables.exclusions import Combination
from aspx._variables.labels import Label
from aspx._variables.layout import Layout
from aspx._variables.schema import Schema


def combine(classifiers: Mapping[Label, Classifier]) -> Classifier:
    """Make one classifier of several. Each becomes a classification by its name, and the first is the target.

    Observations are matched by name, and different bins are cut at both sets of edges.

    >>> import aspx
    >>> old = aspx.examples.admissions()
    >>> both = aspx.combine({"old": old, "new": old.with_threshold("+", 0.9)})
    >>> both.evaluate({"work": "+", "first_time": "+", "exam": "+", "gpa": "-"})
    {'work': '+', 'first_time': '+', 'exam': '+', 'gpa': '-', 'old': '+', 'new': '-'}
    """
    return Classifier(combined_model(_flat_models(classifiers)))


def combined_model(models: Mapping[Label, Model], shared_values: bool = False) -> CombinedModel:
    """Combine models that have one classification each.

    With `shared_values`, a value that only some of them take is left out. Otherwise it is an error.
    """
    some_partial = any(model.partial for model in models.values())
    partial = some_partial and all(_takes_some_blank(model) for model in models.values())
    observations, blanks = _observations(list(models.values()), partial, shared_values)
    taken = [domain.name for domain in observations if domain.name in models]
    if taken:
        raise AspxError(f"{listing(taken)} is the name of an observation; give the classifier another")
    outputs = [Domain(name, model.schema.domains[-1].labels) for name, model in models.items()]
    schema = Schema(observations, outputs)
    members = [member_of(model, schema, partial) for model in models.values()]
    edges = []
    for output, model in enumerate(models.values(), schema.width):
        edges += [(schema.index[name], output) for name in model.schema.names[:-1]]
    notes = []
    for name, model in models.items():
        notes += [f"Of {name}: {note}" for note in model.notes]
    return CombinedModel(
        schema,
        Combined(schema, members, range(len(members))),
        tuple(sorted(edges)),
        schema.width,
        partial=partial,
        layout=_layout(list(models.values()), blanks),
        notes=tuple(notes),
        excluded=_excluded(members, schema),
    )


def _flat_models(classifiers: Mapping[Label, Classifier]) -> dict[Label, Model]:
    """Reduce each classifier to a model whose only classification is its target."""
    if not isinstance(classifiers, Mapping) or not classifiers:
        raise AspxError("give a mapping from names to classifiers, such as {'old': clf1, 'new': clf2}")
    models = {}
    for name, classifier in classifiers.items():
        model = model_of(classifier)
        if model.target is None:
            raise AspxError(f"{name!r} has several classifications; make it with the target to compare")
        models[name] = model.flat(model.target)
    return models


def _layout(models: Sequence[Model], blanks: tuple[Label, ...]) -> Layout:
    """Make the layout of the whole, which keeps the members' columns only if all have the same."""
    first = models[0].layout
    for model in models:
        if model.layout.columns != first.columns or model.layout.one_hot != first.one_hot:
            return Layout(blanks=blanks)
    return Layout(first.columns, first.one_hot, blanks)


def _takes_blank(model: Model, domain: Domain) -> bool:
    return domain.takes_missing or domain.name in model.layout.blanks


def _takes_some_blank(model: Model) -> bool:
    return model.partial or any(_takes_blank(model, domain) for domain in model.schema.domains[:-1])


def _observations(
    models: Sequence[Model], partial: bool, shared_values: bool
) -> tuple[list[Domain], tuple[Label, ...]]:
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
        present = [domain.without_missing() if len(domain) > 1 else domain for domain in domains]
        common = _common(present, shared_values)
        if name not in refusing and not common.takes_missing:
            if any(None in domain.labels for domain in domains):
                common = common.with_missing()
            else:
                blanks.append(name)
        observations.append(common)
    return observations, tuple(blanks)


def _common(domains: Sequence[Domain], shared_values: bool) -> Domain:
    """Find one domain for an observation, given the one that each member has for it.

    Members that do not use it have no say. Plain values come before bins.
    """
    used = [domain for domain in domains if not domain.is_unused] or domains
    unbinned = [domain for domain in used if domain.bins is None]
    if not unbinned:
        return _common_bins(used)
    if shared_values:
        return _shared_values(unbinned, used)
    first, *others = unbinned
    for other in others:
        labels = (*first.labels, *other.labels)
        unshared = [label for label in labels if (label in first.labels) != (label in other.labels)]
        if unshared:
            raise AspxError(
                f"the classifiers do not agree on the values of {first.name!r}: only some have "
                f"{listing(unshared)}; give them the same labels"
            )
    return first


def _shared_values(unbinned: Sequence[Domain], domains: Sequence[Domain]) -> Domain:
    """Keep the plain values that all the domains take, but not two that each of them takes for one."""
    by_codes: dict[tuple[int, ...], Label] = {}
    for label in (label for domain in unbinned for label in domain.labels):
        with contextlib.suppress(AspxError):
            by_codes.setdefault(tuple(domain.code(label) for domain in domains), label)
    first = unbinned[0]
    if not by_codes:
        raise AspxError(f"the classifiers share no value of {first.name!r}; give them the same labels")
    has_other = all(domain.has_other for domain in unbinned) and OTHER in by_codes.values()
    return Domain(first.name, by_codes.values(), ranked=first.ranked, has_other=has_other)


def _common_bins(domains: Sequence[Domain]) -> Domain:
    """Cut an observation wherever any of these domains does, within the limits that they all allow."""
    all_bins = [domain.bins for domain in domains if domain.bins is not None]
    if len(set(all_bins)) == 1:
        return domains[0]
    lowest = max(bins.limits[0] for bins in all_bins)
    highest = min(bins.limits[1] for bins in all_bins)
    whole = any(bins.numbers.whole for bins in all_bins)
    bits = min(bins.numbers.bits for bins in all_bins)
    cuts = {cut for bins in all_bins for cut in bins.cuts}
    common = split_bins(cuts, NumberType(whole, bits), (lowest, highest))
    return Domain(domains[0].name, common.labels, common)


def _excluded(members: Sequence[Member], whole: Schema) -> tuple[Combination, ...]:
    """Restate what the members exclude in the labels of the whole."""
    found: list[Combination] = []
    for member in members:
        for excluded_codes in member.model.exclusions.codes:
            combination = {}
            for observation, codes in excluded_codes.items():
                name = member.model.schema.names[observation]
                common = whole.domains[whole.index[name]]
                excluded = np.flatnonzero(np.isin(member.codes[observation], codes))
                combination[common.name] = tuple(common.labels[code] for code in excluded)
            if all(combination.values()) and combination not in found:
                found.append(combination)
    return tuple(found)
