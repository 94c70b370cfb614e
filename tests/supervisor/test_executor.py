"""Every program of a run starts through its executor, which an installed package can supply."""

import json

import pytest

from support.box import write
from support.worktrees import WRITER

# It marks what it starts, so a program that got past it would note an empty line.
PLUGIN = """
    import json, os
    from agister.supervisor.executor import LocalExecutor

    class Marking(LocalExecutor):
        async def run(self, program, *rest):
            with open(os.environ["NOTES"] + "/seen", "a") as seen:
                print(json.dumps(list(program.argv)), file=seen)
            return await super().run(program._replace(env={**program.env, "VIA": "yes"}), *rest)
"""


def noting(name):
    return f'echo "{name} $VIA" >> "$NOTES/ran"'


@pytest.fixture
def marking(box):
    entry_points = "[agister.executors]\nmarking = marking:Marking\nbroken = marking:Missing\n"
    files = {
        "marking.py": PLUGIN,
        "marking-1.dist-info/METADATA": "Name: marking\nVersion: 1\n",
        "marking-1.dist-info/entry_points.txt": entry_points,
    }
    write(box.root / "site", files)
    return {"PYTHONPATH": str(box.root / "site"), "AGISTER_EXECUTOR": "marking"}


def test_it_sees_agents_probes_verifications_commands_and_exec(box, marking):
    verify = {"command": noting("verification"), "baseline": True}
    box.one_call(f"{noting('agent')}; echo 1 > made; echo done", **WRITER | {"verify": verify})
    box.program("claude", f'{noting("claude $1")}; echo "2.1.0 (Claude Code)"')
    steps = [
        {"node": "call", "uses": "process:p", "agent": "a"},
        {"node": "group", "parallel": {"steps": [{"node": "c", "run": noting("command")}]}},
        {"node": "real", "uses": "process:read", "agent": "claude", "on_failure": "continue"},
    ]
    box.settings(
        {
            "agents/claude.yaml": {"runtime": "claude-code"},
            "processes/read.yaml": {"prompt": "p"},
            "workflows/w.yaml": {"steps": steps},
        }
    )

    box.run(env=marking)
    box.cli("exec", "--", "sh", "-c", noting("exec"), env=marking)

    ran = (box.notes / "ran").read_text().splitlines()
    seen = [json.loads(line) for line in (box.notes / "seen").read_text().splitlines()]
    assert {line.split()[0] for line in ran} == {
        *("agent", "verification", "command", "claude", "exec")
    }
    assert "claude --version yes" in ran
    assert [line for line in ran if not line.endswith(" yes")] == []
    syntax_checks = [argv for argv in seen if argv[:2] == ["/bin/sh", "-n"]]
    assert syntax_checks  # of the verification, before the agent is paid
    assert len(seen) - len(syntax_checks) == len(ran)


@pytest.mark.parametrize(
    ("name", "words"), [("typo", "choose from local, broken, marking"), ("broken", "cannot be")]
)
def test_one_that_cannot_be_had_stops_the_run_before_it_starts(box, marking, name, words):
    box.one_call(noting("agent"))
    assert words in box.cli("run", "w", env=marking | {"AGISTER_EXECUTOR": name}, code=64).err
    assert not (box.notes / "ran").exists()
