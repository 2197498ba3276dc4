"""An estimator's features as observations, and points as the inputs that it takes."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Need, Needs, is_sklearn, merged
from aspx._classifiers.fitted.columns import domain_of
from aspx._classifiers.fitted.pipelines import LARGEST
from aspx._classifiers.fitted.sample_rows import SampleRows, names_of
from aspx._classifiers.function.build import observation_domains
from aspx._errors import AspxError, a_type, listing, suggestion, warn
from aspx._lazy import pd
from aspx._model.instances import value_for
from aspx._variables.bins import Bins
from aspx._variables.domain import Column, Domain
from aspx._variables.input_types import InputTypes, numpy_type
from aspx._variables.labels import Label, number, ordered, plain, repeated, several
from aspx._variables.layout import Layout, default_names
from aspx._wording import shown


class Features:
    """An estimator's features as `observations`. `needs` has what matters of each, by its name.

    The `first` step takes the features, as any `data` has them. `unread` names the parts that keep their
    values from being known. `domains` and `one_hot` are the user's arguments to `from_sklearn`, unchecked.
    """

    def __init__(
        self,
        first: Any,
        needs: Needs,
        data: SampleRows | None,
        domains: Any,
        one_hot: Any,
        target: Label,
        unread: list[str],
    ) -> None:
        given = {}
        if domains is not None:
            given = {domain.name: domain for domain in observation_domains(domains, target)}

        # The columns, and their types.
        self._data = data
        self.dtypes = {} if data is None else dict(data.frame.dtypes)
        self.types = InputTypes({name: str(numpy_type(dtype)) for name, dtype in self.dtypes.items()})
        names = _names(first, list(given), data)
        if data is not None:
            self.form = data.form
        else:
            self.form = "frame" if names_of(first) else "array"

        # The observations. Each group of dummies is one, whose values are given by its columns.
        groups = _groups(one_hot, names)
        if target in (*names, *groups):
            raise AspxError(
                f"a feature is named {target!r}; give the classification another name with target="
            )
        self.needs = _needs_by_observation(names, groups, needs)
        given |= {name: Domain(name, columns) for name, columns in groups.items()}
        self.observations = self._domains(given, unread)
        ungrouped = [domain for domain in self.observations if domain.name not in groups]
        blanks = [domain.name for domain in ungrouped if self._may_gain_blank(domain)]
        self.layout = Layout(tuple(names), groups, tuple(blanks))

        # The domains whose labels a bare CategoricalNB takes as 0, 1 and so on.
        self._coded = []
        self._ends: dict[Label, tuple[list[float], list[float]]] = {}
        if is_sklearn(first, "CategoricalNB") and not groups:
            self._coded = _textual_domains(self.observations, first.n_categories_)

        sampled = []
        for domain in given.values():
            if domain.name in self.needs and _is_partial_grid(domain, self.needs[domain.name]):
                sampled.append(domain.name)
        self.notes = (*grid_notes(sampled), *count_notes(self.observations))

    def _domains(self, given: Mapping[Label, Domain], unread: list[str]) -> list[Domain]:
        """Find each observation's domain, unless it is `given`. Refuse those whose values are not known."""
        domains: dict[Label, Domain | None] = {}
        for name, need in self.needs.items():
            if name in given:
                domains[name] = given[name]
            elif self._data is None:
                domains[name] = domain_of(name, need, None)
            else:
                if self._cannot_be_blank(name):
                    need = need._replace(expects_blanks=False)
                domains[name] = domain_of(name, need, self._data.frame[name])
        absent = [name for name, domain in domains.items() if domain is None]
        if absent:
            cause = "every number makes a difference to the model"
            if unread:
                cause = f"aspx cannot read {unread[-1]}"
            raise AspxError(
                f"the values of {listing(absent, 8)} are not known, since {cause}; list them in domains=, or "
                "put an encoder or KBinsDiscretizer first"
            )
        return [domain for domain in domains.values() if domain is not None]

    def _cannot_be_blank(self, name: Label) -> bool:
        """Say whether a blank would make this column float64, and so change how narrow ones are rounded."""
        dtype = self.dtypes.get(name)
        return self.types.narrow and isinstance(dtype, np.dtype) and dtype.kind in "biu"

    def _may_gain_blank(self, domain: Domain) -> bool:
        """Say whether the model would take a blank here, though it has seen none and the domain has none."""
        need = self.needs[domain.name]
        passes_as_blank = need.takes_blanks and not need.expects_blanks
        return None not in domain.labels and passes_as_blank and bool(need.columns)

    def inputs(self, points: Array, upper: Array | bool = True) -> Any:
        """Make the estimator's input for these points. A range gives its `upper` end, or else its lower."""
        upper = np.broadcast_to(upper, points.shape)
        columns = {}
        for o, domain in enumerate(self.observations):
            cells = self._cells(domain)
            indices = points[:, o]
            if domain.bins is not None:
                indices = indices + len(domain) * upper[:, o]  # the upper ends follow the lower ones
            columns[domain.name] = cells.take(indices).reset_index(drop=True)
        taken = self.layout.taken(columns)
        frame = pd.DataFrame({name: self._typed(name, column) for name, column in taken.items()})
        return frame if self.form == "frame" else self._as_matrix(frame)

    def call(self, method: Callable[[Any], Any], points: Array, upper: Array | bool = True) -> Any:
        """Call one of the estimator's methods on these points."""
        inputs = self.inputs(points, upper)
        try:
            with warnings.catch_warnings(action="ignore"):  # of the columns' names, and of rare categories
                return method(inputs)
        except (ValueError, IndexError, TypeError, KeyError) as error:
            raise AspxError(
                f"the estimator rejects the values in domains ({error}); give only values it was fitted on"
            ) from error

    def _as_matrix(self, frame: pd.DataFrame) -> Any:
        """Turn a frame into an array or a sparse matrix, whichever the estimator takes."""
        from scipy.sparse import csr_matrix

        is_object_array = self._data is not None and set(self.types.dtypes.values()) == {"object"}
        array = frame.to_numpy(object if is_object_array else None)
        return csr_matrix(array) if self.form == "sparse" else array

    def _cells(self, domain: Domain) -> Column:
        """List what the estimator gets for each code. Ranges come twice: the lower ends, then the upper."""
        if domain in self._coded:
            return pd.Series(range(len(domain)))
        if domain.bins is not None and self._data is not None and not self.needs[domain.name].columns:
            return self._data.frame[domain.name].iloc[[0, 0]]
        if domain.bins is not None:
            if domain.name not in self._ends:
                self._ends[domain.name] = _ends(domain.bins)
            lows, highs = self._ends[domain.name]
            blank = [math.nan] * (len(domain) - len(lows))
            return pd.Series([*lows, *blank, *highs, *blank])
        if domain.has_other:
            return pd.Series([value_for(domain, code, None) for code in range(len(domain))])
        column = domain.column(np.arange(len(domain)))
        # 0.1 in 32 bits is above 0.1 in 64, so the estimator must get such floats as they were given.
        if _are_float32(domain.labels):
            column = column.astype(np.float32)
        if self.needs[domain.name].blank is None:
            return column
        return column.where(column.notna(), math.nan)

    def _typed(self, name: Label, column: pd.Series) -> pd.Series:
        """Give a column the type that it has in the data, if that holds its values."""
        need = self.needs.get(name, Need())
        dtype = self.dtypes.get(name)
        if need.pandas:
            ranked = bool(getattr(dtype, "ordered", False))
            unseen = ordered(set(column.dropna()).difference(need.values or ()))
            return column.astype(pd.CategoricalDtype([*(need.values or ()), *unseen], ranked))
        if dtype is None or numpy_type(dtype).kind == "O":
            return column
        try:
            with warnings.catch_warnings(action="ignore"):
                typed = column.astype(dtype)
        except (ValueError, TypeError, OverflowError):
            return column.astype(float)
        kept = np.array_equal(typed.astype(float), column.astype(float), equal_nan=True)
        return typed if kept or numpy_type(dtype).kind == "f" else column.astype(float)


def _ends(bins: Bins) -> tuple[list[float], list[float]]:
    """Find the least and the greatest number of each bin. An unbounded end becomes one near the other."""
    lows, highs = [], []
    for code in range(len(bins.labels)):
        low, high = bins.span(code, code)
        if low < -LARGEST and high > LARGEST:
            low, high = 0.0, 1.0
        elif low < -LARGEST and high > -LARGEST:
            low = bins.numbers.at_least(max(high - max(abs(high), 1), -LARGEST))
        elif high > LARGEST > low:
            high = bins.numbers.at_most(min(low + max(abs(low), 1), LARGEST))
        lows.append(low if math.isfinite(low) else high)
        highs.append(high if math.isfinite(high) else low)
    return lows, highs


def _needs_by_observation(
    names: list[Label], groups: Mapping[Label, tuple[Label, ...]], needs: Needs
) -> dict[Label, Need]:
    """Key the columns' needs by observation, with those of a group of dummy columns merged."""
    owner = {column: name for name, columns in groups.items() for column in columns}
    uses: dict[Label, list[Need]] = {}
    for at, name in enumerate(names):
        uses.setdefault(owner.get(name, name), []).append(needs[at])
    return {name: merged(each) for name, each in uses.items()}


def _names(first: Any, given: list[Label], data: SampleRows | None) -> list[Label]:
    """Name the features. An estimator that has no names for them takes those given, if they are for all."""
    if data is not None:
        return list(data.frame)
    names = names_of(first)
    if names:
        return names
    count = getattr(first, "n_features_in_", len(given))
    if count and set(given) < set(default_names(count)):
        return list(default_names(count))
    if not given:
        raise AspxError("this estimator does not know its features' values; list them in domains=")
    if len(given) != count:
        raise AspxError(
            f"domains has {len(given)} features, but the estimator takes {count}; give one for each"
        )
    return given


def grid_notes(names: list[Label]) -> list[str]:
    """Say which columns have only some of the numbers that the model tells apart."""
    if not names:
        return []
    return [f"This holds only on the grid given for {_some(names)}: the model takes other numbers too."]


def count_notes(observations: Iterable[Domain]) -> list[str]:
    """Say which columns are kept from the negative numbers that the model would tell apart."""
    names = [x.name for x in observations if x.bins is not None and x.bins.limits[0] == 0]
    if not names:
        return []
    return [f"This holds for no negative number in {_some(names)}, since the data has none."]


def _some(names: list[Label]) -> str:
    """List a few names, or count many."""
    return ", ".join(map(shown, names)) if len(names) <= 5 else f"{len(names)} features"


def _groups(one_hot: Any, names: list[Label]) -> dict[Label, tuple[Label, ...]]:
    """Check the user's `one_hot`, and map each of its observations to its dummy columns."""
    if not isinstance(one_hot, Mapping | None):
        raise AspxError(f"one_hot must map each observation to its dummy columns, not be {a_type(one_hot)}")
    groups = {}
    for name, dummies in (one_hot or {}).items():
        groups[plain(name)] = tuple(_as_model_spells(column, names) for column in several(dummies))
    listed = list(itertools.chain(*groups.values()))
    others = [name for name in names if name not in listed]
    if twice := repeated([*listed, *others, *groups]):
        raise AspxError(
            f"one_hot uses the name {listing(twice)} twice; each is one column, or one observation"
        )
    for name, columns in groups.items():
        strays = [column for column in columns if column not in names]
        near = suggestion(strays[0], others, 0.8) if strays else ""
        if near or len(strays) > 1 or len(strays) == len(columns):
            raise AspxError(
                f"the estimator has no column {listing(strays)}{near}; of the values of {name!r} in one_hot, "
                "only one that was dropped may be no column"
            )
    return groups


def _as_model_spells(column: Label, names: list[Label]) -> Label:
    """Write `_` for each space in a column's name, as LightGBM does, if the model has it only so."""
    if column in names:
        return column
    underscored = str(column).replace(" ", "_")
    return underscored if underscored in names else column


def _is_partial_grid(domain: Domain, need: Need) -> bool:
    """Say whether its values are numbers, and the model tells apart others that they leave out."""
    numbers = [x for x in domain.labels if isinstance(x, int | float)]
    if domain.bins is not None or need.values is not None or set(numbers) <= {0, 1}:
        return False
    if need.cuts is None:
        return True
    ranges_hit = set(np.searchsorted(need.cuts, numbers))
    return len(ranges_hit) < len(need.cuts) + 1


def _are_float32(labels: Iterable[Label]) -> bool:
    """Say whether they are floats of 32 bits, as 0.10000000149011612 shows itself to be."""
    floats = [label for label in labels if label is not None]
    if not all(isinstance(label, int | float) and abs(label) < 1e38 for label in floats):
        return False
    exact = all(float(np.float32(label)) == label for label in floats)
    return exact and any(float(str(np.float32(label))) != label for label in floats)


def _textual_domains(observations: list[Domain], counts: Array) -> list[Domain]:
    """Find the domains whose labels stand for the codes 0, 1 and so on, and warn of any that are not sorted.

    A bare CategoricalNB takes numbers. A domain of as many text labels names those numbers in order.
    """
    textual = []
    for domain, count in zip(observations, counts, strict=True):
        has_words = any(isinstance(label, str) and number(label) is None for label in domain.labels)
        if len(domain) == count and has_words:
            textual.append(domain)
    unsorted = [domain for domain in textual if list(domain.labels) != ordered(domain.labels)]
    if unsorted:
        warn(
            f"the values of {listing([domain.name for domain in unsorted])} are taken for the codes "
            f"0, 1, ... in the order given, as in {listing(unsorted[0].labels)}, but OrdinalEncoder would "
            "have sorted them; if it made the codes, sort them too, or pass the Pipeline"
        )
    return textual
