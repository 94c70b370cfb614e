import pytest

from support.confined import Place


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.delenv("AGISTER_SANDBOX_TOOL", raising=False)
    return Place(tmp_path.resolve())
