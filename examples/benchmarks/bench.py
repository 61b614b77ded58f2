"""What the jobs of results.py share: cases, cached runs, and tables."""

from dataclasses import dataclass
from pathlib import Path

from joblib import Memory

from pyod_ncmod.benchmark import make_cases, run
from pyod_ncmod.benchmark._command import build

ROOT = Path(__file__).parents[2]
RUNS = ROOT / "build" / "runs"
SEEDS = (0, 1, 2)

PAPER = ["mnist", "reuters", "ttc"]
NATURAL = ["handwritten", "bdgp", "scene15", "landuse21", "reuters_multilingual"]
PARTIAL = ["bdgp", "scene15:0,1", "landuse21:1,2"]

cached = Memory(RUNS, verbose=0).cache


@dataclass(frozen=True)
class Bench:
    """The folder of data, and the name of the job that reads it."""

    folder: Path
    job: str

    def cases(self, protocol, data, mixes=(1, 4, 5), seeds=SEEDS, **options):
        folder = None if data is None else self.folder
        return make_cases(protocol, data, folder=folder, seeds=seeds, mixes=mixes, **options)

    def measure(self, specs, cases):
        """Return a line for each run of a detector on a case.

        ``specs`` lists detectors as the command line takes them, or names them in a dict.
        """
        if isinstance(specs, list):
            specs = {spec.replace("(verbose=0)", ""): spec for spec in specs}
        detectors = {name: build(spec) for name, spec in specs.items()}
        runs = run(detectors, cases, output=RUNS / f"{self.job}.csv")
        failed = runs[runs["error"] != ""]
        if len(failed):
            raise SystemExit(failed[["detector", "data", "error"]].to_string())
        return runs.assign(data=runs["data"].str.replace(r"(:\S+)? \dv", "", regex=True))

    def save(self, name, table):
        """Print a table, and write it to docs/tables."""
        table = table.rename_axis(columns=None)
        table.to_csv(ROOT / "docs" / "tables" / f"{name}.csv", float_format="%.3f", na_rep="")
        print(f"\n{name}\n{table.round(3).to_string()}", flush=True)

    def files(self, pattern):
        """Return the data files that match a pattern, of which there must be some."""
        paths = sorted(self.folder.glob(pattern))
        if not paths:
            raise SystemExit(f"{self.folder} lacks {pattern}. Build it with data.py.")
        return paths
