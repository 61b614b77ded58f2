import matplotlib.pyplot as plt

STAGES = [
    ("Input", "tables, arrays or files", "orders.csv and products.csv"),
    ("Views", "typed columns, grouped by source", "order: paid, carrier | product: kind, price"),
    ("Evidence", "the row against the reference rows", "odd row, views that disagree, wrong cell"),
    ("Score", "the evidence on one scale, joined", "decision_scores_"),
    ("Decision", "how many rows to review", "select(fdr=0.1)"),
    ("Finding", "the row, the cell, the right value", "paid is 4,120; rows like it have 41"),
]

figure, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
box = {"boxstyle": "round,pad=0.5", "fc": "#DDEBF5", "ec": "#0072B2"}
for index, (name, meaning, example) in enumerate(STAGES):
    ax.text(0.13, index, name, ha="center", va="center", weight="bold", size=11, bbox=box)
    ax.text(0.3, index - 0.12, meaning.capitalize(), va="center")
    ax.text(0.3, index + 0.18, example, va="center", family="monospace", size=9, color="#555555")
    if index:
        ax.annotate("", (0.13, index - 0.27), (0.13, index - 0.73), arrowprops={"arrowstyle": "->"})
ax.set(xlim=(0, 1), ylim=(len(STAGES) - 0.5, -0.5))
ax.set_axis_off()
