import pytest


@pytest.fixture(autouse=True)
def release_held_variants(request):
    """Let a detached worker end by itself, even if the test failed."""
    box = request.getfixturevalue("box") if "box" in request.fixturenames else None
    yield
    if box:
        (box.notes / "go").touch()
