"""What a column's name suggests. Case, spaces and punctuation make no difference."""

import re
import unicodedata
from functools import lru_cache

from viewer.model.roles import role_of


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


GLOBAL_COUNTERS = _names(
    "globalstep globalsteps globaliter currentsteps numupdates totaltimesteps timestepstotal "
    "totalenvinteracts trainingiteration globalstepmaxsteps"
)
EPOCHS = _names("epoch epochnum epochid epochidx currentepoch epoche epoca epoque эпоха 轮次 エポック")
# Best first.
_COUNTERS = (
    GLOBAL_COUNTERS,
    _names("step iter iteration itr iternum stepnum currentstep schritt paso шаг 步数"),
    _names(
        "steps iters iterations it update updates timestep timesteps totalsteps envstep envsteps numsteps"
    ),
    _names("batch batchidx batchid batchnum minibatch"),
    EPOCHS,
    _names("epochs ep episode episodes round generation frame frames"),
)
_WEAK_COUNTERS = _COUNTERS[-1] | _COUNTERS[3] | _names("steps it timestep timesteps")
ROW_NUMBERS = _names("index unnamed0") | {""}

CLOCKS = _names("timestamp walltime time datetime date unixtime createdat loggedat")
STOPWATCHES = _names(
    "runtime elapsed elapsedtime timeelapsed timetotals relativetime walltime elapseds elapsedsec "
    "elapsedseconds wallclock wallclocktime"
)
# Columns whose value tells one run from another, and those that name a row.
RUN_LABELS = _names(
    "run runid runname runuuid model modelname experiment experimentname exp expname trial trialid fold seed "
    "method algorithm algo optimizer variant arch architecture"
)
ROW_LABELS = RUN_LABELS | _names("name id config")
SETTINGS = RUN_LABELS | _names("batchsize dropout weightdecay hiddensize hiddendim layers numlayers")
SPLIT_LABELS = _names("mode split phase stage set subset type dataset kind event")
METRIC_LABELS = _names("metric metricname tag key name variable")
METRIC_VALUES = _names("value metricvalue")
TRAINING_SPLITS = _names("train training trn fit")
HELD_OUT_SPLITS = _names("val vali valid validation validate eval evaluation dev test testing")
# What examples and predictions are made of.
CONTENTS = _names(
    "text prompt prompts completion messages conversations input output inputs outputs instruction question "
    "answer response content sentence chosen rejected inputids tokens label labels target prediction caption "
    "image imageid filename filepath document context query"
)
_MEASURES = re.compile(
    r"acc(uracy)?\d*|auc|auroc|f1|rewards?|returns?|rew|ppl|perplexity|mse|mae|rmse|dice|m?iou|psnr|ssim|wer"
    r"|cer|top[15]|elbo|fitness|gnorm|grad"
)


@lru_cache(maxsize=65536)
def plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.lower())
    return unicodedata.normalize("NFC", re.sub(r"[\W_]+(?<![\u3099\u309a])", "", letters))


@lru_cache(maxsize=65536)
def leaf(name: str) -> str:
    """`plain`, without a group or a split in front: `time/total_timesteps`, `val_step`."""
    last = re.split(r"[/.](?=.)", name)[-1]
    return plain(re.sub(r"(?i)^(train(ing)?|val|valid|eval|test)[ _-](?=step|iter|epoch)", "", last))


def counter_rank(name: str) -> int | None:
    """Lower is more likely to be the step. None for a name that counts nothing."""
    for rank, names in enumerate(_COUNTERS):
        if plain(name) in names:
            return 2 * rank
        if leaf(name) in names and not name.startswith(("config.", "config/", "args.", "params.")):
            return 2 * rank + (1 if names is GLOBAL_COUNTERS else 5)
    return None


def surely_counts_training(name: str) -> bool:
    """Data sets have frames, rounds and batches too."""
    return counter_rank(name) is not None and leaf(name) not in _WEAK_COUNTERS


@lru_cache(maxsize=65536)
def is_measure(name: str) -> bool:
    """Whether trainings log something of this name."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    if len(words) == 1 and words[0] in HELD_OUT_SPLITS | {"cost", "map"}:  # Everyday words too.
        return False
    return role_of(name) != "other" or "losses" in words or any(map(_MEASURES.fullmatch, words))


def is_named_like_a_log(file_name: str) -> bool:
    words = re.findall(r"[a-z]+", file_name.lower())
    return not _names("log logs metrics history progress stats scalars curve curves loss losses").isdisjoint(
        words
    )
