"""Answers questions about boxes by scanning a table, with a bit for each row."""

import functools
from collections.abc import Callable

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._boxes import Box, Oracle, Search, Space
from aspx._model.table import Table


class Scanner(Oracle):
    def __init__(self, table: Table) -> None:
        self.table, self.space = table, Space(table.schema.sizes[: table.schema.width])
        self.rows_within = functools.lru_cache(maxsize=256)(self._rows_within)

    def evaluations(self) -> Search:
        return _Scan(self, self.table.schema.width, lambda codes: codes != IMPOSSIBLE)

    def escapes(self, c: int, code: int) -> Search:
        return _Scan(self, c, lambda codes: (codes != code) & (codes != IMPOSSIBLE))

    def conditions(self, c: int, code: int) -> list[Search]:
        return [_Scan(self, c, lambda codes: codes == code)]

    def _rows_within(self, o: int, values: Box) -> Array:
        flags = self.space.flags(values)[self.space.starts[o] :]
        return np.packbits(flags.take(self.table.column(o)))


class _Scan(Search):
    def __init__(self, scanner: Scanner, c: int, wanted: Callable[[Array], Array]) -> None:
        self._scanner, self._c, self._wanted = scanner, c, wanted

    @functools.cached_property
    def _rows(self) -> Array:
        return np.packbits(self._wanted(self._scanner.table.column(self._c)))

    def margins(self, points: Array) -> Array:
        table = self._scanner.table
        return np.where(self._wanted(table.decide(points)[:, self._c - table.schema.width]), 1.0, -1.0)

    def find(self, box: Box) -> Codes | None:
        table, space, rows = self._scanner.table, self._scanner.space, self._rows.copy()
        for o in table.active:
            if space.fields[o] & ~box:
                rows &= self._scanner.rows_within(o, box & space.fields[o])
        if not rows[byte := int(rows.astype(bool).argmax())]:
            return None
        point = table.evaluations(np.array([8 * byte + 8 - int(rows[byte]).bit_length()]))[0].tolist()
        for o, possible in table.inert.items():
            if not len(codes := np.intersect1d(possible, space.allowed(box, o))):
                return None
            point[o] = int(codes[0])
        return tuple(point[: table.schema.width])
