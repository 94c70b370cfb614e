"""A fork of a preloaded Python must do for a test what a new Python does."""

import pytest

SEEN = """
    cat > /dev/null
    { pwd; echo "$GIVEN ${LEFT_OUT-unset}"; } > "$NOTES/seen"
    python3 -c "import psutil; print(psutil.Process($PPID).cmdline()[-1])" > "$NOTES/last word"
    kill -9 $PPID
"""


@pytest.mark.slow
@pytest.mark.parametrize(("preload", "last_word"), [("", "--json"), ("1", "server.py")])
def test_a_command_gets_its_folder_and_variables_and_gives_its_streams_and_exit_code(
    box, monkeypatch, preload, last_word
):
    monkeypatch.setenv("AGISTER_TEST_PRELOAD", preload)
    monkeypatch.setattr(box, "env", {k: v for k, v in box.env.items() if "COVERAGE" not in k})
    box.one_call(SEEN)
    assert "usage" in box.cli("--help", env={"LEFT_OUT": "set"}).out.lower()
    assert "nö-such" in box.cli("nö-such", code=64).err

    box.run(env={"GIVEN": "gïven"}, code=-9)

    assert box.note("seen") == f"{box.repo}\ngïven unset"
    assert box.note("last word").endswith(last_word)
