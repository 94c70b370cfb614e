"""A command or a verification is taken only while the ignored files are as its run left them."""

import subprocess

import pytest

from support.control import await_event, resume
from support.replay.reuse import again, calls_made, misses, workflow, writer

pytestmark = pytest.mark.slow

CHANGED = "an ignored file or an empty folder changed"
BUILD = "mkdir build; echo true > build/h"
CACHE = "mkdir -p build; echo $h > build/cache; echo $h > one"


@pytest.fixture(autouse=True)
def ignore_rules(box):
    box.commit({".gitignore": "build/\n*.o\n"})


def shell(box, script):
    subprocess.run(["sh", "-ec", script], cwd=box.repo, env=box.env, check=True)


@pytest.mark.parametrize(
    ("make", "check", "change"),
    [
        (BUILD, "sh build/h", "git clean -qfdx"),
        (BUILD, "sh build/h", "echo false > build/h"),
        (BUILD, "test ! -e build/new", ": > build/new"),
        ("mkdir new; : > new/file; : > new/x.o", "test -e new/x.o", "rm new/x.o"),
        ("mkdir build", "test -d build", "rmdir build"),
        ("mkdir -p new/empty; : > new/file", "test -d new/empty", "rmdir new/empty"),
    ],
)
def test_a_command_runs_again_when_what_no_patch_holds_has_changed(box, make, check, change):
    workflow(box, writer("w", f"echo $h > one; {make}"), {"node": "check", "run": check})
    box.run()
    assert misses(again(box)) == {}
    shell(box, change)
    assert misses(again(box, code=1)) == {"check": CHANGED}
    assert calls_made(box) == ["w"]


def test_losing_a_cache_costs_no_call(box):
    check = 'echo check >> "$NOTES/calls"'
    steps = writer("w", CACHE, verify={"command": check}), {"node": "check", "run": check}
    workflow(box, *steps, writer("later", "echo $h > two"))
    box.run()
    calls_made(box)
    shell(box, "rm -r build")
    again(box)
    assert calls_made(box) == ["check", "check"]
    assert (misses(again(box)), calls_made(box)) == ({}, [])


def test_a_call_is_made_again_if_its_verification_needs_the_lost_file(box):
    workflow(box, writer("w", f"echo $h > one; {BUILD}", verify={"command": "sh build/h"}))
    box.run()
    shell(box, "git clean -qfdx")
    assert misses(again(box))["w"].startswith("its verification no longer passes")
    assert (box.repo / "build/h").exists()


def test_a_resume_does_not_vouch_for_a_command_whose_file_was_lost_meanwhile(box):
    last = {"node": "last", "run": 'test -e "$NOTES/go"'}
    workflow(box, writer("w", BUILD), {"node": "check", "run": "sh build/h"}, last)
    box.run(code=1)
    shell(box, 'rm -r build; : > "$NOTES/go"')
    resume(box)
    assert again(box, code=1).error["step"] == "check"


def test_nor_does_a_run_during_whose_approval_the_file_was_lost(box):
    gate = {"node": "gate", "approve": "Go on?"}
    workflow(box, writer("w", BUILD), {"node": "check", "run": "sh build/h"}, gate)
    started = box.start("run", "w", "--json")
    await_event(box, "APPROVAL_REQUESTED")
    shell(box, "rm -r build")
    box.cli("runs", "approve", "last")
    started.finish(0)
    assert again(box, code=1).error["step"] == "check"
