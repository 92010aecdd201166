"""What a metric's name says about it: its role, and which other spellings mean the same."""

import re
from functools import lru_cache
from typing import Literal

Role = Literal["loss", "learning_rate", "eval", "other"]

_TRAIN_WORDS = {"train", "training", "trainer", "trn"}
_EVAL_WORDS = {"eval", "evaluation", "val", "valid", "validation", "dev"}
_BOOKKEEPING_WORDS = {"runtime", "time", "second", "sec", "wall", "samples", "steps", "updates", "epoch"}
_NOT_A_LOSS_WORDS = {"scale", "scaler", "weight", "coef", "time"}
_RATE_GROUP_WORDS = {
    "adam",
    "adamw",
    "sgd",
    "rmsprop",
    "adagrad",
    "adafactor",
    "lion",
    "opt",
    "optim",
    "optimizer",
}
_DETECTION_SCORE = re.compile(r"m?ap\d*|precision|recall|miou")

# Whole keys that are one producer's spelling of a common metric.
_SYNONYMS = {
    "trl": "loss",
    "tel": "eval_loss",
    "lm_loss": "loss",
    "loss_step": "loss",
    "loss_loss": "loss",
    "losses": "loss",
    "eval_losses": "eval_loss",
    "epoch_loss": "loss",
    "eval_epoch_loss": "eval_loss",
    "eval_lm_loss": "eval_loss",
    "epoch_learning_rate": "learning_rate",
    "learning_rate_learning_rate": "learning_rate",
    "charts_learning_rate": "learning_rate",
    "gradient_norm": "grad_norm",
    "gnorm": "grad_norm",
    "inf_or_nan_count": "inf_nan_count",
}
_WORD_SYNONYMS = {
    "lr": "learning_rate",
    "learningrate": "learning_rate",
    "acc": "accuracy",
    "ppl": "perplexity",
}


@lru_cache(maxsize=65536)
def metric_key(name: str) -> str:
    """One spelling for names that mean the same: `train/loss` is `loss`, `val_acc` is `eval_accuracy`."""
    spaced = re.sub(r"\b(train|val|valid|eval|test)(?=Loss|Acc)", r"\1 ", name, flags=re.IGNORECASE)
    words = [word for word in re.split(r"[\s/_.:\-]+", spaced.lower()) if word]
    rest = [_WORD_SYNONYMS.get(w, w) for w in words if w not in _TRAIN_WORDS and w not in _EVAL_WORDS]
    if not rest:
        return name.lower()
    if "learning_rate" in rest and set(rest) <= _RATE_GROUP_WORDS | {"learning_rate"}:
        return "learning_rate"
    split = ["eval"] if _EVAL_WORDS.intersection(words) else []
    key = "_".join(split + rest)
    return _SYNONYMS.get(key, key)


@lru_cache(maxsize=65536)
def role_of(name: str) -> Role:
    key = metric_key(name)
    words = set(re.findall(r"[^\W_]+", key))
    if words & {"eval", "test"}:
        measures = "loss" in words or "accuracy" in words
        return "eval" if measures or not words & _BOOKKEEPING_WORDS else "other"
    if re.search(r"(^|_)(learning_rate|lr\d+)(_|$)", key):
        return "learning_rate"
    if any(word.endswith("loss") for word in words) and not words & _NOT_A_LOSS_WORDS:
        return "loss"
    if "paloma" in words or ("metrics" in words and any(map(_DETECTION_SCORE.fullmatch, words))):
        return "eval"
    return "other"
