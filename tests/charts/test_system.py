from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.charts.made_up import START, series, shown, watched_run
from viewer.charts.builder import ChartBuilder
from viewer.charts.core_history import ShadeStore, in_rows, shades_of
from viewer.charts.figure import as_csv, figure_of
from viewer.charts.gauges import gauges_of
from viewer.charts.replay import replay
from viewer.charts.spec import ChartOptions
from viewer.charts.system import SystemCharts
from viewer.charts.x_axis import STEP, TIME
from viewer.model.machine import Machine


def charts_of(run, axis=STEP, stores=None):
    return SystemCharts(shown(run)[0], axis, False, {} if stores is None else stores)


def spec_of(charts, key, **limits):
    return charts.spec(key, ChartBuilder(), ChartOptions(), 0.6, **limits)


def test_readings_land_on_the_step_that_was_being_taken():
    charts = charts_of(watched_run())
    first, second = spec_of(charts, "gpu.N.percent").lines
    assert (first.label, second.label) == ("GPU 0", "GPU 1")
    assert second.trace.x[second.trace.y == 0][0] == 500
    assert not second.smoothing
    assert charts.remark.startswith("10 samples from before the first step")
    assert set(spec_of(charts, "step_time").lines[0].trace.y) == {0.1}


def test_on_elapsed_time_every_reading_shows_and_the_loss_starts_late():
    charts = charts_of(watched_run(), TIME)
    assert spec_of(charts, "gpu.N.percent").lines[0].trace.x.tolist() == list(range(101))
    assert spec_of(charts, "loss").x_extent == (10, 100)
    assert charts.remark == ""


def test_a_loss_with_no_times_is_left_out_and_the_axis_is_time():
    run = watched_run()
    charts = charts_of(replace(run, series={"loss": replace(run.series["loss"], times=None)}))
    assert charts.clock.axis == TIME
    assert "loss" not in charts.metrics
    assert "elapsed time" in charts.remark


def test_units_are_named_and_a_percentage_keeps_its_whole_range():
    charts = charts_of(watched_run())
    memory, busy = spec_of(charts, "gpu.N.memory_bytes"), spec_of(charts, "gpu.N.percent")
    assert (memory.title, memory.format(memory.lines[0].trace.y[0])) == ("GPU memory (GiB)", "3 GiB")
    assert busy.fitted_y((0, 100))[1] > 100


@pytest.mark.parametrize(
    ("name", "title", "label"),
    [
        ("gpu.3.watts", "GPU power (W)", "GPU 3"),
        ("node2/gpu.0.celsius", "GPU temperature (°C)", "node2 GPU 0"),
        ("disk./mnt/a.b.used_bytes", "Disk used (MiB)", "/mnt/a.b"),
        ("network.sent_bytes_per_second", "Network sent (MiB/s)", ""),
        ("node2/cpu.5.percent", "Load per thread on node2 (%)", "5"),
        ("odd", "Odd", ""),
    ],
)
def test_any_reading_gets_a_title(name, title, label):
    (gauge,) = gauges_of({name: series([5e6])}).values()
    assert (gauge.title, *gauge.devices) == (title, label)


def test_the_busy_thread_shows_from_its_step_on_and_reads_exactly():
    history = spec_of(charts_of(watched_run()), "cpu.N.percent").history
    hot = history.picture((0, 900), 90) > 200
    assert np.flatnonzero(hot.any(axis=1)).tolist() == [2]
    assert np.flatnonzero(hot[2]).tolist() == list(range(50, 90))
    assert (history.reading_at(495, 2), history.reading_at(490, 2)) == ((500, 100), (490, 10))
    assert history.reading_at(901, 2) is None


def test_a_gap_and_an_offline_thread_stay_blank():
    run = watched_run(threads=2)
    kept = np.r_[0:40, 70:101]
    system = {name: series(each.values[kept], each.steps[kept]) for name, each in run.system.items()}
    system["cpu.1.percent"] = series([10] * 20, START + np.arange(20))
    history = spec_of(charts_of(replace(run, system=system), TIME), "cpu.N.percent").history
    read = history.picture((0.5, 100.5), 100) > 0
    assert np.flatnonzero(~read[0]).tolist() == list(range(39, 69))
    assert np.flatnonzero(read[1]).tolist() == list(range(19))
    assert history.reading_at(55, 0) is history.reading_at(30, 1) is None


def test_a_long_history_is_taken_in_over_several_turns():
    run, stores = watched_run(seconds=1000), {}
    specs = [spec_of(charts_of(run, TIME, stores), "cpu.N.percent", most_new_points=3000) for _ in range(3)]
    assert [spec.is_whole for spec in specs] == [False, False, True]
    whole = spec_of(charts_of(run, TIME), "cpu.N.percent")
    assert np.array_equal(specs[-1].history.picture((0, 1000), 70), whole.history.picture((0, 1000), 70))


@given(st.integers(1, 3000), st.integers(0, 2**32))
def test_any_stretch_has_about_the_mean_of_its_samples(count, seed):
    random, times = np.random.default_rng(seed), np.arange(float(count))
    ramps = [series(np.linspace(*random.uniform(0, 100, 2), count), times) for _ in range(3)]
    store = ShadeStore(3, (0, 100))
    for end in sorted({*random.integers(1, count + 1, 4), count}):
        store.grow_to(times[:end], ramps)
    edges = np.unique([0, *random.integers(count, size=20), count])
    for shades, start, end in zip(store.between(edges[:-1], edges[1:]), edges, edges[1:], strict=False):
        for shade, ramp in zip(shades, ramps, strict=True):
            near = shades_of(ramp.values[max(2 * start - end, 0) : end], (0, 100)).astype(int)
            assert near.min() - 2 <= shade <= near.max() + 2


def test_one_busy_thread_among_512_survives_a_low_chart():
    shades = np.ones((512, 1), np.uint8)
    shades[300] = 255
    assert np.flatnonzero(in_rows(shades, 128) > 60).tolist() == [75]


def test_the_threads_are_in_the_csv():
    rows = as_csv(figure_of([spec_of(charts_of(watched_run(), TIME), "cpu.N.percent")])).decode().splitlines()
    assert len(rows) == 1 + 8 * 101
    assert "Thread 2,Load per thread,60,100.0" in rows


def test_the_cursor_replays_the_machine_and_otherwise_it_is_the_last_reading():
    run = watched_run()
    machine, moment = replay(run, (STEP, 400))
    assert (machine.core_percent[2], machine.gpus[1].percent) == (10, 80)
    assert moment == "At the cursor, 50s into the run"
    for cursor in (None, (STEP, 5000), (TIME, 500)):
        machine, moment = replay(run, cursor)
        assert (machine.gpus[1].percent, moment) == (0, "Last reading, 1m 40s into the run")


def test_a_frequency_snapshot_stays_when_no_thread_was_read_over_time():
    run = replace(watched_run(threads=0), machine=Machine(core_mhz=(1500, 3000)))
    assert replay(run, (STEP, 400))[0].core_mhz == (1500, 3000)
