"""The images of a brief reach the model through each real CLI."""

import os
import random
import shutil
from importlib import import_module

import pytest

from support.images import images_in, png
from support.real.agents import say, workflow

RUNTIMES = ["claude", "codex", "opencode", "pi", "acp"]
if "AGISTER_TEST_EVERY_AGENT" in os.environ:
    RUNTIMES += ["aider", "copilot"]
BRIEF = {
    "params": {"brief": {}},
    "values": {"brief": {"source": "file", "path": "${param.brief}"}},
}


def set_up(box, server, runtime, images):
    cli = import_module(f"support.drivers.{runtime}").Driver(box, server)
    cli.use_model_that_sees()
    for name, data in images.items():
        (box.notes / name).write_bytes(data)
    links = "".join(f"![]({name})\n" for name in images)
    (box.notes / "brief.md").write_text(f"MAKE-IT-SO\n\n{links}")
    return "--param", f"brief={box.notes}/brief.md"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_turn_has_the_images_once_and_in_order(box, server, programs, runtime):
    images = {"now.png": png(10), "wanted.jpg": png(200)}  # a suffix can lie
    brief = set_up(box, server, runtime, images)
    again = {"command": "test -e $NOTES/seen || ! touch $NOTES/seen", "max_attempts": 2}
    workflow(
        box, input=BRIEF, session="resumable", workspace={"access": "read-write"}, verify=again
    )
    server.script(say("FIRST-ANSWER"), say("Done."))

    box.run(*brief)

    first, repair = server.requests
    in_order = sorted if runtime == "aider" else list  # it names each one's file instead
    for request in (first, repair):
        assert in_order(images_in(request.text)) == in_order(images.values())
    assert "MAKE-IT-SO" in first.text
    assert "FIRST-ANSWER" in repair.text
    assert box.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("runtime", ["claude", "codex", "pi"])
def test_the_largest_images_reach_a_sandboxed_fork(box, server, programs, runtime):
    noise = random.Random(0).randbytes
    brief = set_up(box, server, runtime, {f"{n}.png": png(0, 1900, noise) for n in range(4)})
    if not shutil.which("bwrap", path=box.env["PATH"]):
        (box.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    workflow(box, input=BRIEF)
    server.script(say("Seen."))

    box.run(*brief, "--sandbox", "--worktree")

    assert len(images_in(server.requests[0].text)) == 4


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_session_that_goes_on_and_asks_is_given_its_image(box, server, programs, runtime):
    brief = set_up(box, server, runtime, {"a.png": png(1)})
    tools = {"require": ["process.execute"], "ask": ["process.execute"]}
    workflow(box, input=BRIEF, session="resumable", tools=tools, workspace={"access": "read-write"})
    server.script(say("One."), say("Two."))
    box.run(*brief)
    (box.notes / "a.png").write_bytes(png(2))

    box.run(*brief, "--continue", "last")

    assert images_in(server.requests[-1].text) == [png(1), png(2)]
