import os
import tempfile

import pytest

from agister.experiments.bundle import Bundle


@pytest.fixture
def bundle(box, monkeypatch):
    """A new bundle. This process gets the box's variables."""
    for name in os.environ.keys() - box.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", None)
    return Bundle(box.home / "bundles/e")
