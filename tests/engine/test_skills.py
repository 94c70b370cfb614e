"""A skill is a folder: installed whole, pinned, and readable by the agent."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from agister.engine.skills.copies import place_of
from agister.policy.tool_calls import is_within_plan
from agister.runtimes.adapters.acp_tools import ToolCalls
from agister.runtimes.protocol import TurnRequest
from agister.settings.skills.folder import read_folder
from support.box import write

pytestmark = pytest.mark.slow

TEXT = "---\nname: forms\ndescription: Use when: forms.\nlicense: MIT\n---\nRead reference.md.\n"
FORMS = {"SKILL.md": TEXT, "reference.md": "RULE-4711\n", "logo.png": b"\x89PNG\0\xff"}
# It finds the folder in its message, as a model would.
READER = r"""
    folder=$(sed -n 's/^The files of the skill forms are in \(.*\), which is .*/\1/p')
    cat "$folder/reference.md"; ls "$folder"
    rm -f "$folder/logo.png"; touch "$folder/stray"
"""


def test_a_skill_is_installed_whole_replaced_whole_and_restored(box):
    source, installed = box.root / "source/skills/forms", box.home / "skills/forms"
    write(source, FORMS | {"LICENSE.txt": "Terms.\n", "scripts/fill": "#!/bin/sh\n"})
    (source / "scripts/fill").chmod(0o755)
    (source / "README.md").symlink_to("reference.md")

    box.cli("install", box.root / "source", "--yes")

    assert (installed / "LICENSE.txt").read_text() == "Terms.\n"
    assert (installed / "logo.png").read_bytes() == FORMS["logo.png"]
    assert (installed / "README.md").read_text() == "RULE-4711\n"
    assert os.access(installed / "scripts/fill", os.X_OK)

    (source / "scripts/fill").unlink()
    stamp = box.cli("install", box.root / "source", "--yes").out.split()[-1]
    assert not (installed / "scripts").exists()
    box.cli("install", "--restore", stamp, "--yes")
    assert os.access(installed / "scripts/fill", os.X_OK)


def test_the_agent_reads_a_pinned_copy_and_any_file_voids_reuse(box):
    folder = box.repo / ".claude/skills/forms"
    write(box.root, {"private": "x"})
    write(folder, FORMS)
    write(Path(box.env["HOME"]), {".agents/skills/forms/SKILL.md": "Farther.\n"})
    (folder / "leak").symlink_to(box.root / "private")
    box.commit({".gitignore": ".claude/\n"})
    box.one_call(READER, skills=["forms"])

    first = box.run()

    assert first.output.split() == ["RULE-4711", *sorted(FORMS)]
    (loaded,) = first.events("SKILL_LOADED")
    (files,) = (each for each in first.call["inputs"] if each["name"] == "skill.forms/")
    assert (loaded["digest"], loaded["files"]) == (files["digest"], 3)
    assert hashlib.sha256(b"RULE-4711\n").hexdigest() in files["value"]
    assert box.run("--reuse", first.id).events("STEP_REUSED")
    assert box.run("--worktree").output == first.output  # the copy has been mended

    write(folder, {"reference.md": "RULE-2\n"})
    assert box.run("--reuse", first.id).output.startswith("RULE-2")

    with (folder / "huge").open("wb") as huge:
        huge.truncate(51 * 1024 * 1024)
    refused = box.cli("check", code=64)
    assert "over the limit of 50 MiB for a skill" in refused.out + refused.err


def test_what_is_left_out_is_listed_with_the_setting_that_lets_it_in(box):
    hook = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    box.files(
        {
            ".mcp.json": '{"mcpServers": {"docs": {"command": "docs"}}}',
            ".claude/skills/forms/SKILL.md": TEXT,
            ".claude/rules/style.md": "Be brief.\n",
            ".claude/agents/a.md": "---\nname: critic\ndescription: Finds fault.\n---\n",
            ".claude/settings.json": {"hooks": hook},
        }
    )
    box.program("claude", "echo 2.1.0")
    box.one_call()
    agent = {"runtime": "claude-code", "inherit": ["rules"]}
    box.settings({"agents/a.yaml": agent})

    shown = box.cli("workflow", "show", "w", "--json").json["left_out"]

    names = {"mcp": ["docs"], "skills": ["forms"], "subagents": ["critic"], "hooks": ["Stop"]}
    assert {each["part"]: each["names"] for each in shown} == names
    assert "hooks: Stop; set `inherit: [rules, hooks]`" in box.cli("workflow", "show", "w").out
    doctor = box.cli("doctor").out
    assert all(f"left out for agent a: {name}" in doctor for (name,) in names.values())

    box.settings({"agents/a.yaml": {"runtime": "pi", "inherit": ["skills", "hooks"]}})
    refused = box.cli("check", code=64)
    assert "pi cannot inherit hooks" in refused.out + refused.err


def test_an_agent_that_cannot_open_files_gets_the_texts_and_a_warning(box):
    write(box.home / "skills/forms", FORMS)
    result = '{"type": "result", "is_error": false, "result": "ok"}'
    box.program("claude", f"[ $1 = -p ] && cat >\"$NOTES/message\"; echo '{result}'")
    box.one_call(skills=["forms"], tools={"allow": []})
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})

    done = box.run()

    assert '<input name="skill.forms/reference.md">\nRULE-4711' in box.note("message")
    assert "of its skills it lacks forms/logo.png" in str(done.json["warnings"])


def test_a_read_is_recorded_however_the_shell_command_quotes_the_path(box):
    names = ["a.md", "b c.md", "it's.md", "run.sh"]
    write(box.home / "skills/forms", FORMS | dict.fromkeys(names, "text"))
    copy = place_of(box.home, read_folder(box.home / "skills/forms", None, []))
    commands = [f'cat "{copy}"/a.md', f"cat {copy}/b\\ c.md", f"cat {copy}/it\\'s.md"]
    commands += [f"cd {copy}\n./run.sh", f'cat "{copy}"/other/reference.md']
    commands.append(json.loads("[" * 490 + "]" * 490))  # too deep to recurse through
    lines = []
    for command in commands:
        use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": "t", "content": "text"}
        lines.append({"type": "assistant", "message": {"content": [use]}})
        lines.append({"type": "user", "message": {"content": [result]}})
    lines.append({"type": "result", "is_error": False, "result": "ok"})
    (box.notes / "lines").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    box.program("claude", 'cat "$NOTES/lines"')
    box.one_call(skills=["forms"])
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})

    assert [event["path"] for event in box.run().events("SKILL_READ")] == names


def test_an_acp_agent_is_allowed_to_read_a_skill_and_not_to_edit_it(tmp_path):
    fields = dict.fromkeys(("model", "effort", "schema", "session", "totals", "max_cost_usd"))
    fields |= {"message": "", "step": "n", "number": 1, "env": {}, "command": (), "script": None}
    fields |= {"cwd": tmp_path / "repo", "scratch": tmp_path, "granted": frozenset()}
    turn = TurnRequest(**fields, primitives=("read", "edit"), also_reads=(tmp_path / "forms",))

    def is_allowed(kind, path):
        call = {"toolCallId": "1", "kind": kind, "locations": [{"path": str(tmp_path / path)}]}
        *_, asked = ToolCalls(turn).ask("1", {"toolCall": call})
        plan = (turn.cwd, turn.primitives, turn.granted, turn.also_reads)
        return is_within_plan(asked.tool, asked.paths, *plan)

    asked = [("read", "forms/a.md"), ("edit", "forms/a.md"), ("read", "forms/../other")]
    assert [is_allowed(*call) for call in asked] == [True, False, False]
