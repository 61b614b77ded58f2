"""What the names of files must be. This is known before any library is imported."""

from __future__ import annotations

from pathlib import Path

from pyod_ncmod._base.files import FilePath

OUTPUTS = (".xlsx", ".csv", ".html", ".json")
# The kinds of file that can be read, and how large each may be.
MEGABYTES = {".csv": 2000, ".tsv": 2000, ".txt": 2000, ".gz": 500, ".parquet": 500, ".xlsx": 100}


def output_kind(path: FilePath) -> str:
    """Return the suffix of an output's name, or raise an error if there is no such format."""
    suffix = Path(path).suffix.lower()
    if suffix not in OUTPUTS:
        raise ValueError(f"Cannot write {path}: its name must end in one of {', '.join(OUTPUTS)}.")
    return suffix


def require_table(path: Path) -> None:
    """Raise an error unless a file is of a kind and a size that can be read."""
    suffix = path.suffix.lower()
    if suffix not in MEGABYTES:
        raise ValueError(f"Cannot read {path}: its name must end in one of {', '.join(MEGABYTES)}.")
    if path.stat().st_size > MEGABYTES[suffix] * 1e6:
        raise ValueError(f"{path} is over the limit of {MEGABYTES[suffix]} MB. Check it in parts.")


def log_path(path: Path) -> Path:
    """Return the name of a copy's log. Copies in other formats than CSV keep their endings."""
    return path.with_name(f"{path.name.removesuffix('.csv')}.changes.csv")


def require_same_kind(source: Path, target: Path) -> None:
    if source.suffix.lower() != target.suffix.lower():
        raise ValueError(f"{target} is a copy of {source.name}, so it must end in {source.suffix}.")
