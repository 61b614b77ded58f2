from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

# Sphinx's plot directive sets no __file__, but runs a figure in its own folder.
DOCS = Path(globals().get("__file__", "verdicts.py")).resolve().parents[1]
STYLES = {"learn": "C0o-", "extra trees": "C1s-", "no learning": "k--"}

curves = pd.read_csv(DOCS / "tables" / "verdicts.csv", index_col="verdicts")
figure, ax = plt.subplots(figsize=(5, 3.2), layout="constrained")
for way, style in STYLES.items():
    ax.plot(curves[way], style, ms=4, label=way)
ax.set(xlabel="Verdicts", ylabel="Average precision on other rows", xticks=curves.index)
ax.legend(frameon=False)
