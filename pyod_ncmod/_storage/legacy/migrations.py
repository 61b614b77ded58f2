"""Bring the plain state of an older format up to the next one.

The numbers here are those that were installed when that format was written. They never change.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from . import checks

_State: TypeAlias = dict[str, Any]


def _record(name: str, /, **values: Any) -> _State:
    return {"__record__": name, **values}


def _from_1(family: str, params: _State, fitted: _State) -> tuple[_State, _State]:
    """Return format 2, with the settings of the score that format 1 left to the installed code."""
    if family != "baseline":
        params = params | {"column_types": None}
    if not fitted:
        return params, fitted
    # Without types, a layout admits only complete numbers, as format 1 did.
    layout = fitted["_layout"] | {"types": None, "feature_names": _feature_names(fitted["_layout"])}
    fitted = _with_fields(fitted | {"_layout": layout}, {"views": {"words": {}}})
    if family != "baseline":
        fitted["_decision"] = _decision_of_1()
    if family == "neural":
        fitted["_model"] = _model_from_1(fitted["_model"])
        fitted["_diagnosis"] = _diagnosis_of_1()
    if family == "ensemble":
        rule = _record("probe rule", min_probes=20, fence=6.0, upper_level=0.9, min_width=1e-3)
        model = dict(fitted["_model"])
        index = _record("digests", digests=model.pop("digests"), rows=model.pop("digest_rows"))
        fitted["_model"] = model | {"training_rows": index, "probe_rule": rule, "encoder": None}
    return params, fitted


def _with_fields(state: Any, added: dict[str, _State]) -> Any:
    """Give each record, wherever it lies, the fields that ``added`` has under its name."""
    if type(state) is list:
        return [_with_fields(item, added) for item in state]
    if type(state) is not dict:
        return state
    state = {key: _with_fields(value, added) for key, value in state.items()}
    return state | added.get(state.get("__record__"), {})


def _feature_names(layout: _State) -> list[str] | None:
    """Return the names of all columns, if the views cover them. Format 1 kept no others."""
    names = {
        position: name
        for columns, labels in zip(layout["columns"], layout["labels"], strict=True)
        for position, name in zip(columns, labels or [], strict=False)
    }
    return [names[key] for key in sorted(names)] if len(names) == layout["n_features"] else None


def _model_from_1(old: _State) -> _State:
    parts = dict(old["parts"])
    k = old["n_neighbors"]
    codes = _record(
        "codes",
        folds=old["folds"],
        n_neighbors=k,
        temperature=old["temperature"],
        relation_transfer=old["relation_transfer"],
        n_negatives=1024,
    )
    subsamples = _record(
        "subsamples",
        n_neighbors=k,
        n_joint_neighbors=2 * k,
        n_walk_neighbors=6 * k,
        max_rows=2048,
        gamma=0.5,
        ridge=0.5,
        untrusted_weight=0.01,
        walk_steps=10,
        min_mass=0.03,
        min_distance=1e-3,
        n_measured=None,
    )
    calibration = _record(
        "calibration",
        fusion=old["fusion"],
        scale=_record("robust scale", tail_level=0.9, tail_deviations=6.0, floor=1e-3),
        onset=1.0,
        levels=(0.25, 0.5, 0.7, 0.8, 0.9, 0.95),
        slope_level=2,
        knot_gap=1e-3,
        tail_softness=4.0,
        min_rows=64,
        min_linked_rows=np.inf,
        min_pattern_rows=128,
        pattern_budget=4096,
        blame_onset=2.0,
        odds_cap=np.inf,
        max_patterns=np.inf,
        pooled_rows=512,
        max_stand_ins=0,
    )
    return _record(
        "model",
        **{key: old[key] for key in ("scalers", "reference", "reference_rows", "weights")},
        extremity=parts.pop("extremity"),
        trusted=old["trusted"],
        typical=old["typical"],
        matching=_record("matching", size=4, tolerance=2e-5, near=2e-5, seed=0),
        families={"codes": codes, "subsamples": subsamples, "extremity": None},
        parts=parts,
        calibration=calibration,
        tables=None,
    )


def _diagnosis_of_1() -> _State:
    kind_weights = [
        [-1.04, 1.26, 1.61, -1.05, -1.45, -0.04, 0.41, 1.32],
        [0.72, -1.34, -0.87, 1.15, 0.55, -0.54, -0.24, -0.51],
        [0.31, 0.08, -0.75, -0.10, 0.90, 0.58, -0.17, -0.81],
    ]
    return _record(
        "diagnosis",
        kind_weights=np.array(kind_weights),
        untrusted_gain=4.0,
        n_neighbors=8,
        n_calibration_rows=256,
        rank_weight=0.8,
        oddness_weight=0.5,
        min_share=0.0,
        min_oddness=2.0,
    )


def _decision_of_1() -> _State:
    """Return the rule of decisions for format 1, which had none."""
    return _record(
        "decision rule",
        light_power=0.5,
        upper_level=0.8,
        knee=3.0,
        light_tail=1.05,
        heavy_tail=2.5,
        decoy_level=0.3,
        min_visible=0.4,
        max_share=0.15,
        first_share=0.35,
        gross_fdr=1e-4,
        max_fdr=0.4,
        min_recall=0.8,
        sure_fdr=0.1,
        min_trimmed=0.02,
        caution=1.5,
        n_decoys=384,
    )


_ADDED_IN_3: dict[str, _State] = {
    "decision rule": {"softness": 1.0, "heavy_power": 0.5},
    "column": {"blanks": ()},
    "cells": {"is_exact": False, "min_likelihood": 1e-100, "regressions": None, "votes": None},
    "text matching": {"is_exact": False},
    "model": {"posterior": None, "calibrations": {}},
    "design": {"imputer": None},
    "level model": {"pseudo_count": 0.5, "prior_weight": 0.1, "bounds": (-1.0, 2.0)},
    "error model": {"normal_scale": 1.2},
    "number encoder": {"line_length": 8.0, "largest": 1e15},
    "scaler": {"largest": 1e15},
    "robust scale": {"normal_mad": 0.6745},
    "category cell": {"exceptions": None},
    "codes": {"remote_share": 0.05},
    "neighbors": {"n_rows": None},
    "encoder": {"clocks": [], "embeddings": []},
    "layout": {"embeddings": {}},
    "judges": {"of_cells": None},
    **checks.ADDED_IN_3,
}


def _from_2(family: str, params: _State, fitted: _State) -> tuple[_State, _State]:
    """Return format 3, in which a detector has a task."""
    if family == "neural" and fitted:
        data = "table" if fitted["_layout"]["automatic"] else "views"
        task = {"name": "rows", "is_stated": False, "label_view": None, "label_column": None}
        fitted = fitted | {"_task": _record("task", data=data, **task)}
    return _with_fields(params, _ADDED_IN_3), _with_fields(fitted, _ADDED_IN_3)


# By the name of a record: its new keys, with the values under which it behaves as in format 3, or
# the name of the subclass that does.
_ADDED_IN_4: dict[str, _State] = {
    "date column": {"reads_day_numbers": False},
    "embedding": {"is_image": False, "max_tokens": None},
    "encoder": {"horizon": None, "rounding": None},
    "ensemble": {"__record__": "former ensemble"},
    "file format": {"is_literal": True},
    "layout": {"__record__": "former layout"},
    "scaler": {"__record__": "former scaler", "power": 0.0, "normal_scores": None},
    "cells": {"__record__": "former cells"},
    "subsamples": {"__record__": "former subsamples"},
    "text matching": {"__record__": "former text matching"},
}


def _from_3(family: str, params: _State, fitted: _State) -> tuple[_State, _State]:
    """Return format 4, in which a detector has a plan."""
    if family == "checker":
        fitted = fitted | {"checker": checks.from_3(fitted["checker"])}
    if family == "ensemble" and fitted:
        fitted = dict(fitted)
        fitted["_model"] = fitted["_model"] | {"selection": fitted.pop("_decision")}
    if family == "neural" and fitted:
        fitted = dict(fitted)
        task = fitted.pop("_task")
        rule = fitted.pop("_decision")
        plan = _plan_of_3(task, fitted["_layout"], fitted["_model"])
        added = {"plan": plan, "is_stated": task["is_stated"], "decision_rule": rule}
        added["tables"] = fitted["_model"]["tables"] or _no_encoding(fitted["_model"]["reference"])
        fitted["_model"] = fitted["_model"] | added
    return _with_fields(params, _ADDED_IN_4), _with_fields(fitted, _ADDED_IN_4)


def _no_encoding(reference: _State) -> _State:
    """Return an encoding that leaves every view as it is, since format 1 took only numbers."""
    n_rows, n_views = reference["present"].shape
    encoder = _record(
        "encoder",
        types=[[]] * n_views,
        fields=[],
        medians=[np.zeros(1)] * n_views,
        keeps_units=True,
        clocks=[],
        embeddings=[],
        imputer=None,
    )
    cells = reference | {"blocks": [np.zeros((n_rows, 0))] * n_views}
    return _record("tables", encoder=encoder, cells=cells, design=None)


def _plan_of_3(task: _State, layout: _State, model: _State) -> _State:
    """Describe what an older fit did. It had no plan of its own."""
    fields = model["tables"]["encoder"]["fields"] if model["tables"] else []
    views = []
    n_cells = []
    for view in range(len(layout["columns"])):
        n_cells.append(sum(field["view"] == view for field in fields))
        kind = "embedding" if view in layout["embeddings"] else "table" if n_cells[-1] else "vector"
        views.append((str(layout["keys"][view]) if layout["keys"] else f"view {view}", kind))
    return _record(
        "plan",
        task=task["name"],
        label=None if task["label_view"] is None else (task["label_view"], task["label_column"]),
        views=views,
        n_cells=n_cells,
        n_constants=0,
        unused={},
        alike=[],
        shared=[],
        weights=model["weights"],
        reasons=dict.fromkeys(model["weights"], "an earlier release chose it"),
    )


MIGRATIONS = {1: _from_1, 2: _from_2, 3: _from_3}
