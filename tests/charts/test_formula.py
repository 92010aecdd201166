import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.charts.made_up import run_of
from viewer.charts.catalogue import metrics_of
from viewer.charts.formula import FormulaError, parse_formula

RUN = run_of(
    "a",
    {
        "train/loss": ([4, 2, 3, 1], [0, 10, 20, 30]),
        "eval_loss": ([5, 6, 7], [10, 25, 40]),
        "tokens": ([2, 2, 2, 2], [0, 10, 20, 30]),
        "p(<eos>) rate": ([1, 2], [0, 10]),
    },
)
KNOWN = metrics_of([RUN])


def points(text):
    series = parse_formula(text, KNOWN).series_in(RUN)
    return dict(zip(series.steps.tolist(), series.values.tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("train/loss", [4, 2, 3, 1]),
        ("exp(loss)", [math.exp(value) for value in (4, 2, 3, 1)]),
        ("train/loss/tokens", [2, 1, 1.5, 0.5]),
        ("loss-tokens-1", [1, -1, 0, -2]),
        ("-loss^2 + 2*(loss + 1e1)", [12, 20, 17, 21]),
        ("tokens ** tokens ^ 3", [256] * 4),
        ("cummin(loss) + step", [4, 12, 22, 31]),
        ("max(loss, 2.5)", [4, 2.5, 3, 2.5]),
        ("loss / (tokens - 2)", [math.inf] * 4),
        ("p(<eos>) rate", [1, 2]),
        ('2 * "p(<eos>) rate"', [2, 4]),
    ],
)
def test_arithmetic(text, values):
    assert list(points(text).values()) == pytest.approx(values)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("eval_loss-loss", [3, 4]),
        ("abs(loss -eval_loss)", [3, 4]),
        ("val/loss/train_loss", [2.5, 3]),
        ("eval_loss/train/loss", [2.5, 3]),
        ("loss/loss", [1] * 4),
    ],
)
def test_an_operator_with_no_spaces_is_no_part_of_a_name(text, values):
    assert list(points(text).values()) == values


def test_metrics_at_different_steps_meet_at_the_sparser_s_and_neither_is_extended():
    assert points("eval_loss - loss") == {10: 3, 25: 4}


def test_a_run_that_lacks_a_metric_has_no_line():
    assert parse_formula("eval_loss - loss", KNOWN).series_in(run_of("b", {"loss": [1, 2]})) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("exp(los)", "no run has a metric “los”"),
        ("__import__('os')", "“__import__” is no function"),
        ("loss +", "a value is missing at the end"),
        ("exp(loss", "a “\\)” is missing"),
        ("loss tokens", "an operator is missing before “tokens”"),
        ("1 + 1", "it names no metric"),
        ("(" * 5000, "longer than"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(FormulaError, match=complaint):
        parse_formula(text, KNOWN)


@given(st.lists(st.sampled_from([*"()+-*/^,' ", "loss", "exp(", "min(", "cummax(", "2", "1e999", "step"])))
def test_any_text_gives_a_series_or_a_complaint(pieces):
    try:
        formula = parse_formula("".join(pieces), KNOWN)
    except FormulaError as error:
        assert str(error)
    else:
        assert len(formula.series_in(RUN).values) == 4


def test_the_deepest_formula_stays_within_the_stack():
    assert list(points("-" * 394 + "(loss)").values()) == [4, 2, 3, 1]
