from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from pyod.models.base import BaseDetector
from pyod.models.lof import LOF

from pyod_ncmod import NCMOD, demo
from pyod_ncmod.baselines import SCoNE
from pyod_ncmod.benchmark import Case, make_cases, make_table_cases, run, summarize
from pyod_ncmod.benchmark._command import build, main
from pyod_ncmod.datasets import make_shop


class FirstColumn(BaseDetector):
    """A detector whose score is the first column. It notes the size of each fit, or raises."""

    fits: ClassVar[list[int]] = []

    def __init__(self, contamination=0.1, error=None):
        super().__init__(contamination)
        self.error = error

    def fit(self, X, y=None):
        if self.error:
            raise self.error("broken\non purpose")
        self.fits.append(len(X))
        self.decision_scores_ = X[:, 0]
        return self

    def decision_function(self, X):
        return X[:, 0]


def case(seed=0, name="toy"):
    """Return six rows, in which the attribute outlier scores highest and the class outlier low."""
    scores = np.c_[[1.0, 2, 3, 4, 9, 2.5]]
    return Case(
        name, "1", seed, [scores, scores], np.array(["inlier"] * 4 + ["attribute", "class"])
    )


def test_metrics():
    (result,) = run([FirstColumn()], [case()], verbose=0).to_dict("records")
    measures = [result[name] for name in ("auc", "f1", "auc_attribute", "auc_class")]
    assert measures == [0.75, 0.5, 1, 0.5]
    assert np.isnan(result["auc_class_attribute"])


def test_outliers_at_the_end_raise_no_warning(recwarn):
    values = np.c_[np.arange(100.0)]
    kind = np.repeat(["inlier", "class"], [95, 5])
    results = run([FirstColumn()], [Case("sorted", "1", 0, [values, values], kind)], verbose=0)
    assert results["auc"].tolist() == [1]
    assert not recwarn.list


def test_a_failure_is_recorded_and_the_run_goes_on():
    results = run({"bad": FirstColumn(error=OSError), "good": FirstColumn()}, [case(0), case(1)])
    assert results["error"].tolist() == ["OSError: broken on purpose", ""] * 2
    assert "0.750 ± 0.000" in summarize(results)
    assert "bad failed 2 time(s)" in summarize(results)


def test_an_interrupted_run_resumes_and_names_stay_text(tmp_path):
    path = tmp_path / "runs.csv"
    detectors = {"=1+1": FirstColumn(), "NA": FirstColumn()}
    with pytest.raises(KeyboardInterrupt):
        run(
            {**detectors, "stop": FirstColumn(error=KeyboardInterrupt)},
            [case(name="007")],
            output=path,
        )
    FirstColumn.fits.clear()
    results = run(detectors, [case(name="007")], output=path)
    assert FirstColumn.fits == []
    assert results[["detector", "data", "auc"]].values.tolist() == [
        ["=1+1", "007", 0.75],
        ["NA", "007", 0.75],
    ]
    assert path.read_text().splitlines()[1].startswith("'=1+1,007,")


def test_changed_parameters_run_again_and_lose_nothing(tmp_path):
    for contamination in (0.1, 0.2, 0.1):
        run([FirstColumn(contamination)], [case()], output=tmp_path / "runs.csv")
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 2


def test_another_file_is_not_overwritten(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a results file"):
        run([FirstColumn()], [case()], output=path)
    assert path.read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize("protocol", ["natural", "paper", "partial", "unclustered"])
def test_protocols(protocol):
    options = {"seeds": [0, 0, 1], "mixes": [4], "n_views": 3, "missing_rate": 0.3}
    first, again, other = make_cases(protocol, **options)
    n_rows = len(first.kind)
    assert len(first.views) == 3
    assert np.sum(first.kind == "class") == round(0.08 * n_rows)
    assert sum(np.isnan(view[:, 0]).sum() for view in first.views) == round(0.3 * n_rows)
    np.testing.assert_array_equal(first.views[0], again.views[0])
    assert not np.array_equal(first.kind, other.kind)


def test_detector_specs():
    assert build("NCMOD.from_paper(alpha=2)").get_params() == NCMOD.from_paper(alpha=2).get_params()
    assert isinstance(build("pyod.models.lof:LOF"), LOF)
    assert type(build("AutoEncoder")).__name__ == "AutoEncoder"
    for spec in ("Nonsense", "LOF(5)", "LOF(n_neighbors=len('a'))", "LOF(", "os:getcwd"):
        with pytest.raises(ValueError, match="Cannot make a detector"):
            build(spec)


def test_command(tmp_path, capsys):
    arguments = ["LOF", "SCoNE", "--data", "wine", "--mixes", "1"]
    arguments += ["--output", str(tmp_path / "r.csv")]
    assert main(arguments) == 0
    assert pd.read_csv(tmp_path / "r.csv")["detector"].tolist() == ["LOF", "SCoNE"] * 2
    assert capsys.readouterr().out.startswith("wine 2v")
    with pytest.raises(SystemExit):
        main([*arguments, "--folder", str(tmp_path)])
    assert "wine.npz" in capsys.readouterr().err


def test_the_demo_shows_ncmod_ahead(capsys):
    demo.main()
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[-3:]]
    auc = {line[0]: float(line[1]) for line in lines}
    assert auc["NCMOD"] > max(auc["LOF"], auc["IForest"])


def tiny_cases():
    return make_cases("natural", ["wine"], seeds=[0], mixes=[1])


def test_a_compressed_output_behind_a_link_resumes_within_one_version(tmp_path, monkeypatch):
    target = tmp_path / "kept.csv.gz"
    link = tmp_path / "r.csv.gz"
    link.symlink_to(target)
    first = run([LOF()], tiny_cases(), output=link, verbose=0)
    second = run([LOF()], tiny_cases(), output=link, verbose=0)
    assert link.is_symlink()
    assert target.read_bytes()[:2] == b"\x1f\x8b"
    assert second["seconds"][0] == pytest.approx(first["seconds"][0], rel=1e-9)
    monkeypatch.setattr("pyod_ncmod.__version__", "99")
    assert run([LOF()], tiny_cases(), output=link, verbose=0)["run"][0] != first["run"][0]


def test_a_detector_that_cannot_be_pickled_is_run():
    detector = LOF(metric=lambda a, b: np.abs(a - b).sum())
    assert run([detector], tiny_cases(), verbose=0)["auc"][0] > 0.5


def test_pyod_names_with_an_underscore():
    assert type(build("SO_GAAL")).__name__ == "SO_GAAL"


def test_average_precision_and_a_results_file_without_it(tmp_path):
    results = run([FirstColumn()], [case()], verbose=0)
    assert results["average_precision"][0] == (1 + 2 / 4) / 2
    old = results.loc[:, :"run"].assign(run="r0")
    assert "0.750" in summarize(old)
    path = tmp_path / "runs.csv"
    old.to_csv(path, index=False)
    run([FirstColumn()], [case()], output=path, verbose=0)
    assert pd.read_csv(path)["average_precision"].isna().tolist() == [True, False]


def test_new_rows_are_kept_out_of_the_fit(tmp_path):
    scores = np.c_[np.arange(40.0)]
    kind = np.repeat(["inlier", "class"], [32, 8])
    cases = [Case("toy", "1", 0, [scores, scores], kind)]
    run([FirstColumn()], cases, output=tmp_path / "runs.csv", verbose=0)
    results = run([FirstColumn()], cases, output=tmp_path / "runs.csv", verbose=0, new_share=0.25)
    assert FirstColumn.fits[-1] == 30
    assert results.loc[0, ["auc_new", "average_precision_new"]].tolist() == [1, 1]
    assert "AP new rows" in summarize(results)


@pytest.fixture(scope="module")
def shop():
    return pd.merge(*make_shop(200, random_state=0)).drop(columns="sku")


def test_every_kind_of_detector_takes_faults_in_a_table(shop):
    views = {"order": ["paid", "carrier", "days"], "product": ["title", "kind", "price"]}
    cases = make_table_cases(shop, views=views, label="kind", seeds=[0])
    results = run([NCMOD(), SCoNE(), LOF()], cases, verbose=0, new_share=0.3)
    assert set(results["error"]) == {""}
    auc = results.pivot(index="setting", columns="detector", values="auc")
    assert sorted(auc.index) == ["cells", "joins", "labels"]
    assert auc.loc["labels", ["NCMOD", "SCoNE"]].min() > 0.9
    assert auc["NCMOD"].mean() > auc["LOF"].mean()


def test_the_command_reads_a_table_and_resumes(shop, tmp_path, capsys):
    path = tmp_path / "shop.csv"
    shop.to_csv(path, sep=";", decimal=",", index=False)
    arguments = ["LOF", "--table", str(path), "--output", str(tmp_path / "runs.csv")]
    arguments += ["--joined", "kind", "price", "--seeds", "0"]
    with pytest.raises(SystemExit):
        main([*arguments, "--table-encoding", "none"])
    assert "--table-encoding cp1252" in capsys.readouterr().err.splitlines()[-1]
    for flags in [], ["--table-sep", ";", "--table-decimal", ","]:
        assert main(arguments + flags) == 0
    assert pd.read_csv(tmp_path / "runs.csv")["setting"].tolist() == ["joins", "cells"]
