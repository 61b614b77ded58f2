"""Change cells of a Parquet file, and store it as it was stored."""

from __future__ import annotations

import inspect
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pyod_ncmod.audit._read.files import Origin
from pyod_ncmod.audit._read.grid import Format

from .edits import Edit, Obstacle, unranked

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}  # that the writer knows by another name
_ARROW_SCHEMA = b"ARROW:schema"
_OWN_ENCODINGS = ("DELTA_", "BYTE_STREAM_SPLIT")  # that the writer uses only if it is told to
# Before release 22, pyarrow marks every time of day as one in UTC.
_SETS_UTC = "write_time_adjusted_to_utc" in inspect.signature(pq.ParquetWriter).parameters


def obstacles(origin: Origin, form: Format, edits: list[Edit]) -> Iterator[Obstacle]:
    """Yield the edits that their column's type cannot hold."""
    by_name = defaultdict(list)
    for edit in edits:
        by_name[edit.name].append(edit)
    with pq.ParquetFile(origin.path, coerce_int96_timestamp_unit=_unit(origin.path)) as file:
        for name, own in by_name.items():
            if name not in origin.positions:
                yield from ((edit, "only numbers its row, and is not stored") for edit in own)
                continue
            field = file.schema_arrow.field(origin.positions[name])
            if pa.types.is_dictionary(field.type) and field.type.ordered:
                chunks = file.read([field.name])[0].chunks
                levels = {level for chunk in chunks for level in chunk.dictionary.to_pylist()}
                yield from unranked(own, levels)
            else:
                kind = _value_type(field.type)
                yield from (edit.misfit(kind) for edit in own if not _fits(edit, field.type))


def rewrite(origin: Origin, form: Format, edits: list[Edit], draft: Path) -> None:
    """Write the edited copy to ``draft``, and raise an error unless it reads back as intended."""
    unit = _unit(origin.path)
    with pq.ParquetFile(origin.path, coerce_int96_timestamp_unit=unit) as old:
        with pq.ParquetWriter(draft, old.schema_arrow, **_storage(old, edits)) as writer:
            for group in _changed_groups(old, origin, edits):
                writer.write_table(group, row_group_size=max(len(group), 1))
            if old.metadata.metadata:
                writer.add_key_value_metadata(old.metadata.metadata)
        with pq.ParquetFile(draft, coerce_int96_timestamp_unit=unit) as new:
            _compare_storage(old, new)
            for index, group in enumerate(_changed_groups(old, origin, edits)):
                _compare_cells(group, new.read_row_group(index))
    if unit == "us":
        _compare_nanoseconds(origin, draft, edits)


def _int96_stamps(path: Path, unit: str) -> pa.Table:
    with pq.ParquetFile(path, coerce_int96_timestamp_unit=unit) as file:
        return file.read([leaf.path for leaf in _leaves(file) if leaf.physical_type == "INT96"])


def _unit(path: Path) -> str:
    """Return the unit in which to read INT96 stamps: "ns" if that holds them, and else "us"."""
    try:
        _int96_stamps(path, "us").cast(_int96_stamps(path, "ns").schema)
    except pa.ArrowInvalid:
        return "us"
    return "ns"


def _compare_nanoseconds(origin: Origin, draft: Path, edits: list[Edit]) -> None:
    """Raise an error if the copy has lost the last digits of an INT96 stamp.

    Stamps that overflow in nanoseconds still differ there if one has.
    """
    old = _int96_stamps(origin.path, "ns")
    new = _int96_stamps(draft, "ns")
    for index, name in enumerate(old.column_names):
        is_kept = np.ones(len(old), bool)
        is_kept[[edit.row - 1 for edit in edits if edit.name == name.strip()]] = False
        if not _are_equal(old[index].filter(is_kept), new[index].filter(is_kept)):
            raise ValueError(f'the copy would lose the nanoseconds of column "{name}"')


def _leaves(file: pq.ParquetFile) -> list[pq.ColumnSchema]:
    """Return the columns as they are stored, where a nested one counts as several."""
    return [file.schema.column(index) for index in range(len(file.schema))]


def _chunks(file: pq.ParquetFile, group: int) -> list[pq.ColumnChunkMetaData]:
    return [file.metadata.row_group(group).column(index) for index in range(len(file.schema))]


def _storage(file: pq.ParquetFile, edits: list[Edit]) -> dict[str, Any]:
    """Return the options with which the writer stores a table as this file is stored."""
    leaves = _leaves(file)
    chunks = _chunks(file, 0)
    decimals = [leaf.physical_type for leaf in leaves if leaf.logical_type.type == "DECIMAL"]
    options = {
        # Other writers state version 1 beside types that pyarrow writes only in version 2.
        "version": "2.6",
        "data_page_version": "1.0",  # which every reader knows
        "compression": {
            c.path_in_schema: _CODECS.get(c.compression, c.compression) for c in chunks
        },
        "use_dictionary": [c.path_in_schema for c in chunks if c.has_dictionary_page],
        "column_encoding": {
            chunk.path_in_schema: encoding
            for chunk in chunks
            for encoding in chunk.encodings
            if encoding.startswith(_OWN_ENCODINGS) and not chunk.has_dictionary_page
        },
        "write_statistics": [c.path_in_schema for c in chunks if c.is_stats_set],
        "write_page_index": any(chunk.has_offset_index for chunk in chunks),
        "use_deprecated_int96_timestamps": any(leaf.physical_type == "INT96" for leaf in leaves),
        "store_decimal_as_integer": any(kind.startswith("INT") for kind in decimals),
        "use_compliant_nested_type": False,  # so that the items of lists keep their names
        "store_schema": _ARROW_SCHEMA in (file.metadata.metadata or {}),
    }
    # A change to a column by which the rows are sorted may break their order.
    keys = file.metadata.row_group(0).sorting_columns
    changed = {edit.name for edit in edits}
    if keys and changed.isdisjoint(leaves[key.column_index].path.strip() for key in keys):
        options["sorting_columns"] = keys
    if _SETS_UTC:
        times = [_logical_type(leaf) for leaf in leaves if leaf.logical_type.type == "TIME"]
        options["write_time_adjusted_to_utc"] = any(time["isAdjustedToUTC"] for time in times)
    has_new_types = any(
        '"nanoseconds"' in leaf.logical_type.to_json() or leaf.converted_type == "UINT_32"
        for leaf in leaves
    )
    if file.metadata.format_version == "1.0" and not has_new_types:
        options["version"] = "1.0"
    return options


def _changed_groups(file: pq.ParquetFile, origin: Origin, edits: list[Edit]) -> Iterator[pa.Table]:
    """Yield each row group with its changes. No other cell passes through Python or pandas."""
    first_row = 1
    for index in range(file.num_row_groups):
        group = file.read_row_group(index)
        by_position = defaultdict(list)
        for edit in edits:
            if first_row <= edit.row < first_row + len(group):
                by_position[origin.positions[edit.name]].append(edit)
        for position, own in by_position.items():
            field = group.field(position)
            cells = _with_edits(pa.concat_arrays(group[position].chunks), own, first_row)
            group = group.set_column(position, field, cells)
        first_row += len(group)
        yield group


def _with_edits(cells: pa.Array, edits: list[Edit], first_row: int) -> pa.Array:
    """Return a row group's cells of one column, with their edits.

    Slices are joined, since Arrow cannot take the items of every type, such as a string view.
    """
    pieces = []
    n_done = 0
    for edit in sorted(edits, key=lambda edit: edit.row):
        index = edit.row - first_row
        pieces += [cells[n_done:index], _as_array(edit, cells.type)]
        n_done = index + 1
    return pa.concat_arrays([*pieces, cells[n_done:]])


def _as_array(edit: Edit, kind: pa.DataType) -> pa.Array:
    """Return an array that holds the one value."""
    array = pa.array([edit.value]).cast(_value_type(kind))
    return array.dictionary_encode().cast(kind) if pa.types.is_dictionary(kind) else array


def _fits(edit: Edit, kind: pa.DataType) -> bool:
    """Whether an edit's value survives in a column of this type."""
    try:
        return edit.is_met_by(_as_array(edit, kind)[0].as_py())
    except (pa.ArrowException, OverflowError):
        return False


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _compare_storage(old: pq.ParquetFile, new: pq.ParquetFile) -> None:
    """Raise an error if the copy differs in its types, metadata, row groups or compression."""
    for was, now in zip(_leaves(old), _leaves(new), strict=True):
        if _stored_type(was) != _stored_type(now):
            raise ValueError(
                f'the copy would store column "{was.path}" as {now.physical_type} '
                f"({now.logical_type}), and not as {was.physical_type} ({was.logical_type})"
            )
    facts = {
        "schema": lambda file: file.schema_arrow,
        "metadata": lambda file: file.metadata.metadata or {},
        "row groups": lambda file: [
            file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)
        ],
        "compression": lambda file: [
            [chunk.compression for chunk in _chunks(file, index)]
            for index in range(file.num_row_groups)
        ],
    }
    for name, fact in facts.items():
        if fact(old) != fact(new):
            raise ValueError(f"the copy would differ in its {name}")


def _stored_type(leaf: pq.ColumnSchema) -> tuple[str, int, dict[str, Any]]:
    return leaf.physical_type, leaf.max_definition_level, _logical_type(leaf)


def _logical_type(leaf: pq.ColumnSchema) -> dict[str, Any]:
    """Return a column's logical type, without what writers say in several ways."""
    logical = json.loads(leaf.logical_type.to_json())
    if logical.get("isSigned") and f"INT{logical['bitWidth']}" == leaf.physical_type:
        logical = {"Type": "None"}  # as such a number is signed anyway
    if logical["Type"] == "Time" and not _SETS_UTC:
        del logical["isAdjustedToUTC"]
    logical.pop("is_from_converted_type", None)
    logical.pop("force_set_converted_type", None)
    return logical


def _compare_cells(wanted: pa.Table, found: pa.Table) -> None:
    for name, one, other in zip(wanted.column_names, wanted.columns, found.columns, strict=True):
        if not _are_equal(one, other):
            raise ValueError(f'the copy would differ in column "{name}" beyond its changes')


def _are_equal(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    """Whether two columns hold the same values.

    Arrow tells NaN from itself, at any depth, and one dictionary from another. Bytes do not.
    """
    return one.equals(other) or _plain_bytes(one) == _plain_bytes(other)


def _plain_bytes(cells: pa.ChunkedArray) -> bytes:
    """Return a column as a Parquet file without compression, dictionary or statistics."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    file = io.BytesIO()
    table = pa.table({"cells": cells}).combine_chunks()
    pq.write_table(table, file, compression="none", use_dictionary=False, write_statistics=False)
    return file.getvalue()
