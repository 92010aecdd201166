import sys

import pytest

from tests.capture import fake_nvml


def _build(tmp_path_factory, **options):
    if sys.platform != "linux":
        pytest.skip("The stand-in NVML library needs Linux's loader")
    return fake_nvml.build(tmp_path_factory.mktemp("nvml"), **options)


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return _build(tmp_path_factory)


@pytest.fixture(scope="session")
def old_driver(tmp_path_factory):
    return _build(tmp_path_factory, old_driver=True)
