"""Readings in time: what is found, what is no fault, and a stream that equals one batch."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.knn import KNN
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import pyod_ncmod
from pyod_ncmod import NCMOD, Monitor
from pyod_ncmod.plotting import plot_alarms

N_HEALTHY = 1200
FAULT = slice(200, 300)
VIEWS = {"motor": ["speed", "current"], "pipe": ["flow", "pressure"]}


def process(n_rows, width, memory, seed=0):
    """A stationary autoregressive process of variance 1."""
    noise = np.random.default_rng(seed).normal(size=(n_rows + 500, width))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[500:]


def pump(lag=0):
    """Return a healthy log and a later one. The pipe follows the motor, ``lag`` rows later."""
    n_rows = N_HEALTHY + 500
    load = process(n_rows + lag, 1, 0.8)
    values = np.hstack([load[lag:], load[lag:], load[:n_rows], load[:n_rows]])
    values += 0.2 * process(n_rows, 4, 0, seed=1)
    times = pd.date_range("2024-03-01", periods=n_rows, freq="min")
    log = pd.DataFrame(values, times, [*VIEWS["motor"], *VIEWS["pipe"]])
    return log[:N_HEALTHY], log[N_HEALTHY:].copy()


def quick(**params):
    return Monitor(NCMOD(epoch_num=1, random_state=0, **params))


def worst(alarms):
    return alarms.loc[alarms["severity"].idxmax()]


@pytest.fixture(scope="module")
def monitor():
    return quick(views=VIEWS).fit(pump()[0])


@pytest.fixture
def later():
    return pump()[1]


@pytest.fixture
def faulty(later):
    later.iloc[FAULT, 2] += 2
    return later


def test_one_fault_is_one_alarm_that_names_its_sensor(monitor, faulty):
    alarms = monitor.alarms(faulty)
    (alarm,) = alarms[alarms["severity"] > 2].itertuples()
    start, end, peak = faulty.index.get_indexer([alarm.start, alarm.end, alarm.peak])
    assert 200 <= start <= 202 and 299 <= end <= 312 and start <= peak <= end
    assert (alarm.views, alarm.columns, alarm.is_open) == (["pipe"], ["flow"], False)
    assert alarms["rows"].sum() == monitor.predict(faulty).sum()
    assert (monitor.blame(faulty)[FAULT].idxmax(axis=1) == "flow").mean() > 0.95


def test_a_slow_drift_is_found_while_it_is_within_the_noise(monitor, later):
    later.iloc[100:, 3] += np.linspace(0, 0.6, 400)
    assert monitor.predict(later)[-100:].mean() > 0.8
    assert worst(monitor.alarms(later))["columns"][0] == "pressure"


def test_a_sensor_that_is_stuck_at_a_usual_value_is_found():
    readings = process(900, 3, 0.5)
    readings[700:760, 1] = 0.1
    alarm = worst(Monitor().fit(readings[:600]).alarms(readings[600:]))
    assert 100 < alarm["start"] < 115 and alarm["columns"] == [1]


@pytest.mark.parametrize("lag", [0, 12])
def test_views_that_part_ways_are_found_and_a_lag_is_no_fault(lag):
    healthy, later = pump(lag)
    monitor = quick(views=VIEWS).fit(healthy)
    assert monitor.predict(later).mean() < 0.03
    later.iloc[FAULT, 2:] = healthy.iloc[FAULT, 2:].to_numpy()
    is_faulty = np.isin(np.arange(500), np.arange(500)[FAULT])
    assert roc_auc_score(is_faulty, monitor.decision_function(later)) > 0.97


def test_an_autocorrelated_process_raises_few_alarms():
    readings = [process(6000, 4, 0.97, seed) for seed in range(3)]
    monitor = Monitor(NCMOD(score_parts=["local_distance"], random_state=0))
    shares = [monitor.fit(each[:2000]).predict(each[2000:]).mean() for each in readings]
    assert np.mean(shares) < 0.025


def test_a_level_that_wandered_may_go_on_but_not_jump():
    readings = process(1200, 3, 0.3)
    readings[:, 0] += np.arange(1200) / 30
    readings[1100:, 0] += 25
    flagged = Monitor().fit(readings[:600]).predict(readings[600:])
    assert flagged[:500].mean() < 0.05 and flagged[502:520].all()


def test_unequal_leashes_do_not_part_twin_sensors(monitor):
    filters = replace(monitor._model.filters, leashes=np.array([0.5, 1, 1, 1]))
    filtered, _ = filters.apply(np.full((20, 4), 2.0), filters.start())
    assert_allclose(filtered.levelled[-1], 1.5, atol=0.15)


def test_one_wild_reading_is_an_alarm(monitor, later):
    later.iloc[250, 0] -= 5
    assert monitor.predict(later)[250] == 1


def test_no_row_is_judged_by_a_later_one(monitor, faulty):
    assert_allclose(
        monitor.decision_function(faulty[:250]), monitor.decision_function(faulty)[:250]
    )


def test_a_stream_equals_one_batch_across_a_save_and_does_not_grow(monitor, faulty, tmp_path):
    faulty = faulty.drop(faulty.index[50:80])
    faulty.iloc[100:104, 1] = np.nan
    live, scores, events, sizes = copy.deepcopy(monitor), [], [], []
    for start, stop in [(0, 1), (1, 2), (2, 50), (50, 200), (200, 201), (201, 470)]:
        scores.append(live.update(faulty[start:stop]))
        events += live.alarms().to_dict("records")
        pyod_ncmod.save(live, tmp_path / "monitor.model")
        live = pyod_ncmod.load(tmp_path / "monitor.model")
        sizes.append(len(pickle.dumps(live)))
    assert_allclose(np.concatenate(scores), monitor.decision_function(faulty), atol=1e-9)
    assert np.ptp(sizes) < 5000
    streamed = pd.DataFrame(events).drop_duplicates("start", keep="last", ignore_index=True)
    pd.testing.assert_frame_equal(streamed, monitor.alarms(faulty), check_dtype=False)


def test_a_stream_cannot_go_back_in_time(monitor, later):
    live = copy.deepcopy(monitor)
    first = live.update(later[10:20])
    with pytest.raises(ValueError, match=r"older than the last one, at 2024-03-01 20:19"):
        live.update(later[5:6])
    assert_array_equal(live.reset().update(later[10:20]), first)


def test_unsorted_rows_keep_their_scores(monitor, faulty):
    scores = monitor.decision_function(faulty)
    for order in np.random.default_rng(0).permutation(500), np.arange(500)[::-1]:
        assert_allclose(monitor.decision_function(faulty.iloc[order]), scores[order])


def test_nothing_is_carried_over_a_gap(monitor, faulty):
    after = faulty[400:]
    scores = monitor.decision_function(pd.concat([faulty[:250], after]))
    assert_allclose(scores[250:], monitor.decision_function(after))


def test_repeated_stamps_and_sensors_that_drop_out_raise_no_alarm(monitor, later):
    later.index = later.index.floor("2min")
    later.iloc[100:200, 0] = np.nan
    later.iloc[300:400, 2:] = np.nan
    assert np.isfinite(monitor.decision_function(later)).all()
    assert (monitor.alarms(later)["severity"] < 2).all()


def test_a_reading_that_is_no_number_is_blamed(monitor, later):
    later = later.astype({"current": object})
    later.iloc[FAULT, 1] = "ERR"
    assert (monitor.blame(later)[FAULT]["current"] == 1).all()


@pytest.mark.parametrize("stamps", ["dates", "days and times", "numbers"])
def test_a_column_of_stamps_serves_as_an_index_does(monitor, faulty, stamps):
    def with_stamps(log):
        times = log.index
        columns = {
            "dates": {"at": times.strftime("%d.%m.%Y %H:%M")},
            "days and times": {"at": times.strftime("%Y-%m-%d"), "clock": times.strftime("%H:%M")},
            "numbers": {"at": (times - pd.Timestamp("2024")).total_seconds()},
        }
        log = log.reset_index(drop=True)
        return {"stamps": pd.DataFrame(columns[stamps]), **{k: log[v] for k, v in VIEWS.items()}}

    healthy = pump()[0].shift(freq="13D 12h")  # past a midnight, on days that are no months
    other = quick().set_params(time="at" if stamps == "numbers" else None).fit(with_stamps(healthy))
    backwards = with_stamps(faulty.shift(freq="13D 12h")[::-1])
    assert other.time_column_ == "at"
    assert_allclose(other.decision_function(backwards)[::-1], monitor.decision_function(faulty))


def test_a_row_without_a_stamp_and_a_short_log_are_named(monitor, later):
    later.index = later.index.where(np.arange(500) != 7)
    with pytest.raises(ValueError, match="Row 7 has no readable time stamp"):
        monitor.decision_function(later)
    with pytest.raises(ValueError, match="needs 160 rows"):
        Monitor(window=20).fit(pump()[0][:100])


def test_a_wrong_category_is_blamed():
    healthy, later = (log.assign(mode=np.where(log["speed"] > 0, "up", "down")) for log in pump())
    later.iloc[FAULT, 4] = np.where(later["speed"][FAULT] > 0, "down", "up")
    assert worst(Monitor().fit(healthy).alarms(later))["columns"][0] == "mode"


def test_any_pyod_detector_serves_and_a_clone_fits_alike(faulty):
    healthy = pump()[0]
    monitor = Monitor(KNN()).fit(healthy)
    assert worst(monitor.alarms(faulty))["columns"] == ["flow"]
    assert monitor.labels_.sum() == 12
    assert_array_equal(clone(monitor).fit(healthy).decision_scores_, monitor.decision_scores_)
    assert monitor.predict_proba(faulty)[FAULT, 1].mean() > 0.9


def test_a_false_alarm_does_not_come_back_and_another_fault_still_does(monitor, faulty, tmp_path):
    alarms = monitor.alarms(faulty).query("severity > 2").assign(verdict=0)
    pyod_ncmod.save(copy.deepcopy(monitor).learn(faulty, alarms), tmp_path / "monitor.model")
    learnt = pyod_ncmod.load(tmp_path / "monitor.model")
    next_day = pump()[1]
    next_day.iloc[20:120, 2] += 2
    next_day.iloc[350:450, 0] -= 2
    flagged = learnt.predict(next_day)
    assert flagged[20:120].mean() < 0.1 and flagged[355:450].mean() > 0.95


def test_the_plot_has_the_score_and_the_blamed_sensor(monitor, faulty):
    score, sensor, *_ = plot_alarms(monitor, faulty)
    assert_allclose(score.lines[1].get_ydata(), monitor.decision_function(faulty))
    assert len(score.patches) == len(monitor.alarms(faulty))
    assert sensor.get_ylabel() == "flow"
    assert_allclose(sensor.lines[0].get_ydata(), faulty["flow"])
