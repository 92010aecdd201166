"""Whether a text file is worth reading as a console log."""

import re

import numpy as np

from viewer.readers.console import vocabulary
from viewer.readers.console.boxes import Boxes
from viewer.readers.console.curves import Curves, find_curves
from viewer.readers.console.numbers import as_displayed
from viewer.readers.console.records import Records
from viewer.readers.sample import Sample

_LOG_NAME = re.compile(
    r".*\.(log|out|err|stdout|stderr|[oe]\d+)([._-]?\d[\d._-]*|\.txt|\.rank\d+)?|(log|stdout|stderr)([._-][^.]*)?(\.txt)?"
    r"|.*[._-](logs?|stdout|stderr|output)\d*(\.txt)?",
    re.IGNORECASE,
)
_TEXT_NAME = re.compile(r"[^.]*|.*\.(txt|logs|output|\d+)", re.IGNORECASE)
_NEVER_A_LOG = re.compile(
    r"(readme|licen[cs]e|notice|changelog|changes|requirements|makefile|dockerfile|metadata|pkg-info)([._-].*)?"
    r"|debug(-internal|-core|-cli.*)?\.log|(vocab|merges)\.txt|\..*",
    re.IGNORECASE,
)
# What a long preamble has in it: the script, its settings or the hardware.
_PREAMBLE = re.compile(r"import torch|NVIDIA-SMI|\bcuda\b|learning_rate|batch_size|Namespace\(")
_MEASURE_LIKE = re.compile(r"loss|acc|rew|ppl|epoch|step|iter|batch|episode|trl:|[\[/]\s*\d", re.IGNORECASE)


def may_be_a_log(sample: Sample) -> bool:
    """For a folder search. In a long file the metrics may begin after the sample."""
    name = sample.path.name
    is_named_so = bool(_LOG_NAME.fullmatch(name))
    if _NEVER_A_LOG.fullmatch(name) or not (is_named_so or _TEXT_NAME.fullmatch(name)) or not sample.text:
        return False
    if not sample.is_whole and (is_named_so or _PREAMBLE.search(sample.text)):
        return True
    return bool(_MEASURE_LIKE.search(sample.text)) and shows_a_training(curves_in(sample.text))


def curves_in(text: str) -> Curves | None:
    text = Boxes().fold(as_displayed(text.replace("\r\n", "\n").replace("\r", "\n") + "\n"))
    records = Records()
    records.add_text(text, np.zeros(text.count("\n")))
    return find_curves(records)


def shows_a_training(curves: Curves | None) -> bool:
    """Builds and downloads count steps too, and a note or a test report may quote one loss."""
    if curves is None:
        return False
    is_counted = curves.axis.unit != "row"
    for name, curve in curves.series.items():
        if vocabulary.is_sure_measure(name):
            if len(curve.values) >= (2 if is_counted else 3) and (
                is_counted or len(set(curve.values[:50])) > 1
            ):
                return True
        elif vocabulary.is_measure(name) and is_counted and len(np.unique(curve.steps[:1000])) >= 3:
            return True
    return False
