import matplotlib.pyplot as plt
import numpy as np

OUTLIERS = {
    "attribute": ("#0072B2", "^", [(0.4, 4.2), (4.4, 4.2)]),
    "class": ("#E69F00", "D", [(1, 1), (4, 1.2)]),
    "class-attribute": ("#CC79A7", "s", [(4, 3), (0.4, 0.4)]),
}
GROUPS = {"shoes": ("o", [(1, 1), (1.2, 3.2)]), "kettles": ("x", [(4, 3), (4, 1.2)])}

rng = np.random.default_rng(0)
figure, axes = plt.subplots(1, 2, figsize=(7, 3.4), layout="constrained")
for view, (ax, title) in enumerate(zip(axes, ["View 1: photo", "View 2: text"], strict=True)):
    for name, (marker, centres) in GROUPS.items():
        ax.scatter(*rng.normal(centres[view], 0.35, (60, 2)).T, 14, "#AAAAAA", marker=marker)
        ax.annotate(name, np.add(centres[view], (0, 1.05)), ha="center", color="#555555")
    for name, (color, marker, places) in OUTLIERS.items():
        ax.scatter(*places[view], 130, color, marker=marker, ec="black", label=name)
    ax.set(title=title, xticks=[], yticks=[], xlim=(-0.3, 5.3), ylim=(-0.3, 4.8))
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
