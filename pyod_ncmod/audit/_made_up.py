"""Tables that are made up from what a check knows, on which a check from a file is tried."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pyod_ncmod._views.reading.made_up import N_ROWS

from ._gate.profiles import Profile


def made_up_table(profiles: Mapping[str, Profile], keys: Iterable[str]) -> pd.DataFrame:
    """Return rows whose cells are usual for their columns, but do not belong together."""
    rng = np.random.default_rng(0)
    columns = {name: [f"key {row}" for row in range(N_ROWS)] for name in keys}
    for name, known in profiles.items():
        if known.column.is_used and not known.column.holds_words and len(known.values):
            columns[name] = known.column.restore(rng.choice(known.values, N_ROWS))
        else:
            columns[name] = rng.choice(known.texts or ["some words", "others"], N_ROWS).tolist()
    return pd.DataFrame(columns, range(N_ROWS))
