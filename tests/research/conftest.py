import pytest

from support.mock_web import MockWeb


@pytest.fixture
def web():
    with MockWeb() as mock:
        yield mock
