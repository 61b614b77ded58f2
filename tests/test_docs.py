"""Every snippet of the README, the manual and the docstrings runs."""

import doctest
import re
import shlex
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from pyod_ncmod import NCMOD, RCPMOD, Monitor, MultiViewEnsemble, datasets
from pyod_ncmod._scores.registry import kind_of, part_families
from pyod_ncmod._tables.inference import TYPES
from pyod_ncmod.audit import check_table
from pyod_ncmod.audit._command import main as ncmod
from pyod_ncmod.benchmark._command import main

ROOT = Path(__file__).parents[1]


def snippets(page, language):
    fenced = rf"```{language}\n((?s:.*?))```"
    indented = rf"\.\. code-block:: {language}\n((?:\n|   .*\n)+)"
    blocks = re.findall(fenced if page.suffix == ".md" else indented, page.read_text("utf-8"))
    return [textwrap.dedent(block) for block in blocks]


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.rst"))]
    if snippets(page, "python")
]


def test_the_snippets_are_found():
    assert {"README.md", "views.rst", "performance.rst"} <= {page.name for page in PAGES}


def test_the_manual_lists_every_score_part_and_no_other():
    page = (ROOT / "docs" / "methods.rst").read_text("utf-8")
    lines = re.findall(r"\* - ([a-z_, ]+)\n +- (oddness|disagreement|cell)\n", page)
    listed = {name: kind for names, kind in lines for name in names.split(", ")}
    assert listed == {name: kind_of(name) for name in part_families()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_snippets(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(snippets(page, "python"))
    if "ADEngine" in code:
        pytest.importorskip("pyod.utils.ad_engine")
    if "sentence-transformers/" in code:
        hub = pytest.importorskip("huggingface_hub")
        try:
            hub.hf_hub_download("facebook/dinov2-small", "config.json")
        except OSError as error:
            pytest.skip(f"The pretrained models cannot be downloaded: {error}")
    exec(compile(code, page.name, "exec"), {})
    plt.close("all")
    if page.name == "README.md":  # its command prints what the page shows
        line, *shown = snippets(page, "console")[0].splitlines()
        capsys.readouterr()
        assert ncmod(shlex.split(line)[2:]) == 0
        assert capsys.readouterr().out.splitlines() == shown


def test_the_column_type_of_the_architecture_takes_one_line(monkeypatch):
    names = {"__name__": __name__}
    exec("\n".join(snippets(ROOT / "docs" / "architecture.rst", "python")[:2]), names)
    monkeypatch.setitem(TYPES, "grade", names["Grade"])
    points = np.random.default_rng(0).uniform(0, 6, 300)
    table = pd.DataFrame({"points": points, "mark": np.array(list("ABCDEF"))[points.astype(int)]})
    table.loc[7] = 0.4, "F"
    detector = NCMOD(task="cells", column_types={"mark": "grade"}, random_state=0).fit(table)
    assert detector.decision_scores_.argmax() == 7
    assert check_table(table, column_types={"mark": "grade"}).findings().index[0] == 7


def test_the_benchmark_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (command,) = snippets(ROOT / "docs" / "benchmark.rst", "sh")
    assert main(shlex.split(command)[3:]) == 0
    assert (tmp_path / "benchmark.csv").exists()


@pytest.mark.parametrize(
    "item",
    [
        NCMOD,
        RCPMOD,
        Monitor,
        MultiViewEnsemble,
        datasets.plant_outliers,
        datasets.plant_wrong_joins,
    ],
)
def test_docstring_examples(item):
    test = doctest.DocTestParser().get_doctest(item.__doc__, dict(vars(datasets)), "", None, 0)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted > 0
    assert result.failed == 0
