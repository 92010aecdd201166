"""Seeded runs: healthy ones of many shapes, and the same with one fault planted. No rule is consulted."""

from dataclasses import dataclass, field, replace

import numpy as np

from viewer.model.evidence import Checkpoint, LastError
from viewer.model.roles import role_of
from viewer.model.run import Run
from viewer.model.series import Points, Series

GIB = 2**30
START = 1.7e9
SHAPES = (
    "smooth",
    "noisy",
    "very noisy",
    "heavy-tailed",
    "wandering",
    "short",
    "long",
    "warm-up",
    "staircase",
    "cosine restarts",
    "negative",
    "near zero",
    "reinforcement",
    "adversarial",
)
# Shapes whose loss has a level to measure a planted spike, divergence or plateau by.
_STEADY = tuple(shape for shape in SHAPES if shape not in ("reinforcement", "adversarial", "near zero"))
FAULTS = {
    "NaN for good": ("non_finite", SHAPES),
    "one NaN or inf": ("non_finite", SHAPES),
    "NaN counter": ("non_finite", SHAPES),
    "loss spike": ("spike", _STEADY),
    "gradient spike": ("spike", _STEADY),
    "divergence": ("divergence", _STEADY),
    "overfitting": ("overfitting", _STEADY),
    "plateau": ("plateau", ("smooth", "noisy", "heavy-tailed", "long", "warm-up", "negative")),
    "restart": ("restart", SHAPES),
    "false zero": ("zero_loss", _STEADY),
    "slowdown": ("slowdown", tuple(shape for shape in SHAPES if shape != "short")),
    "idle GPU": ("gpu_idle", SHAPES),
    "throttled GPU": ("gpu_throttled", SHAPES),
    "memory leak": ("memory_growth", SHAPES),
    "crash": ("crash", SHAPES),
    "best step": ("best", _STEADY),
}


def series(name, steps, values, times=None, **more):
    steps, values = np.asarray(steps, dtype=float), np.asarray(values, dtype=float)
    return Series(steps, values, times, role_of(name), **more)


def run_of(system=None, **curves):
    """Each curve is a Series, or values for steps 1, 2, 3 and so on."""
    made = {
        name: curve if isinstance(curve, Series) else series(name, np.arange(len(curve)) + 1, curve)
        for name, curve in curves.items()
    }
    readings = {name: Series(times, values, times) for name, (times, values) in (system or {}).items()}
    return Run("id", "run", "/runs/run", series=made, system=readings)


@dataclass
class Draft:
    rng: np.random.Generator
    steps: np.ndarray
    # The loss is `trend + noise * size`. `size` is the trend itself, unless that crosses zero.
    trend: np.ndarray
    size: np.ndarray
    noise: np.ndarray
    spread: float
    seconds: np.ndarray
    eval_at: np.ndarray
    eval_trend: np.ndarray
    eval_noise: np.ndarray
    curves: dict = field(default_factory=dict)
    # Each is a function of the share of the run that has passed.
    readings: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)
    decimals: int | None = None
    whole_seconds: bool = False

    def loss(self):
        return self.trend + self.noise * self.size

    def times(self):
        return START + np.cumsum(self.seconds)

    def run(self, loss=None, **loss_facts):
        times = np.floor(self.times()) if self.whole_seconds else self.times()
        loss = self.loss() if loss is None else loss
        loss = loss if self.decimals is None else loss.round(self.decimals)
        curves = {name: series(name, self.steps, values, times) for name, values in self.curves.items()}
        curves["loss"] = series("loss", self.steps, loss, times, **loss_facts)
        if len(self.eval_at):
            size = self.size[self.eval_at] if self.trend.min() <= 0 else self.eval_trend
            values = self.eval_trend + self.eval_noise * size
            curves["eval_loss"] = series("eval_loss", self.steps[self.eval_at], values)
            if self.trend.min() > 0:
                score = np.exp(-values / self.trend[0]) + self.rng.normal(0, 0.003, len(values))
                curves["eval_accuracy"] = series("eval_accuracy", self.steps[self.eval_at], score)
        passed = np.linspace(-0.05, 1.03, int(self.rng.integers(60, 400)))
        clock = times[0] + passed * (times[-1] - times[0])
        system = {name: (clock, reading(passed)) for name, reading in self.readings.items()}
        return replace(run_of(system, **curves), **self.facts)


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _drifting(rng, count, memory):
    """Noise of unit size, in which each value keeps `memory` of the one before."""
    kernel = memory ** np.arange(100)
    return np.convolve(rng.normal(size=count + 99), kernel / np.linalg.norm(kernel), "valid")


def _draft(rng, shape, with_eval=False):
    limits = {"short": (15, 60), "long": (10_000, 40_000)}.get(shape, (100, 3000))
    count = int(_between(rng, *limits))
    x = np.linspace(0, 1, count)
    floor, speed = _between(rng, 0.1, 3), _between(rng, 2, 30)
    fall = np.exp(-speed * x) if rng.random() < 0.5 else (1 + 10 * speed * x) ** -0.6
    trend = floor * (1 + _between(rng, 0.5, 10) * fall) * (1 - 0.1 * x)
    rate = np.minimum(x / 0.05 + 0.01, 0.5 + 0.5 * np.cos(np.pi * x))
    spread = {"smooth": (0.001, 0.01), "very noisy": (0.15, 0.5), "near zero": (0.3, 1.2)}
    spread = _between(rng, *spread.get(shape, (0.01, 0.12)))
    unit = rng.normal(size=count)
    curves = {}
    if shape == "heavy-tailed":
        spread, unit = spread / 2, rng.standard_t(rng.uniform(3, 5), count)
    elif shape == "wandering":
        spread, unit = spread / 2, _drifting(rng, count, rng.uniform(0.6, 0.95))
    elif shape == "warm-up":
        warm = rng.uniform(0.02, 0.1)
        trend = np.interp(x - warm, x, trend) * (
            1 + rng.uniform(0, 0.2) * np.exp(-(((x - warm) / warm * 2) ** 2))
        )
    elif shape == "staircase":
        within, epoch = np.modf(x * 0.9999 * rng.integers(2, 10))
        trend = trend * rng.uniform(0.6, 0.95) ** epoch * (1 + rng.uniform(0, 0.08) * within)
    elif shape == "cosine restarts":
        cycles = rng.uniform(2, 6)
        phase = np.modf(x * cycles)[0] if rng.random() < 0.5 else np.modf(np.log2(1 + x * 2**cycles))[0]
        rate = 0.5 + 0.5 * np.cos(np.pi * phase)
        trend = trend * (1 + rng.uniform(0.05, 0.4) * rate)
    elif shape == "near zero":
        trend = 2.3 * np.exp(-speed * 2 * x) + _between(rng, 1e-6, 1e-2)
    elif shape == "reinforcement":
        growth = 1 / (1 + np.exp(-10 * (x - rng.uniform(0.2, 0.7))))
        curves["episode_reward"] = 200 * growth - 100 + 40 * _drifting(rng, count, 0.8)
        curves["value_loss"] = (1 + 50 * growth) * np.exp(_drifting(rng, count, 0.7))
        trend, spread = (0.01 + growth if rng.random() < 0.5 else np.zeros(count)), 0.7
    elif shape == "adversarial":
        curves["g_loss"] = (1 + 3 * x) * np.exp(0.4 * _drifting(rng, count, 0.7))
        curves["d_loss"] = (1.4 - x) * np.exp(0.3 * rng.standard_t(4, count))
    size, noise = trend, np.expm1(spread * unit)
    if shape == "negative":
        size, noise = np.full(count, floor), spread * unit
        trend = trend - trend[int(rng.uniform(0, 0.5) * count)] - floor * rng.choice([0, 5])
    elif not trend.any():
        size, noise = np.ones(count), 0.05 * rng.standard_t(4, count)
    if rng.random() < 0.7:
        curves["learning_rate"] = 3e-4 * rate
    tail = rng.standard_t(6, count) if shape == "heavy-tailed" else _drifting(rng, count, rng.uniform(0, 0.7))
    curves["grad_norm"] = (0.5 + 3 * fall + rng.uniform(0, 1) * x) * np.exp(rng.uniform(0.03, 0.35) * tail)

    evals = min(int(_between(rng, 8 if with_eval else 2, 100)), count // 2 + 1)
    has_eval = with_eval or (shape in (*_STEADY, "near zero") and rng.random() < 0.8)
    eval_at = np.linspace(0, count - 1, evals + 1)[1:].astype(int) if has_eval else np.arange(0)
    eval_trend = trend[eval_at] + (0.05 if shape == "near zero" else rng.uniform(0, 0.2) * size[eval_at])
    eval_noise = _between(rng, 0.001, 0.05) * _drifting(rng, len(eval_at) + 1, rng.uniform(0, 0.5))[1:]

    seconds = np.exp(rng.uniform(0.01, 0.2) * rng.normal(size=count) + 0.04 * _drifting(rng, count, 0.97))
    seconds[:2] *= 10  # Compiling.
    # The GPUs wait during evaluations, or for saves that the curves do not show.
    paused_at = (
        eval_at[:-1] + 1 if has_eval else np.linspace(0, count - 1, rng.integers(8, 30))[1:-1].astype(int)
    )
    pauses = np.zeros(count)
    pauses[paused_at] = rng.uniform(0, 0.25) * count / max(len(paused_at), 5)
    seconds += pauses
    pauses /= seconds
    seconds *= _between(rng, 3600, 200_000) / seconds.sum()
    steps = (np.arange(count) + 1.0) * rng.choice([1, 10, 50])
    draft = Draft(rng, steps, trend, size, noise, spread, seconds, eval_at, eval_trend, eval_noise, curves)
    draft.decimals, draft.whole_seconds = rng.choice([None, 4]), rng.random() < 0.3
    draft.readings = _readings(rng, draft, pauses)
    return draft


def _readings(rng, draft, pauses):
    """Start-up and saving leave the GPUs idle, evaluations pause them, and memory fills and levels off."""
    cycles, load = rng.integers(4, 20), rng.uniform(45, 98)
    filled, cached, jumps = rng.uniform(0.01, 0.12), rng.uniform(0, 2), rng.uniform(0, 1, 3)

    def percent(x):
        times = draft.times()
        within, before = np.modf(np.interp(x, (times - times[0]) / np.ptp(times), np.arange(len(times))))
        working = (x > 0) & (x < 1) & (within >= pauses[(before.astype(int) + 1) % len(pauses)])
        return np.clip(working * (load + rng.normal(0, 8, len(x))), 0, 100)

    def host(x):
        level = 1 + cached * (1 - np.exp(-(x + 0.05) / filled)) + 0.03 * x
        return 4 * GIB * level * (1 + 0.1 * np.modf(x * cycles)[0] + rng.normal(0, 0.01, len(x)))

    readings = {
        "gpu.0.percent": percent,
        "gpu.0.memory_bytes": lambda x: GIB * (20.0 + 4 * (x[:, None] > jumps).sum(axis=1)),
        "gpu.0.celsius": lambda x: 55 + 0.3 * load + rng.normal(0, 2, len(x)),
        "gpu.0.mhz": lambda x: 1700 + rng.normal(0, 60, len(x)),
        # Someone else's, or free.
        "gpu.1.percent": np.zeros_like,
        "gpu.1.memory_bytes": lambda x: np.full(len(x), 0.4 * GIB),
        "process.memory_bytes": host,
    }
    if rng.random() < 0.5:
        readings["gpu.0.throttle_mask"] = lambda x: (
            rng.choice([0, 0x1, 0x4, 0x20], len(x), p=[0.5, 0.1, 0.398, 0.002]) * 1.0
        )
    return readings


def healthy(seed):
    """The shape and the run. A third are seen part of the way through, as when following."""
    rng, shape = np.random.default_rng([0, seed]), SHAPES[seed % len(SHAPES)]
    draft = _draft(rng, shape)
    run = draft.run()
    if shape == "adversarial":
        del run.series["loss"]
    if rng.random() < 1 / 3:
        index = int(rng.uniform(0.05, 1) * len(draft.steps))
        run = replace(
            run, series=_cut(run.series, draft.steps[index]), system=_cut(run.system, draft.times()[index])
        )
    return shape, run


def _cut(table, last):
    kept = {name: (s, s.select(slice(s.steps.searchsorted(last, "right")))) for name, s in table.items()}
    return {name: Series(p.steps, p.values, p.times, whole.role) for name, (whole, p) in kept.items()}


def planted(fault, seed):
    """The shape, the run, and the steps between which a finding must begin to count."""
    rng, shapes = np.random.default_rng([1 + list(FAULTS).index(fault), seed]), FAULTS[fault][1]
    shape = shapes[seed % len(shapes)]
    draft = _draft(rng, shape, with_eval=fault in ("overfitting", "best step"))
    count = len(draft.steps)
    at = int(rng.uniform(0.3, 0.6 if fault in ("overfitting", "plateau", "memory leak") else 0.8) * count)
    run, early, late = _PLANTERS[fault](draft, at, np.maximum(np.arange(count) - at + 1, 0) / (count - at))
    return shape, run, tuple(draft.steps[np.clip([at - int(early), at + int(late)], 0, count - 1)])


# Each takes the draft, the index at which the fault begins, and a ramp from 0 before it to 1 at the end.
# It returns the run, and by how many points a finding may be early or late.


def _nan_for_good(draft, at, ramp):
    return draft.run(np.where(ramp > 0, np.nan, draft.loss())), 0, 0


def _one_nan(draft, at, ramp):
    loss = draft.loss()
    loss[at] = draft.rng.choice([np.nan, np.inf])
    return draft.run(loss), 0, 0


def _nan_counter(draft, at, ramp):
    draft.curves["inf_nan_count"] = np.ceil(ramp * draft.rng.integers(1, 30))
    return draft.run(), 0, 0


def _burst(draft, at):
    """One point, or a jump that dies away over up to 1% of the run."""
    since = np.arange(len(draft.steps)) - at
    length = draft.rng.choice([0.1, draft.rng.uniform(0.5, max(len(since) / 100, 1))])
    return np.exp(-np.abs(since) / length) * (since >= 0)


def _loss_spike(draft, at, ramp):
    """By 50% to 10 times the loss, and by 15 standard deviations at the least."""
    height = max(_between(draft.rng, 0.5, 10), 15 * draft.noise.std())
    size = max(draft.size[at], abs(draft.trend[at]))
    return draft.run(draft.loss() + height * size * _burst(draft, at)), 5, 2


def _gradient_spike(draft, at, ramp):
    draft.curves["grad_norm"] *= 1 + _between(draft.rng, 10, 1000) * _burst(draft, at)
    return draft.run(), 5, 2


def _divergence(draft, at, ramp):
    """A jump, a straight climb or an explosion, to between twice the loss and a million times it."""
    size = max(abs(draft.trend[at]), draft.size[at], 0.3 * (draft.trend[0] - draft.trend[at]))
    rise = max(_between(draft.rng, 1, 10), 4 * draft.spread)
    growth = [rise * (ramp > 0), rise * ramp, _between(draft.rng, 10, 1e6) ** ramp - 1][draft.rng.integers(3)]
    draft.trend = np.where(ramp > 0, draft.trend[at], draft.trend) + size * growth
    draft.size = draft.trend if draft.trend.min() > 0 else draft.size
    draft.eval_trend = draft.trend[draft.eval_at]
    return draft.run(), 0.1 * len(ramp) + 2, 0.5 * (len(ramp) - at)


def _overfitting(draft, at, ramp):
    """By 15% to 100% of the eval loss, and by 10 standard deviations of its noise at the least."""
    rise = max(_between(draft.rng, 0.15, 1), 10 * draft.eval_noise.std())
    turn = np.interp(at, draft.eval_at, draft.eval_trend)
    later = turn + rise * max(abs(turn), draft.size[at]) * ramp[draft.eval_at] ** draft.rng.uniform(1, 2)
    draft.eval_trend = np.where(draft.eval_at >= at, later, draft.eval_trend)
    return draft.run(), at, 0.6 * (len(ramp) - at)


def _plateau(draft, at, ramp):
    draft.trend, draft.size = (np.where(ramp > 0, values[at], values) for values in (draft.trend, draft.size))
    draft.eval_trend = draft.trend[draft.eval_at]
    return draft.run(), at, 0.15 * len(ramp)


def _restart(draft, at, ramp):
    lost = Points(draft.steps[at : at + 3], draft.loss()[at : at + 3])
    return draft.run(seams=(draft.steps[at],), superseded=(lost,)), 0, 0


def _false_zero(draft, at, ramp):
    if draft.rng.random() < 0.7 or draft.trend.min() < 0:
        draft.curves["grad_norm"][at:] = np.nan
    return draft.run(np.where(ramp > 0, 0, draft.loss())), 0, 0


def _slowdown(draft, at, ramp):
    """To 1.6 to 5 times the step time, for good or for 15% of the run."""
    end = at + int(0.15 * len(ramp)) if draft.rng.random() < 0.3 else None
    draft.seconds[at:end] *= _between(draft.rng, 1.6, 5)
    return draft.run(), 0.05 * len(ramp), 0.05 * len(ramp)


def _change_reading(draft, at, name, changed, length=1.0):
    """For `length` of the run's time, from point `at` on."""
    times, usual = draft.times(), draft.readings[name]
    start = (times[at] - times[0]) / (times[-1] - times[0])
    draft.readings[name] = lambda x: np.where(
        (x >= start) & (x < start + length), changed(usual(x), x - start), usual(x)
    )


def _idle_gpu(draft, at, ramp):
    at, length = at * 3 // 4, draft.rng.uniform(0.15, 0.6)
    _change_reading(draft, at, "gpu.0.percent", lambda usual, _: 0.03 * usual, length)
    return draft.run(), len(ramp), 0


def _throttled_gpu(draft, at, ramp):
    at, length, slowed = at * 3 // 4, draft.rng.uniform(0.15, 0.6), draft.rng.uniform(0.4, 0.75)
    _change_reading(draft, at, "gpu.0.celsius", lambda usual, _: np.maximum(usual, 87), length)
    _change_reading(draft, at, "gpu.0.mhz", lambda usual, _: slowed * usual, length)
    if "gpu.0.throttle_mask" in draft.readings:
        bit = draft.rng.choice([0x8, 0x20, 0x40, 0x80])
        _change_reading(draft, at, "gpu.0.throttle_mask", lambda *_: bit, length)
    return draft.run(), len(ramp), 0


def _memory_leak(draft, at, ramp):
    """By half to five times the usual use, from the start or from the middle."""
    name = draft.rng.choice(["process.memory_bytes", "gpu.0.memory_bytes"])
    since = at if draft.rng.random() < 0.3 else 0
    rate = _between(draft.rng, 0.5, 5) * draft.readings[name](np.ones(1))[0] / (1 - since / len(ramp))
    _change_reading(draft, since, name, lambda usual, passed: usual + rate * passed, 2)
    return draft.run(), len(ramp), 0.4 * len(ramp)


def _crash(draft, at, ramp):
    error = LastError("exception", "ValueError: too many values to unpack", "/runs/run/train.log", 9)
    draft.facts = [{"last_error": error}, {"exit_code": 137, "state": "failed"}][draft.rng.integers(2)]
    return draft.run(), 0, len(ramp)


def _best_step(draft, at, ramp):
    index = int(np.abs(draft.eval_at - at).argmin())
    draft.eval_trend[index] = draft.eval_trend.min() - 0.3 * draft.size.min()
    draft.facts = {"checkpoints": (Checkpoint(draft.steps[at], "/runs/run/checkpoint"),)}
    return draft.run(), at - draft.eval_at[index], draft.eval_at[index] - at


_PLANTERS = dict(
    zip(
        FAULTS,
        (
            *(_nan_for_good, _one_nan, _nan_counter, _loss_spike, _gradient_spike, _divergence, _overfitting),
            *(_plateau, _restart, _false_zero, _slowdown, _idle_gpu, _throttled_gpu, _memory_leak, _crash),
            _best_step,
        ),
        strict=True,
    )
)


def is_found(fault, findings, between):
    return any(f.kind == FAULTS[fault][0] and between[0] <= f.step <= between[1] for f in findings)
