from functools import partial

import pytest

from support.grading import GradedTask, enter


@pytest.fixture
def new_task(box, monkeypatch):
    enter(box, monkeypatch)
    return partial(GradedTask, box)
