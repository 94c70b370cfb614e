"""Mine Agister's own history. It takes minutes, so it runs only when it is asked for."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from support.mining import scores, use_replay_variants

ROOT = Path(__file__).parents[3]
# Commits whose tests are quick. Both come before the release ab7f6bf, so their ids are fixed.
SINCE, UNTIL = "8c41ffbe^", "a10129c1"
TESTS = ".venv/bin/python -m pytest -q -k 'not sweep'"


def own_environment():
    """Spell a set-up whose Python has these packages, and the checkout's Agister.

    PYTHONPATH would not do: the tests start Agister with only variables of their own.
    """
    python, packages = shlex.quote(sys.executable), shlex.quote(sysconfig.get_path("purelib"))
    path_file = f".venv/lib/python{sysconfig.get_python_version()}/site-packages/own.pth"
    listing = rf"""printf '%s\n' "$PWD/src" {packages}"""
    return f"{python} -m venv --without-pip .venv && {listing} > {path_file}"


def agister(box, *words):
    process = box.start("experiment", *words, "--json", env={"PATH": os.environ["PATH"]}).process
    out, err = process.communicate()
    assert process.returncode == 0, (out + err).decode()
    print(out.decode())
    return json.loads(out)


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.skipif(not os.environ.get("AGISTER_TEST_OWN_HISTORY"), reason="it takes minutes")
def test_five_tasks_that_the_real_fix_passes_and_no_work_does_not(box):
    shutil.rmtree(box.repo)
    box.git("clone", "-q", "--no-local", ROOT, box.repo, cwd=box.root)
    box.git("remote", "remove", "origin")
    box.git("checkout", "-q", UNTIL)

    options = ("--limit", "5", "--command", TESTS, "--setup", own_environment())
    assert len(agister(box, "mine", "--since", SINCE, *options)["kept"]) == 5

    use_replay_variants(box)
    assert scores(agister(box, "run", "mined", "--parallel", "2")) == {
        "real": (5, 5),
        "idle": (0, 5),
    }
    # The Agister that runs all this has every fix, and even a sandbox must show it.
    receipts = [json.loads(path.read_text()) for path in box.home.glob("bundles/**/receipt.json")]
    assert len(receipts) == 10
    assert all(receipt["within_reach"] for receipt in receipts)
