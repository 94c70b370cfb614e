"""A process extends one base of its own layer."""

import pytest

from support.settings import assert_exactly, binding, check, fields, show


@pytest.fixture
def box(box):
    box.one_call('echo "$A $B"')
    box.settings(
        {
            "processes/base.yaml": "name: base\nprompt: p\nguidance: [p]\nenv: {A: base, B: base}",
            "processes/p.yaml": "extends: process:base\nguidance: []\nenv: {B: own}",
        }
    )
    return box


def test_a_process_takes_its_bases_fields_under_its_own(box):
    shown = show(box, "process", "p")
    given = {name: (f["value"], f["base"]) for name, f in shown["documents"][0]["fields"].items()}
    assert given == {
        "prompt": ("p", "process:base"),
        "env.A": ("base", "process:base"),
        "env.B": ("own", None),
        "guidance": ([], None),
        "extends": ("process:base", None),
    }
    assert "process:base" in [document["ref"] for document in shown["documents"]]
    assert "home, line 2, from process:base" in box.cli("process", "show", "p").out
    assert box.run().output.strip() == "base own"


def test_partials_compose_over_the_process_and_over_its_base(box):
    box.files(
        {
            ".agister/processes/base.yaml": "env: {A: repo, B: repo}",
            ".agister/processes/p.yaml": "timeout: 1m",
        }
    )
    given = fields(show(box, "process", "p"), "process:p")
    assert given["env.A"] == ("repo", "repository")
    assert given["env.B"] == ("own", "home")
    assert given["timeout"] == ("1m", "repository")


def test_a_base_is_not_work_and_need_not_be_whole(box):
    box.settings(
        {
            "processes/half.yaml": "timeout: 1m",
            "processes/rest.yaml": "extends: process:half\nprompt: p",
            "workflows/bad.yaml": binding("base"),
        }
    )
    assert_exactly(check(box)["problems"], "bad.yaml:...process:base is a base...extends it (p)")
    assert "(base)" in box.cli("process", "list").out
    shown = box.cli("process", "show", "base").out
    assert "it is extended by p" in shown
    assert "workflows that bind it" not in shown
    assert "the base of p" in box.cli("run", "base", code=64).err


def test_each_wrong_extends_is_a_problem_of_that_process_alone(box):
    box.settings(
        {
            "processes/plain.yaml": "prompt: p",
            "processes/other.yaml": "prompt: p",
            "processes/chain.yaml": "extends: process:p",
            "processes/self.yaml": "extends: process:self\nprompt: p",
            "processes/typo.yaml": "extends: process:bsae",
            "processes/bare.yaml": "extends: base",
            "agents/child.yaml": "runtime: codex\nextends: agent:a",
            "workflows/plain.yaml": binding("plain"),
        }
    )
    box.files(
        {
            ".agister/processes/far.yaml": "extends: process:plain\nprompt: p",
            ".agister/processes/base.yaml": "timeout: 1m",
            ".agister/processes/leaning.yaml": "extends: process:base",
            ".agister/processes/other.yaml": "extends: process:base",
            ".agister/workflows/far.yaml": binding("far"),
        }
    )
    assert_exactly(
        check(box)["problems"],
        "chain.yaml:1: extends: process:p itself extends",
        "self.yaml:1: extends: process:self itself extends",
        "typo.yaml:1: extends: there is no process 'bsae'; did you mean base?",
        "bare.yaml:1: extends: must name a process",
        "child.yaml:2: extends: unknown field",
        "far.yaml:1: extends: the base process:plain has no file in the repository layer",
        "leaning.yaml:1: extends: the base process:base sets no prompt in the repository layer",
        "other.yaml:1: extends: a partial may not set extends",
    )
    assert "has no file in the repository" in box.run(workflow="far", code=3).error["message"]
    assert box.run(workflow="plain").json["status"] == "completed"
    assert box.run().json["status"] == "completed"


def test_a_repository_that_gives_the_base_too_may_extend_it(box):
    box.files(
        {
            ".agister/processes/base.yaml": "env: {A: repo}",
            ".agister/processes/ours.yaml": "extends: process:base\nprompt: p",
            ".agister/workflows/w.yaml": binding("ours"),
        }
    )
    assert box.run().output.strip() == "repo base"


@pytest.mark.parametrize("broken", ["prompt: [", "prompt: p\ntimeout: soon"])
def test_a_broken_base_refuses_what_extends_it(box, broken):
    box.settings({"processes/base.yaml": broken})
    message = box.run(code=3).error["message"]
    assert message.startswith(f"{box.home}/processes/base.yaml:")
    assert message.endswith("(reached by workflow:w > node n > process:p > process:base)")
