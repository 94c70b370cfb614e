import pytest

from support.advice import User, has_words
from support.box import Box


def pytest_configure(config):
    config.addinivalue_line("markers", "follows(*sites): follows the advice given at these sites")


@pytest.fixture
def box(tmp_path, tools, template):
    (root := tmp_path.resolve() / "it's mine").mkdir()
    box = Box(root, tools, template)
    yield box
    box.close()


@pytest.fixture
def user(box):
    return User(box)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Check that a test followed each site that it claims, and never used the wrong home."""
    result = yield
    if user := item.funcargs.get("user"):
        assert not user.other_home.exists(), "a command was advised without its --home"
        for site in (site for mark in item.iter_markers("follows") for site in mark.args):
            words = site.partition(": ")[2].strip("?")
            assert any(has_words(line, words) for line in user.followed), f"not followed: {site}"
    return result
