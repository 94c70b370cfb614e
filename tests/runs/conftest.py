import pytest

from support.runs import finished_run


@pytest.fixture(scope="session")
def sample(tmp_path_factory, tools, template):
    return finished_run(tmp_path_factory.mktemp("sample").resolve(), tools, template)
