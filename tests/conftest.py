import pytest

from support.program import SHARED, Program


@pytest.fixture
def edgeinfer():
    return Program("host")


@pytest.fixture
def shared():
    if not (SHARED / "models").is_dir():
        pytest.skip(f"{SHARED} is not there")
    return SHARED
