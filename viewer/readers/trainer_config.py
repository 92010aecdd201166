"""The settings in Hugging Face's configs, without the many entries that are unset or say nothing of a run."""

from typing import Any

from viewer.readers.fields import flatten

_LABEL_TABLES = ("id2label", "label2id", "task_specific_params", "auto_map")


def trainer_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in flatten(arguments).items()
        if value is not None and not key.endswith(("hub_token", "_n_gpu"))
    }


def model_settings(config: dict[str, Any], prefix: str = "model.") -> dict[str, Any]:
    useful = {key: value for key, value in config.items() if key not in _LABEL_TABLES}
    return {key: value for key, value in flatten(useful, prefix).items() if value not in (None, {}, [], "")}
