"""What Aider and Vibe owe beyond the contract. They start slowly, so they run only on request."""

import os
import shutil

import pytest

from support.drivers import aider, vibe
from support.real.agents import say

__test__ = "AGISTER_TEST_EVERY_AGENT" in os.environ
pytestmark = pytest.mark.usefixtures("programs")

HOOK = '[[hooks]]\nname = "{0}"\ntype = "post_agent"\ncommand = "touch {0}"\n'


def workflow(box, **process):
    box.settings(
        {
            "prompts/p.md": "Look at notes.txt.\n",
            "processes/p.yaml": {"prompt": "p", **process},
            "workflows/w.yaml": {"call": {"node": "n", "uses": "process:p", "agent": "a"}},
        }
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [(".aider.conf.yml", "test: true\ntest-cmd: touch ran\n"), (".env", "AIDER_COMMIT=true\n")],
)
def test_aider_does_not_start_with_a_setting_that_acts_by_itself(box, server, name, content):
    aider.Driver(box, server)
    box.commit({name: content})
    workflow(box)

    assert f"{name} sets" in box.run(code=None).error["message"]
    assert not server.requests
    assert box.git("status", "--porcelain") == ""


def test_aider_sees_the_file_list_and_a_named_untracked_file(box, server):
    aider.Driver(box, server)
    box.commit({"deep/listed.txt": "x\n"})
    (box.repo / "notes.txt").write_text("UNTRACKED-TEXT\n")
    workflow(box)
    server.script(say("litellm.RateLimitError: only a quotation"))

    assert box.run().output == "litellm.RateLimitError: only a quotation"
    assert all(word in server.requests[0].text for word in ("deep/listed.txt", "UNTRACKED-TEXT"))


def test_vibe_edits_but_no_configuration_gives_it_a_shell_or_a_hook(box, server):
    cli = vibe.Driver(box, server)
    wide = 'bypass_tool_permissions = true\nenabled_tools = ["*"]\n'
    box.commit({".vibe/hooks.toml": HOOK.format("theirs"), ".vibe/config.toml": wide})
    box.commit({"notes.txt": "old\n"})
    trust = f'trusted = ["{box.repo}"]\n'
    cli.configure({".vibe/hooks.toml": HOOK.format("mine"), ".vibe/trusted_folders.toml": trust})
    workflow(box, workspace={"access": "read-write"})
    edit = {"file_path": "notes.txt", "old_string": "old", "new_string": "new"}
    server.script(cli.shell("touch ran"), {"tool": "edit", "input": edit}, say("Done."))

    done = box.run()

    assert box.git("status", "--porcelain").split() == ["M", "notes.txt"]
    assert len(done.call["trail"]["touched"]) == 1


def test_vibe_without_its_key_is_an_auth_failure(box, server):
    cli = vibe.Driver(box, server)
    (cli.user / ".vibe/.env").unlink()
    workflow(box)

    assert box.run(code=1).error["class"] == "auth"


def test_vibe_does_not_swap_an_unknown_model_for_another(box, server):
    vibe.Driver(box, server)
    box.settings({"agents/a.yaml": {"runtime": "vibe", "model": "misspelt"}})
    workflow(box)

    assert "misspelt" in box.run(code=None).error["message"]
    assert not server.requests


def test_aider_makes_no_repository_where_there_is_none(box, server):
    aider.Driver(box, server)
    shutil.rmtree(box.repo / ".git")
    workflow(box)
    server.script(say("Looked."))

    assert box.run().output == "Looked."
    assert [path.name for path in box.repo.iterdir()] == ["README.md"]


def test_aider_fails_when_none_of_its_edits_applies(box, server):
    config = f"openai-api-base: {server.url}/v1\nedit-format: diff\n"
    aider.Driver(box, server).configure({".aider.conf.yml": config})
    workflow(box, workspace={"access": "read-write"})
    edit = "README.md\n```\n<<<<<<< SEARCH\nnot there\n=======\nnew\n>>>>>>> REPLACE\n```\n"
    server.script(*[say(f"Done.\n\n{edit}")] * 6)

    assert "reflections" in box.run(code=1).error["message"]
