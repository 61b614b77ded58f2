"""The one place where findings and suspect cells are put into words."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from rapidfuzz.distance import Prefix

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.cells.check import Reason
from pyod_ncmod.audit._checks.findings import Finding, SuspectCell
from pyod_ncmod.audit._words import count, quoted, shortened, show

# For the kinds that name several cells: what is said of them, and what stands between them.
_OF_SEVERAL = {
    "conflict": ("these cells conflict, and any of them may be wrong", ", "),
    "record": ("the row does not fit its joined record", " against "),
    "sides": ("the two sides do not match", " against "),
}
# By the name of a ``Reason``: what follows 'sex is "Femle"'. Numbers stand for its texts.
_REASONS = {
    "near value": 'which seems to be "{0}"',
    "near word": 'in which "{0}" seems to be "{1}"',
    "variant": 'which is written "{0}" in {rows}',
    "usual variant": 'which is written so in {all_rows}, and "{0}" in others',
    "characters": "which has broken characters",
    "error": "which is a spreadsheet's error",
    "blank code": "which seems to stand for a blank",
    "usual blank code": "which seems to stand for a blank, here and in all {n_rows:,} rows with it",
    "smaller unit": "which seems {0} times too large, as in another unit",
    "larger unit": "which seems {0} times too small, as in another unit",
    "below": "which is {below} its row's {columns}, unlike nearly all others",
    "above": "which is {above} its row's {columns}, unlike nearly all others",
    "unreadable": "which is not {noun}",
    "shape": 'which is not written like "{0}"',
    "constant": "but it was {0} in every row of the first table",
    "sequence": "which another row has too, and which breaks the column's order",
    "key": "which does not go with its row's {columns}",
    "group's value": 'but {n_rows:,} of the other rows with {group} have "{repair}"',
    "group is blank": "but {n_rows:,} of the other rows with {group} leave it blank",
    "group is filled": "but {n_rows:,} other rows with {group} have a value",
}
_MAX_OTHER_CELLS = 2
_CONTEXT = 20  # characters that are shown before the place where two long texts differ
_FEWEST_DIGITS = 3
_MOST_DIGITS = 12


def reason(finding: Finding) -> str:
    """Say what is wrong with a row."""
    if finding.cell:
        clauses = [cell_reason(finding.cell)]
        if finding.kind == "cell or record":
            clauses.append("the joined record may be the wrong one")
        others = [cell for cell in finding.row_cells if cell.name != finding.column]
        clauses += [f"also {cell_reason(cell)}" for cell in others[:_MAX_OTHER_CELLS]]
    else:
        words, between = _OF_SEVERAL[finding.kind]
        cells = between.join(f"{cell.name} {_shown(cell)}" for cell in finding.cells)
        clauses = [f"{words}: {cells}"]
    if finding.partner is not None:
        clauses.append(f"the right side of row {show(finding.partner)} fits better")
    if finding.lean:
        clauses.append(
            f"findings like it were {'confirmed' if finding.lean > 0 else 'marked fine'}"
        )
    return "; ".join(clauses)


def cell_reason(cell: SuspectCell) -> str:
    """Say what is wrong with a cell."""
    text = f"{cell.name} is {_shown(cell)}"
    if cell.reason:
        return f"{text}, {_evidence(cell, cell.reason)}"
    if cell.is_stray:
        text += f", which is not {cell.column.noun}"
    usual = _usual(cell)
    if usual:
        return f"{text}; rows like this one have {usual}"
    return text if cell.is_stray else f"{text}, which is rare in rows like this one"


def grade(finding: Finding) -> str:
    return "likely wrong" if finding.likely_wrong else "unusual"


def before_and_after(before: str, after: str) -> str:
    """Write a repair, with long texts cut so that their difference shows."""
    start = Prefix.similarity(before, after) - _CONTEXT
    if start > 0 and (shortened(before) != before or shortened(after) != after):
        before, after = (f"...{text[start:]}" for text in (before, after))
    if before.split() == after.split():  # stray spaces would not show
        return f"{quoted(before)} → {quoted(after)}"
    return f"{shortened(before) or 'blank'} → {shortened(after)}"


def pattern(finding: Finding) -> Hashable:
    """Return what a finding has in common with those of the same mistake in other rows."""
    cell = finding.cell
    if cell is None:
        return frozenset((c.name, c.column.holds_words and _shown(c)) for c in finding.cells)
    if cell.reason:
        # A group's cells differ from group to group, and its mistake does not.
        cited = cell.reason.columns or cell.reason.texts
        is_of_value = cell.column.is_spelled or cell.is_stray or cell.kind == "placeholder"
        return cell.reason.name, cell.name, is_of_value and _shown(cell), cited
    if cell.column.holds_words:
        return "word", cell.name, _shown(cell), str(cell.expected)
    if cell.is_stray:
        return "stray", cell.name, _shown(cell)
    expected = cell.estimates[0]
    if cell.column.type == "number" and cell.value * expected > 0:
        return "power of ten", cell.name, f"{np.log10(cell.value / expected):.0f}"
    return "above" if cell.value > expected else "below", cell.name


def _evidence(cell: SuspectCell, reason: Reason) -> str:
    """Return the clause that says what a check of cells holds against a cell."""
    if reason.name == "characters" and cell.repair:
        return f"which has broken characters, and seems to be {quoted(cell.repair)}"
    if reason.name == "equation":
        repair = "" if cell.repair is None else f", which makes it {cell.repair}"
        return f"but nearly all rows have {_equation(reason)}{repair}"
    is_date = cell.column.type == "date"
    group = zip(reason.columns, reason.texts, strict=False)
    return _REASONS[reason.name].format(
        *reason.texts,
        noun=cell.column.noun,
        repair=cell.repair,
        below="before" if is_date else "below",
        above="after" if is_date else "above",
        n_rows=reason.n_rows,
        all_rows=count(reason.n_rows, "row"),
        rows=count(reason.n_rows, "other row"),
        columns=" and ".join(reason.columns),
        group=" and ".join(f'{name} "{text}"' for name, text in group),
    )


def _equation(reason: Reason) -> str:
    """Write an equation, whose reason cites a factor or nothing, and then the sign of each term."""
    factor, *signs = reason.texts
    result, *terms = reason.columns
    side = " ".join(f"{sign} {term}" for sign, term in zip(signs, terms, strict=True))
    if factor or signs[0] == "/":
        return f"{result} = {factor or 1} {side}"
    return f"{result} = {side.removeprefix('+ ').removeprefix('* ')}"


def _shown(cell: SuspectCell) -> str:
    """Write a cell, in quotes if it is words or could not be read."""
    if cell.kind == "blank":
        return "blank"
    if cell.reason:
        is_text = (cell.column.is_spelled and cell.column.constant is None) or cell.is_stray
        return quoted(cell.written) if is_text else show(cell.written)
    is_text = cell.column.holds_words or cell.is_stray
    return quoted(cell.written) if is_text else show(cell.written).strip()


def _usual(cell: SuspectCell) -> str | None:
    """Write the expected range, or the one value, unless that says nothing against the cell."""
    column = cell.column
    if column.holds_words:
        is_other = show(cell.expected).lower() not in ("", show(cell.written).lower())
        return quoted(cell.expected) if is_other and column.type != "text" else None
    if cell.is_in_range or not np.isfinite(cell.estimates[0]):
        return None
    has_range = np.isfinite(cell.estimates).all()
    ends = cell.estimates[1:] if has_range else cell.estimates[:1]
    if column.type == "number" and column.is_plain:
        ends = _with_few_digits(ends, cell.value)
    ends = column.round(ends)
    return None if cell.value in ends else " to ".join(dict.fromkeys(column.write(ends)))


def _with_few_digits(ends: Array, value: float) -> Array:
    """Round the ends of a range as far as they still differ from each other, and from a value."""
    numbers = {*ends.tolist(), value}
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        if len({show(number, digits) for number in numbers}) == len(numbers):
            break
    return np.array([float(show(end, digits)) for end in ends.tolist()])
