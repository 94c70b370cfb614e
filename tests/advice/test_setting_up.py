"""Advice about home, the repository's settings and the agents' programs."""

import re
import shutil
from pathlib import Path

import pytest

from agister.runtimes import ADAPTERS, adapter_named
from support.advice import follows
from support.box import write
from support.faults.signal_at_file_operation import tripwire

pytestmark = pytest.mark.slow

PINNED = "".join(
    (Path(__file__).parents[1] / "agents" / name).read_text()
    for name in ("run", "install-python-agents")
)
IMPLEMENT = ("run", "implement_default", "--text", "brief=Do it")


@follows(
    "cli/commands/check.py report_lines: agister init",
    "cli/commands/settings.py _list: agister init",
)
@pytest.mark.parametrize(
    ("words", "code", "line"),
    [
        (["check"], 0, "no workflow"),
        (["workflow", "list"], 0, "no workflow"),
    ],
)
def test_init_installs_the_examples(user, words, code, line):
    text = user.types(*words, code=code).text
    user.follows(text[text.index(line) :], "agister init")
    assert line not in user.types(*words, code=None).text
    assert "implement_default" in user.types("workflow", "list").out


@follows(
    "cli/commands/init.py _init_home: agister init",
    "cli/commands/init.py _init_repository: agister run",
)
def test_each_step_of_the_first_use_leads_to_the_next(box, user):
    box.commit({"Makefile": b"test:\n\ttrue\n"})
    first = user.types("init", "--yes").text
    box.agent("default", "echo done")
    user.place = box.repo  # "next, in a repository"
    second = user.follows(first, "agister init --repo")
    assert "completed" in user.follows(second, "agister run")


@follows(
    "plan/documents/process.py load_verification: agister init",
    "operations/setting_up/doctor.py _repository: agister init",
    "operations/setting_up/init.py _detect: agister init",
)
@pytest.mark.parametrize(("words", "code"), [(IMPLEMENT, 3), (["doctor"], 0)])
def test_init_repo_gives_a_repository_its_check(box, user, words, code):
    user.types("init", "--yes")
    box.agent("default", "echo done")
    asked = user.follows(user.types(*words, code=code).text, "agister init --repo", code=64)
    written = user.follows(asked, "agister init --command", fill={"...": "ls"})
    user.follows(written, "agister run")
    user.types(*IMPLEMENT)


@follows("operations/setting_up/init.py _root_of: git init")
def test_git_init_makes_the_repository(box, user):
    shutil.rmtree(box.repo / ".git")
    words = ("init", "--repo", "--yes", "--command", "true")
    user.follows(user.types(*words, code=3).text, "git init")
    user.types(*words)


@follows("plan/documents/goals.py check_goals: agister init")
def test_init_binds_the_skills_that_a_repositorys_goals_lack(box, user):
    box.files({".agister/goals.yaml": "setup: ls\n", ".agister/verifies/repo.yaml": "command: ls"})
    text = user.types("check").text
    user.follows(text[text.index("binds no skill") :], "agister init")
    assert "binds no skill" not in user.types("check").text


@follows("operations/setting_up/doctor.py _settings: agister check")
def test_check_shows_the_problems_that_doctor_counts(box, user):
    box.files({".agister/agents/a.yaml": "["})
    text = user.types("doctor", code=1).text
    assert "a.yaml" in user.follows(text, "agister check", code=64)


@follows(
    "cli/commands/install.py offer: agister install",
    "operations/setting_up/doctor.py _home: agister install",
    "settings/layers.py find_layers: agister install",
)
@pytest.mark.parametrize("told_by", ["install", "doctor", "check"])
def test_restore_undoes_an_install(box, user, told_by):
    box.settings({"prompts/a.md": "Old.\n"})
    write(box.root / "new", {"prompts/a.md": "New.\n", "skills/b/SKILL.md": "New.\n"})
    install = ("install", box.root / "new", "--yes")
    if told_by == "install":
        text = user.types(*install).text
    else:
        user.types(*install, env=tripwire(box, box.home / "skills", 1, 9), code=-9)
        text = user.types(told_by, code=None).text
    user.follows(text, "agister install --restore")
    assert (box.home / "prompts/a.md").read_text() == "Old.\n"
    assert "cut off" not in user.types("doctor", code=None).text


@follows("engine/agent/agent_cli.py locate: chmod")
def test_chmod_lets_an_agents_script_start(box, user):
    box.one_call()
    box.commit({"my agent": "#!/bin/sh\necho done\n"})
    box.settings({"agents/a.yaml": {"runtime": "command", "command": ["./my agent"]}})
    user.follows(user.types("run", "w", code=3).text, "chmod")
    user.types("run", "w")


@follows("engine/agent/agent_cli.py locate: ?", "operations/setting_up/doctor.py _agent: ?")
@pytest.mark.parametrize(
    "runtime", [name for name in ADAPTERS if adapter_named(name).CAPABILITIES.install]
)
def test_an_installer_is_asked_for_the_package_that_the_agent_tests_install(box, user, runtime):
    """A stand-in takes the installer's place. `make test-agents` installs these very packages."""
    program = adapter_named(runtime).CAPABILITIES.command[0]
    for installer in ("npm", "uv"):
        box.program(installer, 'for last; do :; done; echo "$last" > "$NOTES/package"')
    box.one_call()
    box.settings({"agents/a.yaml": {"runtime": runtime}})

    def finding():
        found = user.types("doctor", "--json", code=None).json["checks"]
        return next(each for each in found if each["name"] == program)

    for text in (user.types("run", "w", code=3).text, finding()["fix"]):
        user.follows(text, "install")
        pinned = re.search(rf"[ \"]{re.escape(box.note('package'))}(?:@|==)([\d.]+)", PINNED)
        assert pinned

    box.program(program, "echo 999.0.0")
    user.follows(finding()["fix"], "install")
    assert pinned[1].startswith(box.note("package").rpartition("@")[2] + ".")
    box.program(program, f"echo {pinned[1]}")
    assert "(verified)" in finding()["detail"]


@follows("cli/parser.py __init__: ?")
@pytest.mark.parametrize("words", [["runs", "show"], ["goals", "add", "--odd"]])
def test_a_usage_error_points_to_help(user, words):
    assert "usage:" in user.follows(user.types(*words, code=64).text, "agister --help")
