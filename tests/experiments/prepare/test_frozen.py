"""An attempt reads its settings from the bundle: neither today's, nor its commit's."""

import asyncio
import json
import shutil

import pytest

from agister.common.errors import AgisterError
from agister.engine.launcher import InProcess
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.model import slots_of
from agister.experiments.prepare.request import frozen_request
from support.box import write
from support.experiments import layer, prepared, task, tiny_repository, write_experiment

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_the_box(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)


def attempt(box, bundle, slot):
    make_checkout(bundle, slot.task, checkout := box.root / "attempt" / "checkout")
    frozen_request(bundle, slot, checkout)  # as a resume asks again
    request = frozen_request(bundle, slot, checkout)
    return asyncio.run(_to_its_end(box, request)).result, checkout


async def _to_its_end(box, request):
    return await (await InProcess(box.home).start(request)).wait()


def settings(word):
    """All kinds of file that a plan may use, each of which says this word."""
    process = {
        "input": {"params": {"brief": {}}, "values": {"brief": {"source": "param"}}},
        "workspace": {"access": "read-write"},
        "skills": ["own", "teams"],
        "guidance": ["nested/style"],
        "prompt": "base",
        "verify": "verify:repo",
    }
    child = {"uses": "workflow:child", "with": {"brief": "${param.brief}"}}
    return {
        ".agister/workflows/parent.yaml": {"input": {"params": {"brief": {}}}, "steps": [child]},
        ".agister/workflows/child.yaml": {"call": {"uses": "process:work", "agent": "script"}},
        ".agister/processes/base.yaml": process,
        ".agister/processes/work.yaml": {"extends": "process:base", "prompt": "work"},
        ".agister/layer.yaml": {"prompts": ["docs"]},
        "docs/nested/style.md": f"{word} guidance\n",
        "try/new/prompts/work.md": f"{word} prompt\n",
        ".agister/skills/own/SKILL.md": f"{word} skill\n",
        ".agister/skills/own/notes.txt": f"{word} notes\n",
        ".claude/skills/teams/SKILL.md": f"{word} team skill\n",
        ".agister/agents/script.toml": "runtime = 'command'\n"
        "command = ['sh', '.agister/my bin/agent.sh']\n",
        ".agister/my bin/agent.sh": 'cat > seen.txt; . "$(dirname "$0")/lib.sh"; echo done\n',
        ".agister/my bin/lib.sh": f"echo {word} library >> seen.txt\n",
        ".agister/my bin/unused.sh": "true\n",
        ".agister/verifies/repo.yaml": {"command": "cd .agister/checks && sh all.sh"},
        ".agister/checks/all.sh": f"grep -q '{word} library' ../../seen.txt\n",
    }


def test_an_attempt_has_only_what_was_frozen(box):
    tiny_repository(box)
    old = {".agister/agents/script.yaml": "broken: [", ".agister/experiments/trial.yaml": "old"}
    base = box.commit(settings("old") | old)
    box.files(settings("frozen") | {".agister/agents/script.yaml": None})
    box.settings({"processes/work.yaml": {"input": {"instruction": "frozen home"}}})
    layer(box, {"processes/work.yaml": {"extends": "process:base", "prompt": "work"}})
    write_experiment(box, [task(base)], {"new": {"workflow": "parent", "settings": "try/new"}})
    bundle, plan = prepared(box)
    (slot,) = slots_of(plan.sealed)
    assert not [path for path in slot.variant.settings if "unused" in path or "solve" in path]
    assert "repository/skills/own/notes.txt" in slot.variant.settings

    box.files(settings("live"))
    box.settings({"processes/work.yaml": "broken: [", "prompts/work.md": "live\n"})
    (laid_out,) = bundle.folder.glob("settings/*/variant")
    write(laid_out, {"prompts/work.md": "edited\n", "processes/work.yaml": "broken: ["})
    result, checkout = attempt(box, bundle, slot)
    assert result.status == "completed", result.error
    seen = (checkout / "seen.txt").read_text()
    for part in ("home", "prompt", "guidance", "skill", "team skill", "library"):
        assert f"frozen {part}" in seen
    assert box.git("status", "--porcelain", cwd=checkout) == "?? seen.txt"
    assert not {"try", ".agister"} & {path.split("/")[0] for path in bundle.tree(slot.task.tree)}
    assert not (checkout / ".agister/graders").exists()

    box.settings({"service.yaml": {"max_timeout": 1, "max_verify_attempts": "x"}})
    assert "service.yaml" in attempt(box, bundle, slot)[0].error.message


def test_a_command_gets_its_task_as_text_and_never_runs_a_changed_script(box):
    base = tiny_repository(box)
    box.settings({"bin/solve.sh": 'cat > input.json; printf %s "$AGISTER_PARAM_BRIEF" > brief\n'})
    text = {"brief": "$(touch x) ${param.y} '\"\n", "long": "x" * 200_000}
    variant = {"command": 'sh "$AGISTER_HOME/bin/solve.sh"', "params": {"n": [1]}}
    write_experiment(box, [task(base, text=text, params={"n": 0})], {"plain": variant})
    bundle, plan = prepared(box)
    (slot,) = slots_of(plan.sealed)
    result, checkout = attempt(box, bundle, slot)
    assert sorted(result.files_changed) == ["brief", "input.json"]
    assert json.loads((checkout / "input.json").read_text()) == text | {"n": [1]}
    assert (checkout / "brief").read_text() == text["brief"]

    shutil.rmtree(box.home / "bin")
    with pytest.raises(AgisterError, match=r"bin/solve\.sh changed since"):
        frozen_request(bundle, slot, checkout)
    write_experiment(box, [task(base)], {"cheat": {"command": "sh .agister/graders/check.sh"}})
    assert "is a grader's file" in box.cli("experiment", "prepare", "trial", code=64).err


def test_a_graders_folder_set_up_and_server_are_frozen_and_kept_apart(box):
    base = tiny_repository(box)
    servers = {"notes": {"command": "sh", "args": [".agister/notes.sh"]}, "other": {"url": "x"}}
    box.files({".mcp.json": {"mcpServers": servers}})
    layer(box, {"goals.yaml": {"setup": "sh .agister/setup.sh", "setup_timeout": 9}})
    layer(box, {"setup.sh": "true\n", "notes.sh": "true\n", "hidden/a/test.sh": "false\n"})
    layer(box, {"mcp/notes.yaml": {"grants": ["repository.read"]}})
    box.settings({"processes/solve.yaml": {"mcp": ["notes"]}})
    grader = {"command": "sh .agister/graders/check.sh", "files": {"tests": "hidden"}}
    write_experiment(box, [task(base, grader=grader), task(base, "bare", setup="")])
    bundle, plan = prepared(box)
    (first, bare), files = plan.sealed.tasks, plan.sealed.variants[0].settings
    assert first.grader.files.keys() == {"tests/a/test.sh", ".agister/graders/check.sh"}
    assert (first.setup_timeout, bare.setup) == (9, None)
    assert bundle.tree(first.tree).keys() - bundle.tree(bare.tree).keys() == {".agister/setup.sh"}
    assert "worktree/.agister/notes.sh" in files
    del servers["other"]
    assert json.loads(bundle.read_blob(files[".mcp.json"].digest)) == {"mcpServers": servers}
