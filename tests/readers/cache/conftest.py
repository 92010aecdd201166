import pytest

from viewer.readers.cache import slot
from viewer.readers.cache.slot import Slot


@pytest.fixture
def hits(monkeypatch):
    """Files of any size are cached. Gives, for each file that was last looked up, whether it was there."""
    found, restore = {}, Slot.restore

    def spy(self, following):
        reader = restore(self, following)
        found[self.path] = reader is not None
        return reader

    monkeypatch.setattr(slot, "MIN_BYTES", 0)
    monkeypatch.setattr(Slot, "restore", spy)
    return found
