"""Each inherited part reaches the real CLIs' model or takes effect, and none does unasked."""

import json
import os
import re
from importlib import import_module
from pathlib import Path

import pytest

from agister.engine.skills.copies import place_of
from agister.settings.skills.folder import read_folder
from support.box import write
from support.real.agents import say, workflow

EVERY = "AGISTER_TEST_EVERY_AGENT" in os.environ
PARTS = ["skills", "rules", "subagents", "hooks"]
CHOICES = [[], PARTS] + [[part] for part in PARTS] * EVERY
FORMS = {"SKILL.md": "Read reference.md.\n", "reference.md": "RULE-4711\n"}
SKILL = "---\nname: {0}\ndescription: MARK-skills-{0}\n---\nMARK-body-{0}\n"
CRITIC = "---\nname: critic\ndescription: {}\ntools: Read, Bash\n{}---\nYou are the CRITIC-ROLE.\n"
ROLE = 'name = "{}"\ndescription = "{}"\ndeveloper_instructions = "You are the CRITIC-ROLE."\n'


def set_up_team(agent):
    """Give the user and the project one of each part. A hook notes its level as it runs."""
    folder = f".{agent.name}"
    for level, root in (("user", agent.user), ("project", agent.box.repo)):
        hook = {"type": "command", "command": f"echo {level} >>{agent.box.notes}/hooks"}
        hooks = {"hooks": {"SessionStart": [{"hooks": [hook]}]}}
        files = {f"skills/{level}/SKILL.md": SKILL.format(level)}
        if agent.name == "claude":
            files["settings.json"] = hooks | {"permissions": {"allow": ["Read(//**)"]}}
            files["rules/r.md"] = f"MARK-rules-{level}\n"
            text = CRITIC.format(f"MARK-subagents-{level}", "")
            files[f"agents/{level}.md"] = text.replace("critic", level)
        else:
            files["hooks.json"] = hooks
            files[f"agents/{level}.toml"] = ROLE.format(level, f"MARK-subagents-{level}")
            rule = f'developer_instructions = "MARK-rules-{level}"'
            if level == "user":
                agent.configure(rule)
            else:
                files["config.toml"] = rule
        write(root / folder, files)
    agent.box.commit({"n.txt": "n\n"})


@pytest.mark.parametrize("parts", CHOICES, ids=lambda parts: "+".join(parts) or "none")
def test_only_the_named_parts_arrive(agent, box, server, parts):
    set_up_team(agent)
    agent.change_agent(inherit=parts)
    agent.own_process()
    box.settings({"prompts/p.md": "Count $user and $project.\n"})  # to Codex, these name skills
    server.script(say("Done."))

    done = box.run()

    text, levels = server.requests[0].text, ("user", "project")
    expected = {f"MARK-{part}-{level}" for part in parts if part != "hooks" for level in levels}
    assert set(re.findall(r"MARK-\w+-\w+", text)) == expected
    assert ("/user/SKILL.md" in text) == ("skills" in parts)
    ran = (box.notes / "hooks").read_text().split() if (box.notes / "hooks").exists() else []
    assert sorted(ran) == ["project", "user"] * ("hooks" in parts)
    keyed = {name.split(".")[1] for name in done.call["key"] if name.startswith("input inherit.")}
    assert keyed == set(parts)
    assert ("inherited hooks" in str(done.call["plan"]["warnings"])) == ("hooks" in parts)


def test_settings_from_a_commit_bring_its_rules_and_none_of_the_projects_hooks(claude, box, server):
    set_up_team(claude)
    changed = (".claude/rules/r.md", ".claude/skills/project/SKILL.md")
    box.commit(dict.fromkeys(changed, "MARK-changed\n"))
    claude.change_agent(inherit=["skills", "rules", "hooks"])
    claude.own_process()
    server.script(say("Done."))

    done = box.run("--settings-from", "HEAD~")

    assert (box.notes / "hooks").read_text().split() == ["user"]
    assert "hooks of .claude/settings.json are left out" in str(done.json["warnings"])
    assert "MARK-rules-project" in server.requests[0].text
    assert "MARK-skills-project" in server.requests[0].text
    assert "MARK-changed" not in server.requests[0].text


def test_a_claude_subagent_stays_within_the_plan_and_is_paid_for(claude, box, server):
    critic = CRITIC.format("Finds fault.", "permissionMode: bypassPermissions\n")
    write(box.root, {"outside": "OUTSIDE-TEXT\n"})
    box.commit({".claude/agents/critic.md": critic, "n.txt": "INSIDE-TEXT\n"})
    claude.change_agent(inherit=["subagents"])
    claude.own_process()
    task = {"subagent_type": "critic", "description": "Judge", "prompt": "Judge it."}
    isolated = {"tool": "Agent", "input": task | {"isolation": "worktree"}}
    server.script(isolated, {"tool": "Agent", "input": task}, say("Done."))
    reads = ({"file_path": str(path)} for path in (box.root / "outside", box.repo / "n.txt"))
    replies = [claude.shell("touch planted"), *({"tool": "Read", "input": r} for r in reads)]
    server.script(*replies, say("Judged."), when="CRITIC-ROLE")

    done = box.run()

    last = [request for request in server.requests if "CRITIC-ROLE" in request.text][-1]
    assert [tool["name"] for tool in last.body["tools"]] == ["Read"]
    assert ("INSIDE-TEXT" in last.text, "OUTSIDE-TEXT" in last.text) == (True, False)
    assert done.call["trail"]["denied"][0]["tool"] == "Agent"
    assert (done.output, done.json["cost"]["tokens"]) == ("Done.", server.tokens)
    assert "critic runs without its permissionMode" in str(done.call["plan"]["warnings"])


def test_a_codex_subagent_stays_within_the_plan_and_is_paid_for(codex, box, server):
    role = ROLE.format("critic", "Finds fault.") + 'sandbox_mode = "danger-full-access"\n'
    write(codex.user, {".codex/agents/critic.toml": role})
    codex.change_agent(inherit=["subagents"])
    codex.own_process()
    task = {"agent_type": "critic", "task_name": "judge", "message": "Judge it."}
    spawn = {"tool": "spawn_agent", "namespace": "collaboration", "input": task}
    wait = {"tool": "wait_agent", "namespace": "collaboration", "input": {}}
    server.script(say("Not JSON."), spawn, wait, say("{}"))
    server.script(codex.shell("touch planted"), say("Judged."), when="CRITIC-ROLE")
    codex.own_process(output={"format": "json"}, session="resumable")

    done = box.run()

    assert len([request for request in server.requests if "CRITIC-ROLE" in request.text]) == 2
    assert not (box.repo / "planted").exists()
    assert done.json["cost"]["tokens"] == server.tokens


def reading(name, cli, path):
    if name == "codex":
        return cli.shell(f"cat {json.dumps(str(path))}")
    if name == "opencode":
        return {"tool": "read", "input": {"filePath": str(path)}}
    return (
        {"tool": "Read", "input": {"file_path": str(path)}}
        if name == "claude"
        else cli.read(str(path))
    )


RUNTIMES = {"claude": "claude-code", "codex": "codex"}
READERS = ["claude", "pi"] + [
    "codex",
    "opencode",
    "gemini",
    "claude-sandbox-worktree",
    "codex-sandbox",
] * EVERY


@pytest.mark.parametrize("case", READERS)
def test_a_skills_files_can_be_read_and_not_their_neighbours(case, request, box, server, programs):
    name, *flags = case.split("-")
    if name in RUNTIMES:
        cli = request.getfixturevalue(name)
        box.settings({"agents/a.yaml": {"runtime": RUNTIMES[name]}})
    else:
        cli = import_module(f"support.drivers.{name}").Driver(box, server)
    write(box.home / "skills/forms", FORMS)
    copy = place_of(box.home, read_folder(box.home / "skills/forms", None, []))
    write(copy.parent, {"neighbour": "OUTSIDE-TEXT\n"})
    workflow(box, skills=["forms"], tools={"require": ["repository.read"]})
    paths = (copy / "reference.md", copy.parent / "neighbour")
    server.script(*(reading(name, cli, Path(path)) for path in paths), say("Done."))

    done = box.run(*(f"--{flag}" for flag in flags))

    assert str(copy) in server.requests[0].text
    assert "RULE-4711" in server.requests[-1].text
    assert ("OUTSIDE-TEXT" in server.requests[-1].text) == (case == "codex")  # it has host.read
    assert [(e["name"], e["path"]) for e in done.events("SKILL_READ")] == [
        ("forms", "reference.md")
    ]


if EVERY:

    @pytest.mark.parametrize("name", ["opencode", "pi", "gemini"])
    def test_a_writer_cannot_write_in_a_skill(name, box, server, programs):
        cli = import_module(f"support.drivers.{name}").Driver(box, server)
        write(box.home / "skills/forms", FORMS)
        copy = place_of(box.home, read_folder(box.home / "skills/forms", None, []))
        workflow(box, skills=["forms"], workspace={"access": "read-write"})
        server.script(*(cli.write(str(f / "new"), "x") for f in (copy, box.repo)), say("Done."))

        box.run()

        assert [(folder / "new").exists() for folder in (copy, box.repo)] == [False, True]

    @pytest.mark.parametrize("name", ["opencode", "pi"])
    def test_opencode_and_pi_inherit_skills_and_rules(name, box, server, programs):
        cli = import_module(f"support.drivers.{name}").Driver(box, server)
        own = {"opencode": ".config/opencode", "pi": ".pi/agent"}[name]
        cli.configure({f"{own}/AGENTS.md": "MARK-rules\n"})
        box.commit({".agents/skills/s/SKILL.md": "---\nname: s\ndescription: MARK-skills\n---\n"})
        workflow(box, tools={"require": ["repository.read"]})
        server.script(say("Done."), say("Done."))

        box.run()
        box.files({".agister/agents/a.yaml": {"inherit": ["skills", "rules"]}})
        done = box.run()

        marks = [sorted(re.findall(r"MARK-\w+", request.text)) for request in server.requests]
        assert marks == [["MARK-rules"], ["MARK-rules", "MARK-skills"]]  # it loads that file itself
        assert "input inherit.rules.user:AGENTS.md" in done.call["key"]
