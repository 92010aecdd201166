"""The Hugging Face Trainer's `trainer_state.json`."""

import re
from pathlib import Path
from typing import Any

from viewer.readers.decode import ContentError
from viewer.readers.fields import as_mapping, as_positive, flatten
from viewer.readers.part import Part, Rank
from viewer.readers.reader import DocumentReader
from viewer.readers.rows import add_rows, split_by_step
from viewer.readers.sample import Sample

_CONFIG_KEYS = (
    "max_steps",
    "num_train_epochs",
    "train_batch_size",
    "logging_steps",
    "eval_steps",
    "save_steps",
    "trial_name",
)
_SUMMARY_KEYS = (
    "global_step",
    "epoch",
    "total_flos",
    "num_input_tokens_seen",
    "best_metric",
    "best_global_step",
    "best_model_checkpoint",
)
# The Trainer writes 0 for these until it has counted something.
_ZERO_IS_UNKNOWN = {"max_steps", "total_flos", "num_input_tokens_seen"}


def output_folder(path: Path) -> Path:
    """The Trainer's output folder, for a file at its top or in one of its checkpoints."""
    in_checkpoint = re.fullmatch(
        r"(tmp-)?checkpoint[-_](\d+|best|last|final)|last-checkpoint", path.parent.name
    )
    return path.parent.parent if in_checkpoint else path.parent


class TrainerStateReader(DocumentReader):
    format = "trainer_state"
    rank = Rank.PRIMARY

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return "log_history" in sample.json_keys and sample.text.lstrip().startswith("{")

    def take(self, document: Any) -> None:
        state = as_mapping(document)
        history = state.get("log_history")
        if not isinstance(history, list):
            raise ContentError("“log_history” is not a list at the top of the file")
        home = output_folder(self.path)
        in_layout = self.path.name == "trainer_state.json" or home != self.path.parent
        part = self.new_part(str(home), home) if in_layout else self.new_part()
        part.is_checkpoint = True
        part.config = _known(state, _CONFIG_KEYS) | flatten(as_mapping(state.get("trial_params")))
        part.summary = _known(state, _SUMMARY_KEYS)
        part.planned_steps = as_positive(state.get("max_steps"))
        self._take_history(part, history)

    def _take_history(self, part: Part, history: list[Any]) -> None:
        entries, positions = [], []
        for position, entry in enumerate(history, 1):
            if _is_closing_row(entry):
                part.summary |= {key: value for key, value in flatten(entry).items() if key != "step"}
                part.state = "finished"
            else:
                entries.append(entry)
                positions.append(position)
        rows, steps, stepless = split_by_step(entries, "step")
        for index in stepless:
            self.report("warning", f"entry {positions[index]} of log_history has no step, and was left out")
        add_rows(part, rows, steps, ignore={"step"}, axes={"epoch"})


def _is_closing_row(entry: Any) -> bool:
    """Its `train_loss` is the whole run's mean. With token counting on, other rows have a runtime too."""
    if not isinstance(entry, dict) or "loss" in entry or "eval_loss" in entry:
        return False
    return "train_runtime" in entry and ("train_loss" in entry or "total_flos" in entry or len(entry) <= 5)


def _known(state: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    found = {key: state[key] for key in keys if state.get(key) is not None}
    return {key: value for key, value in found.items() if value or key not in _ZERO_IS_UNKNOWN}
