"""The checks that refuse inputs which a fitted model would decide otherwise than aspx, for their types.

A model's decision can depend on more than its input's values. A scaler rounds a float32 column otherwise than
a float64 one, LightGBM rounds an array of integers, and XGBoost takes a sparse matrix's zeros for blanks.
aspx reads a model for one choice of types: those of `data=`, or else dense float64.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._lazy import pd
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain
from aspx._variables.ranges import spell
from aspx._variables.schema import Schema

FORMS = ("frame", "array", "sparse")
# Past this, not every whole number is a float of 32 bits; and likewise of 64.
EXACT_IN_32_BITS = 2**24
_EXACT_IN_64_BITS = 2**53
_READ_AGAIN = "read the model with such rows, as aspx.from_sklearn(model, data=rows)"


class Cells(NamedTuple):
    """One column of an input: its type, and its values."""

    dtype: Any
    values: Array


class InputTypes(NamedTuple):
    """The types for which a model was read, and the ways in which others would make a difference.

    - `dtypes` has the type of each column of the data, and is empty if there was none.
    - `form` says which of `FORMS` the data had.
    - `any_sparsity` says that a zero means the same in a sparse matrix as in a dense one.
    - `slack` has, for a column, how far arithmetic in 32 bits can move one of its cuts.
    - `doubtful_blanks` are the columns in which it can move an imputed value across a cut.
    - `rounds_integers` has the forms in which integers reach the trees as floats of 32 bits.
    - `open_ended` has the columns in which the model takes a value that it does not know for a new category,
      each with what it takes for a blank: "None", "NaN" or "any".
    - `categorical` has, if the library reads pandas's categories by their codes, the columns that are such.
      In those that are `unnamed` too, it does not match the categories by name.
    - `by_position` says that the model ignores the names of a frame's columns.
    - Nothing is `checked` of text from the command line, which has no types.
    """

    dtypes: Mapping[Label, str] = {}
    form: str = "frame"
    any_sparsity: bool = False
    slack: Mapping[Label, float] = {}
    doubtful_blanks: tuple[Label, ...] = ()
    rounds_integers: tuple[str, ...] = ()
    open_ended: Mapping[Label, str] = {}
    categorical: tuple[Label, ...] | None = None
    unnamed: tuple[Label, ...] = ()
    by_position: bool = False
    checked: bool = True

    def check_frame(self, schema: Schema, columns: Sequence[Label], frame: pd.DataFrame, form: str) -> None:
        """Raise if the model might decide a row of this frame, which came in this form, otherwise."""
        if not self.checked or frame.columns.has_duplicates:
            return
        if self.by_position and set(frame) == set(columns) and list(frame) != list(columns):
            raise AspxError(
                "the model takes its columns by position, and these are in another order; "
                f"put them in the order {listing(columns)}"
            )
        given = {name: Cells(frame[name].dtype, np.asarray(frame[name])) for name in columns if name in frame}
        if form == "frame" and given and all(isinstance(x.dtype, pd.SparseDtype) for x in given.values()):
            form = "sparse"
        self._check_categories(schema, given, form)
        self._check_blanks(given)
        self._check(schema, given, form)

    def check_row(self, schema: Schema, columns: Sequence[Label], row: Any, form: str | None) -> None:
        """Raise if the model might decide this row otherwise.

        A row may have lost its columns' types. So a number counts as of the data's type if that holds it.
        """
        if not self.checked:
            return
        shared = getattr(row, "dtype", np.dtype(object))
        cells = dict(zip(row.index, row.to_numpy(), strict=True)) if hasattr(row, "index") else row
        given = {name: _one_cell(cells[name]) for name in columns if name in cells}
        if form == "array":
            self._check_categories(schema, given, form)
        if self.dtypes and (shared.kind == "O" or shared == self._shared_type()):
            given = {name: self._in_own_type(schema, name, x) for name, x in given.items()}
        self._check(schema, given, form or self.form)

    def typed(self, name: Label, value: Any) -> Any:
        """Give a number its column's type, as far as that matters to the model."""
        if name not in self.dtypes or isinstance(value, str) or plain(value) is None:
            return value
        own = numpy_type(self.dtypes[name])
        if own.kind not in "biuf" or (own.kind != "f" and not _holds(own, value)):
            return value
        scalar = own.type(value)
        return scalar if self.narrow and own.itemsize < 8 else scalar.item()

    @property
    def narrow(self) -> bool:
        """Whether the data had floats of fewer than 64 bits."""
        return any(_is_narrow(numpy_type(dtype)) for dtype in self.dtypes.values())

    def _shared_type(self) -> np.dtype[Any]:
        """Find the type that a row of the data has as a whole."""
        return np.result_type(*map(numpy_type, self.dtypes.values()))

    def _own_type(self, name: Label) -> np.dtype[Any]:
        """Give the type for which a column was read."""
        return numpy_type(self.dtypes.get(name, "float64"))

    def _in_own_type(self, schema: Schema, name: Label, cell: Cells) -> Cells:
        """Take one number to be of its column's type, or raise if rounding it to that could cross a cut."""
        own = self._own_type(name)
        value = cell.values[0]
        if cell.dtype.kind == "O" or (_is_narrow(cell.dtype) and not self.narrow):
            return cell
        if _is_narrow(own) and not _holds(own, value) and self._near_a_cut(schema, name, cell):
            raise AspxError(
                f"{name!r} is {spell(plain(value))}, so near one of the model's cuts that the decision may "
                f"depend on its type; give it as numpy.{own}({spell(plain(value))}), like the data"
            )
        return Cells(own, cell.values)

    def _check(self, schema: Schema, given: Mapping[Label, Cells], form: str) -> None:
        """Make the checks that frames and single rows share."""
        self._check_sparsity(given, form)
        self._check_labels(schema, given)
        numeric = {name: cells for name, cells in given.items() if _has_numbers(cells)}
        self._check_rounding(schema, numeric, form)
        self._check_large_integers(schema, numeric, form)

    def _check_sparsity(self, given: Mapping[Label, Cells], form: str) -> None:
        """Refuse zeros that come sparse to a model that was read for dense input, or the other way round."""
        if self.any_sparsity or (form == "sparse") == (self.form == "sparse"):
            return
        if any((cells.values == 0).any() for cells in given.values()):
            read, came = ("dense", "sparse") if form == "sparse" else ("sparse", "dense")
            raise AspxError(
                f"the model was read for {read} input, and this is {came}. XGBoost takes the zeros of a "
                f"sparse matrix for blanks; {_READ_AGAIN}"
            )

    def _check_labels(self, schema: Schema, given: Mapping[Label, Cells]) -> None:
        """Refuse a value that only looks like a category.

        aspx takes " a" for "a" and "1" for 1, where the model would see a new category.
        """
        for name in self.open_ended.keys() & given.keys():
            domain = schema.domains[schema.index[name]]
            for value in map(plain, _distinct(given[name].values)):
                if isinstance(value, str | int | float) and value not in domain.labels:
                    _refuse_lookalike(domain, value)

    def _check_blanks(self, given: Mapping[Label, Cells]) -> None:
        """Refuse None where the model's blank is NaN, or the other way round."""
        for name, blank in self.open_ended.items():
            if blank == "any" or name not in given:
                continue
            values = given[name].values
            for value in _distinct(values[pd.isna(values)]):
                if (value is None) != (blank == "None"):
                    raise AspxError(
                        f"column {name!r} has the blank {value}, which the model takes for a new category, "
                        f"since its own blank is {blank}; write each blank as {blank}"
                    )

    def _check_categories(self, schema: Schema, given: Mapping[Label, Cells], form: str) -> None:
        """Refuse a column that the model would read by other codes of categories than aspx does."""
        if self.categorical is None:
            return
        for name, cells in given.items():
            is_category = isinstance(cells.dtype, pd.CategoricalDtype)
            if name not in self.categorical:
                if is_category and _has_numbers(cells):
                    raise AspxError(
                        f"the model would read the categories of {name!r} by their codes, and aspx read the "
                        f"column as numbers; give it as numbers, or {_READ_AGAIN}"
                    )
            elif form != "frame" and _has_numbers(cells):
                raise AspxError(
                    f"in an array, the model would take the numbers in {name!r} for the codes of its "
                    f"categories; give a DataFrame, or {_READ_AGAIN}"
                )
            elif is_category and name in self.unnamed:
                known = [label for label in schema.domains[schema.index[name]].labels if label is not None]
                if list(cells.dtype.categories) != known:
                    raise AspxError(
                        f"the model reads the categories of {name!r} by their order; "
                        f"give the column the categories {listing(known)}"
                    )

    def _check_rounding(self, schema: Schema, numeric: Mapping[Label, Cells], form: str) -> None:
        """Refuse a number near a cut, if its type is rounded otherwise than that of the data."""
        if not self.slack and not self.doubtful_blanks:
            return
        own = [self._own_type(name) for name in numeric]
        theirs = [numpy_type(cells.dtype) for cells in numeric.values()]
        same_form = (form == "sparse") == (self.form == "sparse")
        if same_form and _arithmetic(own) == _arithmetic(theirs):
            return
        coarse = np.dtype(np.float16) in (*own, *theirs)
        for name, cells in numeric.items():
            if self._near_a_cut(schema, name, cells) or (coarse and name in self.slack):
                read = _type_names(own, self.form)
                came = _type_names(theirs, form)
                raise AspxError(
                    f"the model was read for {read}, and this input is {came}. Its steps round the two "
                    f"differently, which may move {name!r} across a cut; {_READ_AGAIN}"
                )

    def _near_a_cut(self, schema: Schema, name: Label, cells: Cells) -> bool:
        """Say whether other rounding might move any of these cells, or an imputed blank, across a cut."""
        numbers = _numbers(cells)
        if name in self.doubtful_blanks and pd.isna(cells.values).any():
            return True
        if name not in self.slack:
            return False
        bins = schema.domains[schema.index[name]].bins if name in schema.index else None
        # A dummy column has no bins, and those of whole numbers have their cuts rounded. Assume the worst.
        if bins is None or bins.numbers.whole:
            return True
        slack = self.slack[name]
        cuts_below = np.searchsorted(bins.cuts, numbers - slack, "left")
        cuts_reached = np.searchsorted(bins.cuts, numbers + slack, "right")
        return bool((cuts_reached > cuts_below).any())

    def _check_large_integers(self, schema: Schema, numeric: Mapping[Label, Cells], form: str) -> None:
        """Refuse integers so large that turning them into floats might move them across a cut."""
        domains = {name: schema.domains[schema.index[name]] for name in numeric if name in schema.index}
        used = [name for name, domain in domains.items() if len(domain) > 1]
        rounded = form in self.rounds_integers and all(numeric[x].dtype.kind in "biu" for x in used)
        read_so = self.form in self.rounds_integers and all(self._own_type(x).kind in "biu" for x in used)
        for name in used:
            bins = domains[name].bins
            values = numeric[name].values
            if bins is None or not bins.cuts or max(-bins.cuts[0], bins.cuts[-1]) < EXACT_IN_32_BITS:
                continue
            sizes = np.abs(_numbers(numeric[name]))
            if rounded != read_so and (sizes > EXACT_IN_32_BITS).any():
                raise AspxError(
                    f"{name!r} has numbers above {EXACT_IN_32_BITS:,}, which LightGBM rounds in an array of "
                    f"integers and not otherwise, and the model was read for the other; {_READ_AGAIN}"
                )
            if values.dtype.kind not in "iu":
                continue
            for value in values[sizes > _EXACT_IN_64_BITS].tolist():
                neighbours = (math.nextafter(value, way) for way in (-math.inf, math.inf))
                if float(value) != value and len(set(map(bins.code, neighbours))) > 1:
                    raise AspxError(f"{name!r} is {value}, which is too near a cut to place; give a float")


def numpy_type(dtype: Any) -> np.dtype[Any]:
    """Find the type of the numbers in a column of this type, or `object` if it holds something else."""
    if isinstance(dtype, str):
        return np.dtype(dtype)
    dtype = getattr(dtype, "subtype", getattr(dtype, "numpy_dtype", dtype))
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else np.dtype(object)


def _is_narrow(dtype: np.dtype[Any]) -> bool:
    """Say whether this is a float of fewer than 64 bits."""
    return dtype.kind == "f" and dtype.itemsize < 8


def _arithmetic(dtypes: Sequence[np.dtype[Any]]) -> list[Any]:
    """List what decides how columns of these types are rounded, to be compared with another such list.

    With no narrow float, all is done in 64 bits, and the list is empty.
    """
    if not any(map(_is_narrow, dtypes)):
        return []
    widened = [np.result_type(dtype, np.float16) for dtype in dtypes]
    return [dtype if _is_narrow(wide) else None for dtype, wide in zip(dtypes, widened, strict=True)]


def _type_names(dtypes: Sequence[np.dtype[Any]], form: str) -> str:
    names = " and ".join(sorted({str(dtype) for dtype in dtypes}))
    return f"sparse {names}" if form == "sparse" else names


def _holds(dtype: np.dtype[Any], value: Any) -> bool:
    """Say whether the number stays the same in this type."""
    value = plain(value)
    if value is None:
        return dtype.kind == "f"
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.array(value).astype(dtype).item() == value)


def _one_cell(value: Any) -> Cells:
    """Make a column of one value, with a number in its own type."""
    if isinstance(value, int | float | np.number | np.bool_):
        values = np.array([value])
    else:
        values = np.fromiter([value], object, 1)
    return Cells(values.dtype, values)


def _distinct(values: Array) -> Sequence[Any]:
    """List the values without repeats, or all of them if some cannot be hashed."""
    try:
        return list(set(values.tolist()))
    except TypeError:
        return list(values)


def _has_numbers(cells: Cells) -> bool:
    if cells.values.dtype.kind != "O":
        return cells.values.dtype.kind in "biuf"
    return any(isinstance(plain(value), int | float) for value in _distinct(cells.values))


def _numbers(cells: Cells) -> Array:
    """Give the cells as floats, with NaN for any that is no number."""
    if cells.values.dtype.kind != "O":
        return cells.values.astype(float)
    values = map(plain, cells.values)
    return np.array([value if isinstance(value, int | float) else np.nan for value in values], float)


def _refuse_lookalike(domain: Domain, value: Any) -> None:
    """Raise if aspx would take this value, which is no label, for one of the labels."""
    try:
        label = domain.labels[domain.code(value)]
    except AspxError:
        return  # it is refused in any case, with the values that are known
    raise AspxError(
        f"{domain.name!r} is {value!r}, which the model takes for a new category and not for {label!r}; "
        f"write {label!r}, or {_READ_AGAIN}"
    )
