import subprocess

import pytest

from viewer.cli import main


@pytest.fixture
def runview(capsys):
    """The command, in this process. An unexpected exception is raised, not turned into a line."""

    def call(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(words, status, *capsys.readouterr())

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNVIEW_DEBUG", "1")
        yield call
