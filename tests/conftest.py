import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test may see or change the user's own settings or cache."""
    monkeypatch.setenv("RUNVIEW_CONFIG_DIR", str(tmp_path_factory.mktemp("config")))
    monkeypatch.setenv("RUNVIEW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real runs is not beside the checkout")
    return CORPUS
