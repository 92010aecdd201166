"""How often the findings are right, on seeded runs, and how long they take."""

import time
from collections import Counter

import numpy as np

from tests.analysis.simulated import FAULTS, SHAPES, healthy, is_found, planted, run_of, series
from tests.benchmarks.result import Result, check
from viewer.analysis.findings import findings_of

# The rules were tuned on seeds below 10,000, and the tests use some from 50,000 on.
FIRST_SEED = 200_000
HEALTHY_RUNS = 300 * len(SHAPES)
RUNS_PER_FAULT = 300


def run(_workloads):
    yield from _false_alarms()
    yield from _found()
    yield from _speed()


def _false_alarms():
    by_shape, by_kind = Counter(), Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + HEALTHY_RUNS):
        shape, made = healthy(seed)
        kinds = {finding.kind for finding in findings_of(made) if finding.severity != "info"}
        by_shape[shape] += bool(kinds)
        by_kind.update(kinds)
    share = by_shape.total() / HEALTHY_RUNS
    yield Result(
        f"Healthy runs with a warning or error, of {HEALTHY_RUNS:,}",
        f"{share:.1%}",
        "at most 2%",
        share <= 0.02,
    )
    each = HEALTHY_RUNS // len(SHAPES)
    yield Result(
        "by shape", ", ".join(f"{shape} {count / each:.1%}" for shape, count in by_shape.most_common())
    )
    yield Result("by kind, in runs", ", ".join(f"{kind} {count}" for kind, count in by_kind.most_common()))


def _found():
    shares = []
    for fault in FAULTS:
        runs = (planted(fault, seed) for seed in range(FIRST_SEED, FIRST_SEED + RUNS_PER_FAULT))
        shares.append(np.mean([is_found(fault, findings_of(made), between) for _, made, between in runs]))
        yield Result(f"Found: {fault}", f"{shares[-1]:.1%}", "at least 95%", shares[-1] >= 0.95)
    share = np.mean(shares)
    yield Result(
        f"Found, of all {len(FAULTS) * RUNS_PER_FAULT:,}", f"{share:.1%}", "at least 95%", share >= 0.95
    )


def _speed():
    for count, repeats in ((1000, 200), (1_000_000, 5)):
        rng, steps = np.random.default_rng(0), np.arange(count) + 1.0
        loss = (2 + 8 * steps**-0.3) * np.exp(0.05 * rng.normal(size=count))
        norm = np.exp(0.2 * rng.normal(size=count))
        loss[count // 2] *= 4
        norm[count // 2] *= 50
        curves = {"loss": loss, "grad_norm": norm, "learning_rate": 1 / steps}
        made = run_of(
            **{name: series(name, steps, values, steps / 2) for name, values in curves.items()},
            eval_loss=series("eval_loss", steps[:: count // 50], 2 + 8 * steps[:: count // 50] ** -0.3),
        )
        check(
            [f.step for f in findings_of(made) if f.kind == "spike"] == [count // 2 + 1],
            "the spike was not found",
        )
        ours = _cpu_seconds(lambda made=made: findings_of(made), repeats)
        measured = f"{1000 * ours:.1f} ms"
        if count > 1000:
            sorting = _cpu_seconds(
                lambda curves=curves: [np.sort(values) for values in curves.values()], repeats
            )
            measured += f", {ours / sorting:.1f} times as long as sorting them"
        yield Result(f"CPU time, 3 curves of {count:,} points, with a spike", measured)


def _cpu_seconds(call, repeats):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats
