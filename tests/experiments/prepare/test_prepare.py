"""`experiment prepare` and `list`: the digest, changed originals, and what they say."""

import shutil

import pytest

from agister.common.errors import AgisterError
from agister.experiments.model import slots_of
from agister.experiments.prepare.sealing import current_plan
from agister.record.model import Cost
from support.box import is_alive, write
from support.experiments import (
    CHECK,
    VARIANTS,
    layer,
    prepared,
    task,
    tiny_experiment,
    tiny_repository,
    write_experiment,
)
from support.results import add_receipt

EXAMPLE = """\
tasks:
  - name: paging
    base: 3fa9c1e                 # a commit; or `files:`, a selection to freeze
    text: {brief: Fix the off-by-one}      # and `params`
    grader:
      command: sh check.sh
      files: {check.sh: graders/check.sh}  # put in place only for grading; from the layer's folder
variants:
  old: {workflow: implement_claude}
  new: {workflow: implement_claude, settings: try/new-prompts, agents: {"*": codex}}
repeats: 3
"""


@pytest.mark.slow
def test_the_example_gives_one_digest_in_any_clone_and_home_however_it_was_saved(box):
    box.git("tag", "3fa9c1e", box.commit({"answer.txt": "41\n"}))
    layer(box, {"experiments/prompts.yaml": EXAMPLE, "graders/check.sh": CHECK})
    layer(box, {"verifies/repo.yaml": {"command": "true"}})
    box.commit({"try/new-prompts/prompts/implement.md": "Be brief.\n"})
    report = box.cli("experiment", "prepare", "prompts", "--json").json
    assert (report["runs"], report["max_cost_usd"], report["likely_cost_usd"]) == (6, None, None)
    assert report["smallest_difference"] == {"difference": None, "tasks_needed": 6}
    assert report["sandbox"]["required"] is False

    box.git("clone", "-q", ".", clone := box.root / "clone")
    saved = "\ufeff" + EXAMPLE.replace("\n", " \r\n").replace("repeats", "# again\r\nrepeats")
    write(clone, {".agister/experiments/prompts.yaml": saved.encode()})
    _, plan = prepared(box, "prompts", cwd=clone / "try", env={"AGISTER_HOME": str(box.notes)})
    assert plan.digest == report["plan_sha256"]
    old, new = ({*variant.settings} for variant in plan.sealed.variants)
    assert old - new == {"shipped/agents/claude.yaml", "shipped/prompts/implement.md"}
    assert new - old == {"shipped/agents/codex.yaml", "variant/prompts/implement.md"}


@pytest.mark.slow
def test_an_experiment_in_the_wrong_place_or_named_by_its_path_is_explained(box):
    def refusal(command, name):
        return box.cli("experiment", command, name, code=64).err

    assert "write it in .agister/experiments/" in refusal("prepare", "prompts")
    box.files({"experiments/prompts.yaml": EXAMPLE})
    assert "to .agister/experiments/prompts.yaml" in refusal("run", "prompts")
    layer(box, {"experiments/prompts.yaml": EXAMPLE})
    assert "its name alone: prompts" in refusal("run", ".agister/experiments/prompts.yaml")


@pytest.mark.slow
def test_a_changed_original_is_named_and_other_attempts_carry_over(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    tiny_repository(box)
    box.git("branch", "start")
    variants = VARIANTS | {"good": {"workflow": "solve", "agents": {"*": "default"}}}
    write_experiment(box, [task("start"), task(None, "selected", files=["*.txt"])], variants)
    box.program("codex", "exit 1")
    bundle, plan = prepared(box)

    def refusal(expected=None):
        with pytest.raises(AgisterError) as raised:
            current_plan("trial", box.home, box.repo, expected)
        assert raised.value.exit_code == 3
        return raised.value.cause

    box.settings({"service.yaml": {"max_cost_per_day_usd": 5}})
    box.commit({".agister/prompts/unused.md": "No variant reads this.\n"})
    box.git("branch", "-f", "start")  # only settings were added, which no task has
    assert current_plan("trial", box.home, box.repo, plan.digest[7:19])[1] == plan
    box.git("branch", "-f", "start", "HEAD~")
    assert plan.digest in refusal("0" * 64)
    assert plan.digest in refusal("")
    box.program("claude", "exit 1")
    assert refusal().startswith("the CLI that the shipped agent `default` finds on PATH changed")
    (box.bin / "claude").unlink()

    for slot in slots_of(plan.sealed):
        add_receipt(bundle, slot, "P", cost=Cost(0.5, 0.5))
    layer(box, {"agents/idler.yaml": {"runtime": "scripted", "script": {"*": [{}]}}})
    assert refusal().startswith(".agister/agents/idler.yaml changed since")
    report = box.cli("experiment", "prepare", "trial", "--json").json
    assert (report["runs"], report["carried_over"], report["likely_cost_usd"]) == (2, 2, 1.0)
    assert [report["variants"][name]["runs"] for name in ("idle", "good")] == [2, 0]
    (listed,) = box.cli("experiment", "list", "--json").json
    assert (listed["status"], listed["graded"], listed["attempts"]) == ("started", 2, 4)

    (box.repo / ".agister/graders/check.sh").chmod(0o755)
    box.git("branch", "-f", "start", box.commit({"new.txt": "\n"}))
    assert refusal().startswith(".agister/graders/check.sh, new.txt (new to the plan), the base")
    box.git("branch", "-D", "start")
    failed = box.cli("experiment", "prepare", "trial", code=64)
    assert "trial.yaml:5: tasks[0].base: 'start' is not a commit" in failed.err


@pytest.mark.slow
def test_a_shipped_workflow_is_warned_of_as_it_will_run_and_is_never_called_changed(box):
    base = tiny_repository(box)
    layer(box, {"verifies/repo.yaml": {"command": "true"}})
    shipped = {"one": {"workflow": "implement_claude"}}
    write_experiment(box, [task(base)], shipped, sandbox=False)
    assert "network" in box.cli("experiment", "prepare", "trial").err
    write_experiment(box, [task(base)], shipped, sandbox=None)
    done = box.cli("experiment", "prepare", "trial", "--json")
    assert ("network" in done.err) != done.json["sandbox"]["works"]

    write_experiment(box, [task(base)], {"one": {"workflow": "implement_codex"}}, sandbox=None)
    refused = box.cli("experiment", "run", "trial", code=3)
    assert "agister: .agister/experiments/trial.yaml changed since" in refused.err


@pytest.mark.slow
def test_only_a_grader_that_may_run_the_agents_code_is_warned_of(box):
    base = tiny_repository(box)
    commands = {
        "reads": "test -f go.mod && grep -q python source.txt",
        "then": "test -f go.mod && python3 main.py",
        "inner": 'test -f go.mod && test "$(node main.js)" = 42',
    }
    write_experiment(box, [task(base, n, grader={"command": c}) for n, c in commands.items()])

    assert "exit code grades then, inner:" in box.cli("experiment", "prepare", "trial").err


@pytest.mark.slow
def test_the_cost_is_what_limits_allow_and_past_runs_took_or_else_unknown(box):
    ask = {"uses": "process:capped", "agent": "fixer", "with": {"brief": "${param.brief}"}}
    loop = {"repeat": {"max": 3, "steps": [ask]}}
    box.agent("silent", "true")
    variants = VARIANTS | {
        "loop": {"workflow": "loop"},
        "silent": {"workflow": "solve", "agents": {"solve": "silent"}},
        "plain": {"command": "sh solve.sh"},
        "twin": VARIANTS["good"],
    }
    tiny_experiment(box, variants, repeats=2, max_cost_usd=4)
    box.files({"solve.sh": "true\n"})
    layer(
        box,
        {
            "processes/capped.yaml": {"prompt": "solve", "input": {"params": {"brief": {}}}},
            "workflows/loop.yaml": {"input": {"params": {"brief": {}}}, "steps": [ask, loop]},
        },
    )
    box.settings({"processes/capped.yaml": {"max_cost_usd": 0.5}})
    box.run("--text", "brief=x", workflow="solve")
    done = box.cli("experiment", "prepare", "trial")
    assert done.out.splitlines()[2:9] == [
        "12 runs to make: 1 task x 6 variants x 2 repeats",
        "In all: cost unknown; no cost limit",
        "  idle: 2 runs, cost unknown; limited to $8.00",
        "  good: 2 runs, likely $0.50 (from 1 past run); limited to $8.00",
        "  loop: 2 runs, cost unknown; limited to $4.00",
        "  silent: 2 runs, cost unknown; no cost limit, as agent silent reports no cost",
        "  plain: 2 runs, cost unknown; no cost limit, as a command reports no cost",
    ]
    assert "within reach of idle, good, loop, silent, plain, twin: the sandbox is turn" in done.out
    assert "variants good and twin are the same" in done.err
    assert "variant plain names solve.sh, which task answer lacks" in done.err


def test_list_and_completion_know_experiments_with_a_file_or_a_bundle(box):
    tiny_experiment(box, description="Does it \x1b[31mhelp?")
    bundle, _ = prepared(box)
    shutil.move(*(box.repo / f".agister/experiments/{name}.yaml" for name in ("trial", "next")))
    (bundle.folder / "plan.json").write_text("{")
    assert box.cli("completion", "bash", "--names", "experiment").out == "next\n"
    _, unprepared, damaged = box.cli("experiment", "list").out.splitlines()
    assert unprepared.split()[:5] == ["next", "unprepared", "-", "idle,", "good"]
    assert "\x1b" not in unprepared
    assert damaged.split()[:2] == ["trial", "unreadable"]


@pytest.mark.slow
def test_a_signal_ends_the_grader_that_is_being_tried_and_seals_nothing(box):
    grader = {"command": 'echo $$ > "$NOTES/pid"; exec sleep 60'}
    write_experiment(box, [task(tiny_repository(box), grader=grader)])
    started = box.start("experiment", "prepare", "trial")
    pid = int(box.note("pid"))
    started.process.terminate()
    started.finish(2)
    assert not is_alive(pid)
    assert not [*box.home.glob("bundles/*/plan.json"), *(box.root / "tmp").iterdir()]
