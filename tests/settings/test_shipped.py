"""The shipped documents can be named in an empty home, and change no setting that stood alone."""

import pytest

pytestmark = pytest.mark.slow


def shown(box, kind, name, **options):
    return box.cli(kind, "show", name, "--json", **options).json


def test_a_repositorys_workflow_runs_in_an_empty_home_and_is_reused_after_init(box):
    step = {
        "node": "n",
        "uses": "process:implement",
        "agent": "mine",
        "with": {"brief": "README.md"},
    }
    box.commit(
        {
            ".agister/workflows/w.yaml": {"steps": [step]},
            ".agister/verifies/repo.yaml": {"command": "test -f hello"},
            ".agister/agents/mine.yaml": {
                "runtime": "command",
                "command": ["sh", "-c", "cat > $NOTES/message; touch hello; echo done"],
            },
        }
    )
    report = box.cli("check", "--json").json
    assert (report["problems"], report["warnings"]) == ([], [])
    first = box.run()
    assert "The brief says what to achieve" in box.note("message")
    layers = {each["ref"]: each["layer"] for each in first.record["definitions"]}
    assert (layers["process:implement"], layers["prompt:implement"]) == ("shipped", "shipped")
    assert not (box.home / "processes").exists()

    box.cli("init", "--yes")
    (box.notes / "message").unlink()
    box.run("--reuse", first.id)
    assert not (box.notes / "message").exists()


def test_the_default_agent_is_the_first_supported_cli_on_path(box):
    assert shown(box, "agent", "default")["runtime"] == "claude-code"
    box.program("pi", "true")
    box.program("codex", "true")
    box.settings({"agents/default.yaml": {"model": "small"}})
    agent = shown(box, "agent", "default")
    assert (agent["runtime"], agent["model"]) == ("codex", "small")


def test_only_a_file_that_cannot_stand_alone_is_merged_over_a_shipped_one(box):
    box.files(
        {
            ".agister/verifies/repo.yaml": {"command": "true"},
            ".agister/prompts/mine.md": "Mine.",
            ".agister/processes/implement.yaml": {"prompt": "mine"},
            ".agister/processes/reviewer.yaml": {"timeout": "5m"},
            ".agister/processes/review_safety.yaml": {"extends": "process:reviewer"},
            ".agister/workflows/code_review.yaml": {"join": {"agent": "codex"}},
            ".agister/workflows/ask_default.yaml": {"call": {"agent": "codex"}},
            ".agister/workflows/debate.yaml": {"steps": [{"node": "n", "run": "true"}]},
        }
    )
    box.cli("check")
    layers = {
        entry["name"]: entry["layers"]
        for kind in ("process", "workflow")
        for entry in box.cli(kind, "list", "--json").json
    }
    own, merged = ["repository"], ["repository", "shipped"]
    assert layers == {
        **dict.fromkeys(("implement", "review_safety", "debate"), own),
        **dict.fromkeys(("reviewer", "code_review", "ask_default"), merged),
    }
    assert "5m" in box.cli("process", "show", "review_design").out
    assert "join.agent" in box.cli("workflow", "show", "code_review").out


def test_names_that_the_examples_also_use_keep_their_meaning(box):
    box.one_call()
    box.settings(
        {
            # The shipped reviewer is a base, and the shipped ask is not.
            "processes/reviewer.yaml": {"prompt": "p"},
            "processes/ask.yaml": {"timeout": "5m"},
            "processes/p.yaml": {"prompt": "p", "extends": "process:ask", "skills": ["goal_plan"]},
            "workflows/r.yaml": {"call": {"node": "n", "uses": "process:reviewer", "agent": "a"}},
        }
    )
    skill = "---\nname: goal_plan\ndescription: Ours.\n---\nThe team's way.\n"
    box.commit({".claude/skills/goal_plan/SKILL.md": skill})
    report = box.cli("check", "--json").json
    assert (report["problems"], report["warnings"]) == ([], [])
    box.run(workflow="r")
    assert "shipped" not in {each["layer"] for each in box.run().record["definitions"]}
    assert "there is no test" in box.cli("test", code=64).err
    assert "goals" not in {
        root["ref"] for root in box.cli("check", "--tree", "--json").json["tree"]
    }


def test_a_near_miss_suggests_the_shipped_name(box):
    assert "did you mean code_review?" in box.cli("run", "code_reveiw", code=None).err
    assert "implement_default" in box.cli("run", "implement", code=None).err


def test_implement_opus_wants_a_form_and_the_example_verification_is_only_to_copy(box):
    box.agent("a", "touch made; echo done")
    box.cli("init", "--yes")
    assert "verifies/repo.yaml is missing" in box.cli("check").out
    example = (box.home / "verifies/example.yaml").read_text()
    box.commit({".agister/verifies/repo.yaml": example})

    def implement(brief, code):
        words = ("--text", f"brief={brief}", "--agent", "a")
        return box.run(*words, workflow="implement_opus", code=code).error["message"]

    assert "## Done when" in implement("Greet.", 3)
    assert "Replace this command" in implement("## Goal\nGreet.\n## Done when\nIt does.", 1)


def test_no_shipped_document_stands_in_for_a_file_that_is_not_read(box):
    own = {"runtime": "command", "command": ["printf", "own"]}
    box.program("claude", "touch $NOTES/paid")
    box.settings({"workflows/w.yaml": {"steps": [{"ask": "Why?", "agent": "default"}]}})
    (box.home / "agents").symlink_to("gone")
    assert "mend the link" in box.run(code=3).error["message"]
    (box.home / "agents").unlink()
    wrong = ["agent/default.yaml", "agents/default.yaml.txt", "agents/defualt.yaml"]
    others = ["agents/default.yaml.example", "agents/default2.yaml", "agents/default.fast.yaml"]
    others += [f"agents/default.{end}" for end in ("yaml.save", "yaml.1", "yaml.j2", "sh", "md")]
    others += ["agents/faultde.yaml"]
    box.settings(dict.fromkeys(wrong + others, "runtime: codex\n"))
    box.settings({wrong[0]: own})
    message = box.run(code=3).error["message"]
    assert [name for name in wrong + others if f"{name}:" in message] == wrong
    assert not (box.notes / "paid").exists()
    (box.home / wrong[0]).rename(box.home / "agents/default.yaml")
    assert box.run().output.strip() == "own"


def test_a_run_is_not_resumed_on_a_shipped_document_in_place_of_its_own(box):
    own = {"agents/default.yaml": {"runtime": "command", "command": ["printf", "own"]}}
    ask = {"node": "n", "uses": "process:ask", "agent": "default", "with": {"question": "Why?"}}
    box.cli("init", "--yes")
    box.settings(own | {"workflows/w.yaml": {"steps": [{"run": "test -e $NOTES/go"}, ask]}})
    box.run(code=1)
    (box.notes / "go").touch()
    box.settings({"agents/default.yaml": None, "prompts/ask.md": None})
    refused = box.cli("runs", "resume", "last", "--json", code=3)
    assert "agents/default.yaml is gone" in refused.error["message"]
    box.settings(own)
    assert box.cli("runs", "resume", "last", "--json").output.strip() == "own"
