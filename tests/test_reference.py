"""Real files from a corpus beside the checkout. Without it, these are skipped."""

import contextlib
import io
import json
import runpy
import subprocess

import pytest

from viewer import open_runs
from viewer.charts import machine_facts
from viewer.charts.builder import ChartBuilder
from viewer.charts.catalogue import CONSTANT, arrange, main_metrics, metrics_of
from viewer.charts.heatmap import heatmap_of
from viewer.charts.spec import ShownRun
from viewer.cli import main
from viewer.cli.info_json import describe

GIB = 2**30


@pytest.fixture(params=["clean", "as pasted"])
def case(request, corpus):
    root = corpus / "reference"
    return lambda name: open_runs(root / name if request.param == "clean" else root / f"as-pasted/{name}.txt")


def test_first_generation_metadata(case):
    (run,) = case("a10-56-cores")
    machine = run.machine
    assert (machine.cpu_physical, machine.cpu_logical, machine.core_mhz) == (28, 56, (2899.998,) * 56)
    assert (machine.cpu_min_mhz, machine.cpu_max_mhz, run.state, run.series) == (None, None, None, {})
    assert [(gpu.name, gpu.memory_bytes) for gpu in machine.gpus] == [("NVIDIA A10", 23_836_098_560)]
    assert machine.memory_bytes / GIB == pytest.approx(339.91, abs=0.005)
    assert [disk.mount for disk in machine.disks] == [None]
    assert (run.config["resolution"], run.config["center_crop"]) == (512, True)


def test_boosting_threads_and_hydra_arguments(case):
    (run,) = case("a100-256-cores")
    machine, heatmap = run.machine, heatmap_of(run.machine)
    assert (machine.cpu_physical, machine.cpu_logical, machine.cpu_max_mhz) == (128, 256, 2250)
    assert [n for n, shade in enumerate(heatmap.shades) if shade > 0.9] == [7, 62, 84, 96, 108, 116, 176, 192]
    assert heatmap.remark.startswith("8 threads boost")
    assert [("A100" in gpu.name, gpu.memory_bytes) for gpu in machine.gpus] == [(True, 80 * GIB)] * 8
    assert machine_facts.storage_facts(machine)[0].text == "2,015.6 GiB"
    assert ([disk.mount for disk in machine.disks], len(machine.git_commit)) == (["/"], 40)
    assert (run.config["dataset.n_frames_valid"], run.config["name"]) == (700, "train_stage_a_mamba")
    assert "-m main" in machine.command


def test_second_generation_metadata(case):
    (run,) = case("a100-128-cores")
    machine, heatmap = run.machine, heatmap_of(run.machine)
    assert (machine.cpu_physical, machine.cpu_logical, machine.cuda) == (64, 128, "13.1")
    assert (heatmap.shades, "not recorded" in heatmap.title) == ((None,) * 128, True)
    assert len({gpu.uuid for gpu in machine.gpus}) == 8
    assert {(gpu.architecture, gpu.cores, type(gpu.memory_bytes)) for gpu in machine.gpus} == {
        ("Ampere", 6912, int)
    }
    assert run.config["config"] == "configs/new_owt.yaml"


def test_a_trainer_state_s_closing_row_is_its_summary(case):
    (run,) = case("trainer-three-epochs")
    loss = run.series["loss"]
    assert {name: len(series) for name, series in run.series.items()} == {"loss": 137, "learning_rate": 137}
    assert (loss.values[0], loss.values[-1], loss.steps[-1]) == (1.8747, 1.476, 68_500)
    assert (round(run.summary["train_loss"], 4), round(run.summary["train_runtime"])) == (1.5861, 49_916)
    assert run.summary["total_flos"] == pytest.approx(1.8e17, rel=0.03)
    assert [metric.key for metric in main_metrics(metrics_of([run]))] == ["loss", "learning_rate"]


def test_six_pico_runs(case):
    runs = case("pico-six-runs")
    metrics, shown = metrics_of(runs), [ShownRun(run, run.name, "#000000") for run in runs]
    assert sorted(len(run.main_loss) for run in runs) == [1, 4, 18, 89, 111, 780]
    assert all(run.config for run in runs)
    assert 32_000 in [run.main_loss.steps[0] for run in runs]
    loss, rate, paloma = (ChartBuilder().build(metric, shown) for metric in main_metrics(metrics))
    assert (len(loss.lines), loss.log, rate.log, paloma.title, paloma.log) == (
        6,
        False,
        False,
        "paloma",
        True,
    )
    low, high = paloma.fitted_y(paloma.x_extent)
    assert 10**low < 5.9e4 < 5.0e30 < 10**high
    last = arrange(metrics)[-1]
    assert (last.title, [metric.title for metric in last.metrics]) == (CONSTANT, ["inf_nan_count"])


def test_the_pasted_folder_gives_the_same_ten_runs(corpus):
    def contents(*paths):
        runs = describe(open_runs(*paths), [])["runs"]
        return sorted(
            json.dumps([run[key] for key in ("config", "summary", "series", "machine")]) for run in runs
        )

    pasted = corpus / "reference" / "as-pasted"
    clean = contents(*(pasted.parent / file.stem for file in pasted.iterdir()))
    assert (len(clean), contents(pasted)) == (10, clean)


def run_in_this_process(command, **_):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(command)
    return subprocess.CompletedProcess(command, status, out.getvalue(), err.getvalue())


@pytest.mark.parametrize("name", ["written", "public"])
def test_the_corpus_reads_as_its_own_checker_expects(corpus, name, monkeypatch):
    faults = runpy.run_path(str(corpus.parent / "tools" / "check_corpus.py"))["faults"]
    cases = json.loads((corpus / name / "expected.json").read_text())
    monkeypatch.setenv("RUNVIEW_DEBUG", "1")
    # The checker starts a process for each case, which would take many times as long as the reading.
    monkeypatch.setattr(subprocess, "run", run_in_this_process)
    found = {each["case"]: faults([], corpus / name, each, name == "public") for each in cases}
    assert found
    assert {case: wrong for case, wrong in found.items() if wrong} == {}
