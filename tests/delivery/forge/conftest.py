import os

import pytest

from agister.delivery.forge.connect import forge_for
from agister.delivery.forge.model import ForgeProject


@pytest.fixture
def connect(box, monkeypatch):
    """Return a function that gives a mock's `Forge`. It sees only the box's variables."""

    def forge_of(mock):
        monkeypatch.setattr(os, "environ", dict(box.env))
        return forge_for(ForgeProject(kind=mock.kind, host=mock.host, path=mock.path))

    return forge_of
