"""Exact relations between columns: sums, products and orders. Which rows break them, and where."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, Column
from pyod_ncmod.audit._checks.cells.check import Evidence, Reason

Amounts: TypeAlias = Mapping[str, Array]  # by column, in its ``unit_of``; NaN where there is none

_FLOAT_ERROR = 1e-6  # relative; a column may have passed through single precision
NEAR = 3  # times its tolerance: a row that is off by less only just breaks an equation
_PROBABILITY = 0.98  # that a row which breaks a relation is wrong
_CONFIDENCE = 0.5  # any cell of the relation may be the wrong one
_RESULT_LEAD = 1.0  # in deviations: by so much another cell must stand out more, to take the blame


def unit_of(column: Column) -> int:
    """Return what a column's values are divided by. Times count in days, as a spreadsheet's do."""
    return 1 if column.type == "number" else DAY


@stored("equation", "result terms factor margins")
@dataclass(frozen=True)
class Equation:
    """A column that is the sum of others, or a multiple of their product, to their rounding."""

    result: str
    terms: dict[str, int]  # 1, or -1 for a column that is subtracted or divided by
    factor: float | None  # None for a sum
    margins: dict[str, float]  # how far rounding may have moved a value, in the rounded columns

    @property
    def columns(self) -> tuple[str, ...]:
        return self.result, *self.terms

    def expected(self, amounts: Amounts) -> Array:
        """Return the result that each row's terms give, or NaN."""
        if self.factor is None:
            return sum((sign * amounts[name] for name, sign in self.terms.items()), np.zeros(1))
        with np.errstate(all="ignore"):
            powers = [amounts[name] ** power for name, power in self.terms.items()]
            product = self.factor * np.prod(powers, axis=0)
        return np.where(np.isfinite(product), product, np.nan)

    def errors(self, amounts: Amounts) -> Array:
        """Return how far each row is off, or NaN. Rounding explains an error of up to 1."""
        expected = self.expected(amounts)
        sizes = [expected] if self.factor else [amounts[name] for name in self.terms]
        tolerance = self.margins[self.result] + _FLOAT_ERROR * np.abs(sizes).max(axis=0)
        for name in self.terms.keys() & self.margins:
            moved = self.expected({**amounts, name: amounts[name] + self.margins[name]})
            tolerance += np.abs(moved - expected)
        return np.abs(amounts[self.result] - expected) / (tolerance + np.finfo(float).tiny ** 0.5)

    def is_broken(self, amounts: Amounts) -> Array:
        """Mark the rows that break it. A product may have been rounded on the way, too."""
        return self.errors(amounts) > (NEAR if self.factor else 1)

    def solved_for(self, name: str) -> Equation:
        """Return the same equation with another of its columns as the result."""
        if name == self.result:
            return self
        sign = self.terms[name]
        others = {other: -sign * own for other, own in self.terms.items() if other != name}
        factor = self.factor and self.factor**-sign
        return Equation(name, {self.result: sign} | others, factor, self.margins)

    def reason(self, name: str) -> Reason:
        """Return the equation as the reason against one of its cells."""
        plus, minus = ("+", "-") if self.factor is None else ("*", "/")
        terms = sorted(self.terms, key=lambda term: -self.terms[term])
        signs = [plus if self.terms[term] > 0 else minus for term in terms]
        factor = "" if self.factor in (None, 1) else f"{self.factor:.9g}"
        return Reason("equation", (factor, *signs), (self.result, *terms), is_proof=True)


@stored("order", "lower result")
@dataclass(frozen=True)
class Order:
    """A column, the ``result``, that is never below or before another."""

    lower: str
    result: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.result, self.lower

    def errors(self, amounts: Amounts) -> Array:
        """Return infinity where a row breaks the order, 0 where it keeps it, or NaN."""
        gaps = amounts[self.result] - amounts[self.lower]
        return np.where(gaps < 0, np.inf, 0 * gaps)

    def is_broken(self, amounts: Amounts) -> Array:
        return self.errors(amounts) > 1

    def reason(self, name: str) -> Reason:
        """Return the order as the reason against one of its cells."""
        if name == self.result:
            return Reason("below", columns=(self.lower,), is_proof=True)
        return Reason("above", columns=(self.result,), is_proof=True)


Relation: TypeAlias = Equation | Order


def vouched(equations: Sequence[Equation], amounts: Amounts) -> dict[str, Array]:
    """Mark, for each column of an equation, the cells that such an equation confirms."""
    marks: dict[str, Array] = {}
    for equation in equations:
        holds = equation.errors(amounts) <= 1
        if equation.factor:  # a zero gives zero, whatever it is multiplied by
            holds &= amounts[equation.result] != 0
        for name in equation.columns:
            marks[name] = marks.get(name, False) | holds
    return marks


def check(
    equations: Sequence[Equation],
    orders: Sequence[Order],
    amounts: Amounts,
    columns: Mapping[str, Column],
) -> Iterator[Evidence]:
    """Yield one cell for each relation that a row breaks.

    It is one that no other equation confirms, and that takes part in the most broken relations.
    Among equals it is the result, unless another stands out in its column.
    """
    relations: list[Relation] = [*equations, *orders]
    broken = [relation.is_broken(amounts) for relation in relations]
    is_vouched = vouched(equations, amounts)
    votes: dict[str, Array] = {}
    for relation, is_broken in zip(relations, broken, strict=True):
        for name in relation.columns:
            votes[name] = votes.get(name, 0) + is_broken
    for relation, is_broken in zip(relations, broken, strict=True):
        rows = np.flatnonzero(is_broken)
        if not len(rows):
            continue
        names = relation.columns
        own = {name: amounts[name][rows] for name in names}
        repairs = [_repairs(relation, name, own) for name in names]
        gains = np.array(
            [_gains(amounts[n], own[n], r) for n, r in zip(names, repairs, strict=True)]
        )
        gains[0] += _RESULT_LEAD
        counts = np.array(
            [(votes[name] * ~is_vouched.get(name, np.False_))[rows] for name in names]
        )
        blamed = np.where(counts == counts.max(axis=0), gains, -np.inf).argmax(axis=0)
        for index in np.unique(blamed):
            is_own = blamed == index
            name = names[index]
            values = repairs[index][is_own] if isinstance(relation, Equation) else np.nan
            texts = _written(relation, name, columns[name], values * np.ones(is_own.sum()))
            reason = relation.reason(name)
            for row, text in zip(rows[is_own], texts, strict=True):
                yield Evidence(row, name, "relation", _PROBABILITY, reason, text, _CONFIDENCE)


def _repairs(relation: Relation, name: str, amounts: Amounts) -> Array:
    """Return the nearest values of one column with which these rows would keep a relation."""
    if isinstance(relation, Equation):
        return relation.solved_for(name).expected(amounts)
    return amounts[relation.lower if name == relation.result else relation.result]


def _gains(column: Array, written: Array, repairs: Array) -> Array:
    """Return by how many deviations each repair lies nearer to its column's median."""
    sizes = np.abs(column[np.abs(column) > 0])
    knee = np.quantile(sizes, 0.1) if len(sizes) else 1  # above it, the scale is logarithmic
    scaled, before, after = (np.arcsinh(each / knee) for each in (column, written, repairs))
    centre = np.nanmedian(scaled)
    deviation = np.nanmean(np.abs(scaled - centre)) or 1
    gains = np.nan_to_num((np.abs(before - centre) - np.abs(after - centre)) / deviation)
    # A column of counts takes no negative repair.
    return np.where((repairs < 0) & (np.nanmin(column) >= 0), np.finfo(float).min, gains)


def _written(relation: Relation, name: str, column: Column, amounts: Array) -> list[str | None]:
    """Spell repairs as their column does, with no more digits than its cells have."""
    values = amounts * unit_of(column)
    margin = relation.margins.get(name) if isinstance(relation, Equation) else None
    if column.type == "number":
        values = np.array([float(f"{value:.12g}") for value in values])
        if margin:
            values = values.round(-int(np.floor(np.log10(2 * margin) + _FLOAT_ERROR)))
    return [text or None for text in column.write(column.round(values))]
