import pickle
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.charts.made_up import floats, run_of, series
from viewer.model.buffer import Buffer
from viewer.model.update import RunReplica, RunUpdate

# What happens to a series between two reports: how many points are cut off its end, and what is added.
EDITS = st.tuples(st.sampled_from([0, 0, 0, 1, 99]), st.lists(st.floats(), max_size=5), st.booleans())


def contents(run):
    return {
        (table, name): [None if a is None else a.tobytes() for a in (each.steps, each.values, each.times)]
        for table in ("series", "axes", "system")
        for name, each in getattr(run, table).items()
    }


@given(st.lists(st.dictionaries(st.sampled_from("ab"), EDITS), max_size=8))
def test_the_window_s_copy_equals_the_reader_s_and_old_snapshots_never_change(history):
    replica, sent, values, pairs = RunReplica(), None, {}, []
    for edits in history:
        curves = {}
        for name, (cut, added, timed) in edits.items():
            earlier = values.get(name, [])
            values[name] = earlier[: max(len(earlier) - cut, 0)] + added
            curves[name] = series(values[name], times=floats(range(len(values[name]))) if timed else None)
        run = run_of("run", curves, axes=dict(list(curves.items())[:1]), system=curves)
        pairs.append((run, replica.apply(pickle.loads(pickle.dumps(RunUpdate.between(sent, run))))))
        sent = run
    assert [contents(copy) for _, copy in pairs] == [contents(run) for run, _ in pairs]


def test_only_new_points_cross_even_after_a_nan():
    values = np.full(100_001, np.nan)
    update = RunUpdate.between(run_of("a", {"loss": values[:-1]}), run_of("a", {"loss": values}))
    assert update.run.series["loss"].steps.tolist() == [100_000]
    assert len(pickle.dumps(update)) < 2000


def test_buffers_that_share_their_first_array_grow_apart():
    shared = floats([1, 2, 3, 4])
    one, other = Buffer(shared[:2]), Buffer(shared[:2])
    one.extend(floats([7]))
    other.extend(floats([8]))
    assert (one.view().tolist(), other.view().tolist(), shared.tolist()) == (
        [1, 2, 7],
        [1, 2, 8],
        [1, 2, 3, 4],
    )


def test_what_has_not_changed_is_not_sent_again_and_stays_the_same_object():
    def made(count):
        resumed = replace(series(range(count)), superseded=(series(range(50_000)),), seams=(1.0,))
        return run_of("a", {"loss": resumed, "eval": series(range(3))})

    replica = RunReplica()
    first = replica.apply(pickle.loads(pickle.dumps(RunUpdate.between(None, made(5000)))))
    sent = pickle.dumps(RunUpdate.between(made(5000), made(5001)))
    second = replica.apply(pickle.loads(sent))
    assert (len(sent) < 2000, contents(second)) == (True, contents(made(5001)))
    assert second.series["eval"] is first.series["eval"]
    assert [len(points) for points in second.series["loss"].superseded] == [50_000]
