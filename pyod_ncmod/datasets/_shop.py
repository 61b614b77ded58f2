"""Two made-up tables of mixed types that join on a key."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pyod_ncmod._base.parameters import check_count, make_rng

_KINDS = pd.DataFrame(
    {
        "kind": ["sofa", "lamp", "desk", "rug", "mug", "wardrobe"],
        "price": [900.0, 40, 300, 120, 8, 600],
        "kilos": [60.0, 2, 25, 8, 0.4, 90],
        "carrier": ["freight", "post", "van", "courier", "post", "freight"],
        "days": [12, 2, 6, 4, 1, 20],
    }
)


def make_shop(
    n_orders: int = 1000,
    n_products: int = 300,
    *,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Make a shop's orders and its products, with no fault in them.

    They hold ids, numbers, categories, text, dates and blank cells, and join on "sku".

    Parameters
    ----------
    n_orders : int, default=1000
    n_products : int, default=300
    random_state : int, RandomState or None, default=None

    Returns
    -------
    orders, products : pandas.DataFrame
    """
    check_count(n_orders, "n_orders")
    check_count(n_products, "n_products")
    rng = make_rng(random_state)
    kinds = _KINDS.iloc[rng.randint(len(_KINDS), size=n_products)].reset_index(drop=True)
    colours = rng.choice(["red", "green", "blue", "grey", "white", "black"], n_products)
    styles = rng.choice(["classic", "modern", "rustic", "nordic"], n_products)
    products = pd.DataFrame(
        {
            "sku": [f"P{1000 + number}" for number in range(n_products)],
            "title": [" ".join(words) for words in zip(styles, colours, kinds.kind, strict=True)],
            "kind": kinds.kind,
            "price": (kinds.price * rng.lognormal(0, 0.15, n_products)).round(2),
            "kilos": (kinds.kilos * rng.lognormal(0, 0.15, n_products)).round(2),
        }
    )
    chosen = rng.randint(n_products, size=n_orders)
    quantity = rng.randint(1, 4, size=n_orders)
    paid = products.price.to_numpy()[chosen] * quantity * rng.uniform(0.9, 1, n_orders)
    days = kinds.days.to_numpy()[chosen] + rng.randint(3, size=n_orders)
    orders = pd.DataFrame(
        {
            "order_id": 50_000 + np.arange(n_orders),
            "sku": products.sku.to_numpy()[chosen],
            "placed": pd.Timestamp("2025-01-01")
            + pd.to_timedelta(rng.randint(365, size=n_orders), "D"),
            "quantity": quantity,
            "paid": paid.round(2),
            "carrier": kinds.carrier.to_numpy()[chosen],
            "days": np.where(rng.rand(n_orders) < 0.08, np.nan, days),
        }
    )
    return orders, products
