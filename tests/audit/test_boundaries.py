"""A check uses the rest of the package only through its public doors."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from orders import joined, make_orders

from pyod_ncmod import NCMOD, audit
from pyod_ncmod._tables.inference import infer
from pyod_ncmod.audit._read.files import Written
from pyod_ncmod.audit._read.parsed import parse_first


def test_no_private_member_of_a_detector_or_an_explanation_is_used():
    private = re.compile(r"(?:detector|explanation)\)?\._\w+")
    sources = Path(audit.__file__).parent.rglob("*.py")
    assert [name for path in sources for name in private.findall(path.read_text("utf-8"))] == []


def test_each_column_is_inferred_once():
    frame = joined(make_orders(60))
    with mock.patch("pyod_ncmod._tables.inference.infer", side_effect=infer) as spy:
        audit.check_table(frame)
    assert spy.call_count == frame.shape[1]


def test_a_detector_scores_a_table_as_it_does_the_frame():
    frame = joined(make_orders(60)).astype({"ordered": str})
    frame.loc[3, ["ordered", "carrier"]] = "soon", None
    table = parse_first(Written(frame, "orders"), {}, []).table
    of_frame, of_table = (NCMOD(task="cells", random_state=0).fit(X) for X in (frame, table))
    assert_allclose(of_table.decision_scores_, of_frame.decision_scores_)
    rows = np.arange(5)
    assert_allclose(of_frame.decision_function(table.take(rows)), of_frame.decision_scores_[rows])
    pd.testing.assert_frame_equal(of_table.explain(table).cells(), of_frame.explain(frame).cells())


def test_a_fresh_check_and_its_sheet_need_no_legacy(tmp_path):
    script = """
        import sys
        import pandas as pd
        from pyod_ncmod import audit
        from pyod_ncmod.datasets import make_shop

        table, _ = make_shop(80, 10, random_state=0)
        table.loc[3, "paid"] *= 1000
        first = audit.check_table(table)
        first.write("sheet.csv")
        pd.read_csv("sheet.csv").assign(verdict="fine").to_csv("reviewed.csv", index=False)
        assert len(first.findings()) and first.findings(reviewed="reviewed.csv").empty
        first.save("model")
        audit.load("model").check(table).summary(reviewed="reviewed.csv")
        assert not [name for name in sys.modules if name.startswith("pyod_ncmod._storage.legacy")]
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], cwd=tmp_path, check=True)
