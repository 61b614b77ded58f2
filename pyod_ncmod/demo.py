"""``python -m pyod_ncmod.demo``: a small benchmark, and then a check of two joined tables."""

from __future__ import annotations

from pyod.models.iforest import IForest
from pyod.models.lof import LOF

from . import NCMOD
from .audit import check_join
from .benchmark import make_cases, run, summarize
from .datasets import make_shop

PAGE = "ncmod-demo.html"


def main() -> None:
    """Compare NCMOD with LOF and IForest, on scikit-learn's digits."""
    print(
        "Handwritten digits, with the top and bottom halves as two views. 15% of the rows are\n"
        "made outliers: an unseen digit (attribute), halves of two digits (class), or both.\n"
    )
    cases = make_cases("natural", ["digits"], seeds=[0])
    print(summarize(run([NCMOD(), LOF(), IForest()], cases, verbose=0)))


def check_shop() -> None:
    """Plant four faults in a shop's two tables, check their join, and write the page."""
    print(
        "\nA made-up shop's orders, joined to its products. Four faults are planted: a slipped\n"
        "decimal point, a typo, an order with another product's key, and a sofa with a mug's\n"
        "record.\n"
    )
    orders, products = make_shop(random_state=0)
    sofas = products.index[products["kind"] == "sofa"]
    mugs = products.index[products["kind"] == "mug"]
    orders.loc[500, "paid"] *= 100
    orders.loc[orders["carrier"].eq("freight").idxmax(), "sku"] = products.loc[mugs[0], "sku"]
    products.loc[sofas[1], "title":] = products.loc[mugs[1], "title":]
    orders.loc[orders["carrier"].eq("courier").idxmax(), "carrier"] = "corier"
    audit = check_join(orders, products, on="sku")
    audit.write(PAGE)
    print(f"{audit}\nWrote {PAGE}")
    for row, change in audit.changes().iterrows():
        mended = audit.corrected().loc[row, change["column"]]
        print(f'audit.corrected() mends row {row}: "{change["before"]}" is now "{mended}".')


if __name__ == "__main__":
    main()
    check_shop()
