"""Find the exact relations that nearly all rows obey.

Candidates come from a small sample. One is kept if it holds in nearly all the rows in which it
would fail by chance, and if the rows that break it are far off. Where many only just break it, it
is an approximation, and its exceptions show nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.optimize import nnls

from pyod_ncmod._math.arrays import Array, batches
from pyod_ncmod._tables.column import DAY, Column

from .relations import NEAR, Amounts, Equation, Order, Relation

_MAX_ROWS = 20_000  # on which a candidate is tried
_SEARCH_ROWS = 200
_MAX_COLUMNS = 64  # adjacent ones that are searched together
_MIN_SUPPORT = 20  # rows that would break a relation by chance
_MAX_EXCEPTIONS = 0.05  # of those rows
_PRECISE = 0.005  # relative; with coarser rounding, some factor would suit a mere trend
_MAX_MIXED_TERMS = 4  # in a sum with a minus sign; a longer one combines simpler sums
_REWEIGHTINGS = 8
_CLOSE = 0.05  # the relative error within which most rows of a candidate lie
_LEFT_BY_A_TERM = 0.8  # the most of a sum's exceptions that one more term may leave
_TINY = 1e-6  # a difference that is no more than an error of floating point
_HOPELESS = 0.2  # the median relative error of a fit that is given up
_MAX_CANDIDATES = 3  # products for one column
_MAX_DECIMALS = 9
_ENDS = {"min": "max", "low": "high", "lower": "upper", "start": "end", "begin": "end"}
_ENDS |= {"from": "to", "first": "last", "net": "gross"}
_EDGE = 0.1  # the share of the rows that lie nearest to breaking an order


def find_relations(
    amounts: Amounts, columns: Mapping[str, Column]
) -> tuple[list[Equation], list[Order]]:
    """Return the equations and the orders among these columns."""
    equations: list[Equation] = []
    orders: list[Order] = []
    names = [name for name, values in amounts.items() if np.isfinite(values).sum() >= _MIN_SUPPORT]
    if not names:
        return equations, orders
    # In random order, a row's neighbour shows what holds by chance.
    rows = np.random.RandomState(0).permutation(len(amounts[names[0]]))[:_MAX_ROWS]
    for batch in batches(len(names), _MAX_COLUMNS):
        sample = {name: amounts[name][rows] for name in names[batch]}
        numbers = {name: v for name, v in sample.items() if columns[name].type == "number"}
        steps = {name: _step(values, columns[name]) for name, values in sample.items()}
        candidates = {
            frozenset(each.columns): each for each in (*_products(numbers), *_sums(sample))
        }
        exact = (_exact(each, sample, steps) for each in candidates.values())
        equations += filter(None, exact)
        for lower, upper in permutations(sample, 2):
            if columns[lower].type == columns[upper].type:
                order = Order(lower, upper)
                if _holds(order, sample) and _has_an_edge(order, sample, columns[lower]):
                    orders.append(order)
    return equations, orders


def _holds(relation: Relation, amounts: Amounts) -> bool:
    """Whether few rows break it, beside those that do with any one cell from another row."""
    errors = relation.errors(amounts)
    is_known = ~np.isnan(errors)
    n_broken = np.sum(errors > 1)
    if n_broken > _MAX_EXCEPTIONS * is_known.sum():
        return False
    known = {name: amounts[name][is_known] for name in relation.columns}
    n_by_chance = min(
        np.sum(relation.errors(known | {name: np.roll(known[name], 1)}) > 1) for name in known
    )
    return bool(n_by_chance >= _MIN_SUPPORT and n_broken <= _MAX_EXCEPTIONS * n_by_chance)


def _has_an_edge(order: Order, amounts: Amounts, column: Column) -> bool:
    """Whether the rows stop at an order's limit, and do not thin out across it.

    One number is often the larger merely as a rule. Unless their names say that the order is meant,
    the rows must therefore crowd right up to it.
    """
    lower = amounts[order.lower]
    upper = amounts[order.result]
    differs = np.abs(upper - lower) > 0
    gaps = (upper - lower)[differs]
    if column.type == "number":
        gaps /= (np.abs(upper) + np.abs(lower))[differs]
    if np.sum(gaps > 0) < _MIN_SUPPORT:
        return False
    width = np.quantile(gaps[gaps > 0], _EDGE)
    n_within = np.sum((gaps > 0) & (gaps <= width))
    n_beyond = np.sum((gaps < 0) & (gaps >= -width))
    if column.type == "date" or _are_named_as_ends(order):
        return bool(n_beyond <= max(2 * _MAX_EXCEPTIONS * n_within, 1))
    n_nearest = len(np.unique(gaps[(gaps > 0) & (gaps <= width / 2)]))
    is_crowded = n_nearest >= max(n_within / 3, _MIN_SUPPORT)
    return bool(is_crowded and n_beyond <= _MAX_EXCEPTIONS / 5 * n_within)


def _are_named_as_ends(order: Order) -> bool:
    """Whether two names are the same but for words such as "min" and "max"."""
    lower = order.lower.casefold()
    return any(lower.replace(low, high) == order.result.casefold() for low, high in _ENDS.items())


def _exact(candidate: Equation, amounts: Amounts, steps: Mapping[str, float]) -> Equation | None:
    """Return a candidate with the least rounding that explains its errors, if any does.

    The result may be rounded, or also the terms that have decimals, or all columns.
    """
    names = candidate.columns
    fractional = [name for name in names if steps[name] < 1]
    forms = [candidate]
    if candidate.factor:
        forms = [_with_factor(candidate.solved_for(name), amounts, steps) for name in names]
    for rounded in [], fractional, names:
        for form in forms:
            margins = {name: steps[name] / 2 for name in (form.result, *rounded)}
            if _is_exact(replace(form, margins=margins), amounts):
                return replace(form, margins=margins | {n: steps[n] / 2 for n in fractional})
    return None


def _is_exact(equation: Equation, amounts: Amounts) -> bool:
    errors = equation.errors(amounts)
    n_near = np.sum((errors > 1) & (errors <= NEAR))
    if n_near > max(np.sum(errors > NEAR) / 2, 1) or not _holds(equation, amounts):
        return False
    if equation.factor is None:
        return True
    if np.log10(abs(equation.factor)) % 1 == 0:  # exceptions to a mere copy are no mistakes
        return equation.factor != 1 or len(equation.terms) > 1
    sizes = {name: np.abs(amounts[name]) for name in equation.margins}
    return all(
        margin <= _PRECISE * np.median(sizes[name][sizes[name] > 0])
        for name, margin in equation.margins.items()
    )


def _with_factor(product: Equation, amounts: Amounts, steps: Mapping[str, float]) -> Equation:
    """Return a product with the shortest factor that suits the most rows."""
    results = amounts[product.result]
    with np.errstate(all="ignore"):
        ratios = results / replace(product, factor=1.0).expected(amounts)
    is_known = np.isfinite(ratios) & (results != 0)
    # Rounding matters least in the largest results.
    largest = np.argsort(-np.abs(results[is_known]))[: 1 + is_known.sum() // 4]
    ratio = np.median(ratios[is_known][largest])
    margins = {name: steps[name] / 2 for name in product.columns if steps[name] < 1}
    margins[product.result] = steps[product.result] / 2
    forms = [
        replace(product, factor=float(f"{ratio:.{digits}g}") or 1.0, margins=margins)
        for digits in range(1, _MAX_DECIMALS + 1)
    ]
    return max(forms, key=lambda form: np.sum(form.errors(amounts) <= 1))


def _step(values: Array, column: Column) -> float:
    """Return the unit to which nearly all values are rounded, or 0."""
    values = values[np.abs(values) > 0]
    units = 10.0 ** -np.arange(_MAX_DECIMALS) if column.type == "number" else [1, 60 / DAY, 1 / DAY]
    for unit in units:
        is_multiple = np.isclose(values / unit, np.round(values / unit), rtol=1e-12, atol=1e-4)
        if np.sum(~is_multiple) <= _MAX_EXCEPTIONS * len(values):
            return float(unit)
    return 0.0


def _sums(amounts: Amounts) -> Iterator[Equation]:
    """Yield the columns that seem to be sums of others, those with the fewest minus signs last."""
    table = np.nan_to_num(np.column_stack(list(amounts.values())))
    names = np.array(list(amounts), object)
    found = []
    for index, name in enumerate(names):
        rows = table[np.flatnonzero(table[:, index])[:_SEARCH_ROWS]]
        target = rows[:, index]
        # A copy of the column would hide its sum, and exceptions to a copy are no mistakes.
        is_term = np.sum(rows != target[:, None], axis=0) > _MAX_EXCEPTIONS * len(rows)
        if len(rows) >= _MIN_SUPPORT and is_term.sum() > 1:
            signs = _weights(rows[:, is_term], target)
            if not signs.any():
                both = np.hstack([rows[:, is_term], -rows[:, is_term]])
                signs = np.subtract(*np.split(_weights(both, target), 2))
            terms = {n: int(sign) for n, sign in zip(names[is_term], signs, strict=True) if sign}
            if len(terms) > 1 and (signs.min() >= 0 or len(terms) <= _MAX_MIXED_TERMS):
                found.append(_completed(Equation(name, terms, None, {}), amounts))
    yield from sorted(found, key=lambda equation: sum(equation.terms.values()))


def _completed(equation: Equation, amounts: Amounts) -> Equation:
    """Return a sum with the further terms that explain its exceptions, though they are mostly 0."""
    gaps = amounts[equation.result] - equation.expected(amounts)
    gaps = np.where(np.abs(gaps) > _TINY, gaps, 0)
    rounding = np.quantile(np.abs(gaps), 1 - _MAX_EXCEPTIONS)
    n_off = np.sum(np.abs(gaps) > rounding)
    for name in [name for name in amounts if name not in equation.columns]:
        for sign in 1, -1:
            left = gaps - sign * np.nan_to_num(amounts[name])
            if np.sum(np.abs(left) > rounding + _TINY) < _LEFT_BY_A_TERM * n_off:
                return _completed(replace(equation, terms=equation.terms | {name: sign}), amounts)
    return equation


def _weights(terms: Array, target: Array) -> Array:
    """Return 1 for each of the columns that add up to the target, and 0 for the others.

    The fit is by least absolute deviations, which wrong rows do not move. Its weights are not
    negative, which leaves out each column that others stand for.
    """
    sizes = np.maximum(np.abs(target), np.median(np.abs(target)))
    scales = sizes
    none = np.zeros(terms.shape[1])
    for step in range(_REWEIGHTINGS):
        try:
            solution, _ = nnls(terms / scales[:, None], target / scales)
        except RuntimeError:  # it did not converge
            return none
        errors = np.abs(terms @ solution - target) / sizes
        if step and np.median(errors) > _HOPELESS:
            return none
        scales = sizes * np.sqrt(errors + np.median(errors) / 10 + 1e-12)
    weights = (np.round(solution) == 1).astype(float)
    left = np.abs(terms @ weights - target) / sizes
    # Rounding the weights must cost little, beside what rounding the cells has cost.
    is_sum = np.median(left) < _CLOSE and np.median(left) <= NEAR * np.median(errors) + 1e-9
    return weights if is_sum else none


def _products(amounts: Amounts) -> Iterator[Equation]:
    """Yield the columns that seem to be a multiple of another, or of the product of two.

    From one row to the next, their logarithms change by the sum of those of their terms.
    """
    if len(amounts) < 2:
        return
    names = list(amounts)
    table = np.abs(np.column_stack(list(amounts.values())))
    for index, name in enumerate(names):
        rows = table[np.flatnonzero(table[:, index] > 0)[: _SEARCH_ROWS // 2]]
        changes = np.diff(np.log(np.where(rows > 0, rows, np.nan)), axis=0).astype(np.float32)
        sizes = np.nansum(np.abs(changes), axis=0) / np.maximum(np.isfinite(changes).sum(axis=0), 1)
        # On the diagonal stands each column by itself.
        of_pairs = changes[:, :, None] + changes[:, None, :] * ~np.eye(len(names), dtype=bool)
        errors = np.abs(of_pairs - changes[:, index, None, None])
        limits = _CLOSE * np.minimum(np.minimum.outer(sizes, sizes), sizes[index])
        n_known = np.isfinite(errors).sum(axis=0)
        shares = np.triu(np.sum(errors < limits, axis=0) / np.maximum(n_known, _MIN_SUPPORT))
        shares[index] = shares[:, index] = 0
        for best in np.argsort(-shares, axis=None, kind="stable")[:_MAX_CANDIDATES]:
            if shares.flat[best] > 0.5:
                terms = {names[column]: 1 for column in divmod(best, len(names))}
                yield Equation(name, terms, 1.0, {})
