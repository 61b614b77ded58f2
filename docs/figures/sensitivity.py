import matplotlib.pyplot as plt
import pandas as pd

STYLES = [("#0072B2", "o"), ("#E69F00", "s"), ("#CC79A7", "^")]

figure, axes = plt.subplots(1, 2, figsize=(7, 3), sharey=True, layout="constrained")
for ax, name in zip(axes, ["n_neighbors", "alpha"], strict=True):
    table = pd.read_csv(f"../tables/ncmod-{name}.csv", index_col=0)
    for data, (color, marker) in zip(table, STYLES, strict=True):
        ax.plot(table[data].to_numpy(), color=color, marker=marker, label=data)
    ax.set_xticks(range(len(table)), [f"{value:g}" for value in table.index])
    ax.set(xlabel=name, ylim=(0.78, 1))
axes[0].set_ylabel("AUC")
axes[0].legend(frameon=False, ncols=3, loc="lower center")
