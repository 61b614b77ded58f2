"""Make multi-view data with known outliers. Every function is seeded and spares its input."""

from ._faults import PlantedTable, plant_wrong_cells, plant_wrong_joins, plant_wrong_labels
from ._multiview import make_multiview, remove_views, split_views
from ._outliers import Planted, plant_outliers
from ._public import load_views
from ._shop import make_shop

__all__ = [
    "Planted",
    "PlantedTable",
    "load_views",
    "make_multiview",
    "make_shop",
    "plant_outliers",
    "plant_wrong_cells",
    "plant_wrong_joins",
    "plant_wrong_labels",
    "remove_views",
    "split_views",
]
