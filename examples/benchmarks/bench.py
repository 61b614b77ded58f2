"""What the jobs of results.py share: cases, cached runs, and tables."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyod_ncmod.benchmark import make_cases, run
from pyod_ncmod.benchmark._command import build

ROOT = Path(__file__).parents[2]
SEEDS = (0, 1, 2)

OURS = ["NCMOD", "RCPMOD"]
PAPER = ["mnist", "reuters", "ttc"]
NATURAL = ["handwritten", "bdgp", "scene15", "landuse21", "reuters_multilingual"]
PARTIAL = ["bdgp", "scene15:0,1", "landuse21:1,2"]


@dataclass(frozen=True)
class Bench:
    folder: Path
    job: str
    only_ours: bool

    def cases(self, protocol, data, mixes=(1, 4, 5), seeds=SEEDS, **options):
        folder = None if data is None else self.folder
        return make_cases(protocol, data, folder=folder, seeds=seeds, mixes=mixes, **options)

    def measure(self, specs, cases, **options):
        """``specs`` lists detectors as the command line takes them, or names them in a dict."""
        if isinstance(specs, list):
            specs = {spec.replace("(verbose=0)", ""): spec for spec in specs}
        detectors = {name: build(spec) for name, spec in specs.items()}
        runs = run(detectors, cases, output=ROOT / "build" / "runs" / f"{self.job}.csv", **options)
        if (failed := runs[runs["error"] != ""]).size:
            raise SystemExit(failed[["detector", "data", "error"]].to_string())
        return runs.assign(data=runs["data"].str.replace(r"(:\S+)? \dv", "", regex=True))

    def rivals(self, specs):
        return [] if self.only_ours else specs

    def save(self, name, table, keeps_rivals=False):
        table = table.rename_axis(index=None, columns=None)
        path = ROOT / "docs" / "tables" / f"{name}.csv"
        if self.only_ours and keeps_rivals:
            old = pd.read_csv(path, index_col=0)
            old.update(table)
            table = old.sort_values("mean", ascending=False) if "mean" in old else old
        table.to_csv(path, float_format="%.3f", na_rep="")
        print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


def pivot(runs, values="auc", index="detector", columns="data"):
    return runs.pivot_table(values, index, columns, sort=False)


def with_spread(runs, values, index, columns, digits=2):
    """Write the mean ± the standard deviation, over seeds, of each seed's mean."""
    by_seed = runs.groupby([index, columns, "seed"], sort=False)[values].mean()
    texts = by_seed.groupby(level=[0, 1], sort=False).agg(
        lambda means: f"{means.mean():.{digits}f} ± {means.std():.{digits}f}"
    )
    return texts.unstack().reindex(index=runs[index].unique(), columns=runs[columns].unique())
