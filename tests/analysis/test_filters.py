import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sweeps import made_run, three_runs
from viewer.analysis.filters import FilterError, parse_filter

RUNS = three_runs()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "slow good wild"),
        ("O", "slow good"),
        ("s*w", "slow"),
        ("o not slow", "good"),
        ("lr > 1e-4 and gpu ~ A100", "good wild"),
        ("learning_rate=0.0003", "good"),
        ("lr >= 3e-4 && !(seed == 2)", "wild"),
        ("slow or seed = 2 and gpu_count = 1", "slow"),
        ("(slow or seed = 2) and gpus = 8", "good"),
        ("gpu = 'nvidia a10'", "slow"),
        ("gpu !~ a100", "slow"),
        ('"train/loss" < 2.5', "slow good"),
        ("loss = nan", "wild"),
        ("best(eval_loss) < 2", "good wild"),
        ("best eval_loss < 2", "good wild"),
        ("best_step(val_loss) = 30", "slow"),
        ("state != diverged", "slow good"),
        ("step < 1k and step > 0.03k", "slow good wild"),
        ("config.seed != 1", "good"),
        ("missing != 1", ""),
        ("name ~ il", "wild"),
        ("__import__('os')", ""),
    ],
)
def test_filters(text, expected):
    accepts = parse_filter(text)
    assert " ".join(run.name for run in RUNS if accepts(run, run.name)) == expected


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("lr >", 4, "value is missing"),
        ("lr > fast", 5, "not a number"),
        ("a and", 5, "after “and”"),
        ("> 3", 0, "name is missing"),
        ("x (a or b", 2, "never closed"),
        ("a)", 1, "closes nothing"),
        ("a 'b", 2, "quote"),
        ("(" * 5000, 51, "too deeply"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_error_says_what_and_where(text, position, words):
    with pytest.raises(FilterError, match=words) as error:
        parse_filter(text)
    assert error.value.position == position


def test_a_word_finds_its_likeliest_meaning():
    run = made_run(
        "a/lr=0.15,wd=0",
        {"loss": "mse", "gpu": 0},
        {"loss": [2, 1], "lr": [0.1, 0.15, 0]},
        packages={"torch": "2.10.0"},
    )
    for text in ("loss = mse", "loss = 1", "gpu = 0", "lr = 0.15", "wd=0", "torch > 2.9", "renamed"):
        assert parse_filter(text)(run, "Renamed"), text
    assert not parse_filter("lr=0.1")(made_run("lr=0.15"))
    assert parse_filter("lr > 0 or sede = 1").unknown_in([run]) == ["sede"]


@given(
    st.lists(
        st.sampled_from([*"()<>=~!'\"&|* ", "lr", "and", "not", "best", "1e999", "nan", "gpu", "²", "1k"])
    )
)
def test_any_text_is_a_filter_or_a_clear_error(pieces):
    text = "".join(pieces)
    try:
        assert parse_filter(text)(RUNS[2], "wild") in (True, False)
    except FilterError as error:
        assert 0 <= error.position <= len(text)
