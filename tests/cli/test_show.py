"""`list`, `show`, `check --tree` and `schema`, mostly on the shipped examples."""

import json
import tomllib

import jsonschema_rs
import pytest
import yaml

from support.settings import EXAMPLES, binding, check, install_examples, show


def squeezed(text):
    return [" ".join(line.lstrip(" │├└─").split()) for line in text.splitlines()]


def test_lists_give_what_the_layers_of_a_directory_define(box):
    box.one_call(description="Does the work.")
    box.files(
        {
            "app/.agister/agents/b.yaml": "runtime: codex\ndescription: Ours.",
            "app/.agister/processes/q.yaml": "prompt: absent",
            "app/.agister/workflows/w.yaml": "description: Now described.",
        }
    )
    assert squeezed(box.cli("agent", "list", "--dir", "app").out) == ["a", "b Ours."]
    good, bad = squeezed(box.cli("process", "list", "--dir", "app").out)
    assert good == "p Does the work."
    assert bad.startswith("q (broken) ")
    assert box.cli("workflow", "list", "--dir", "app", "--json").json == [
        {
            "name": "w",
            "description": "Now described.",
            "layers": ["project", "home"],
            "status": "ok",
            "reason": None,
        }
    ]


def test_process_show_gives_a_process_as_a_call_would_see_it(box):
    install_examples(box)
    box.files(
        {
            ".agister/verifies/repo.yaml": "command: make test\nenv: {API_TOKEN: hunter2hunter2}",
            ".agister/prompts/house.md": "Keep to the house style.",
            ".agister/processes/implement.yaml": """
                guidance: [house]
                output: {schema: review}
                input: {values: {brief: {form: [goal, step]}}}
            """,
        }
    )
    text = box.cli("process", "show", "process:implement").out
    lines = squeezed(text)
    for start in (
        "brief required",
        "candidate default HEAD",
        "brief <- file (form goal, step)",
        "revision <- git.revision",
        "output json under schema review",
        "require process.execute, repository.read, repository.write",
        "allow ",
        "limits timeout 1h",
        "session resumable",
        "make test",
        "Keep to the house style.",
        "plan: refused",
        "workflows that bind it: implement_best, implement_claude, implement_codex, "
        "implement_default",
        f"brief:step home: {box.home}/briefs/step.yaml",
        f"schema:review home: {box.home}/schemas/review.json",
        "output.schema review repository, line 2",
    ):
        assert any(line.startswith(start) for line in lines), start
    assert text.index(".agister/processes/implement") < text.index("home/processes/implement")
    assert "hunter2" not in text + json.dumps(show(box, "process", "implement"))


def test_workflow_show_gives_each_node_on_its_agent(box):
    install_examples(box)
    box.files({"app/.agister/workflows/code_review.yaml": "join: {agent: codex}"})
    lines = squeezed(box.cli("workflow", "show", "code_review", "--dir", "app").out)
    node = lines.index("tests: process review_tests on agent default (claude-code)")
    assert lines[node + 1 : node + 3] == ["receives goal, diff", "plan reader: Read Glob Grep"]
    assert lines[node + 4].startswith("withheld ")
    assert "judge: process review_judge on agent codex (codex)" in lines
    assert "join.agent codex project, line 1" in lines
    assert any(line.startswith('goal default text "No goal') for line in lines)
    details = show(box, "workflow", "implement_claude")
    assert details["params"]["brief"]["required"]
    assert details["params"]["candidate"]["default"] == "HEAD"
    assert "network" in details["steps"][0]["plan"]["extra"]
    assert "node implement" in details["warnings"][0]["message"]


def test_agent_show_gives_the_profile_and_no_secret(box):
    box.settings({"agents/a.toml": 'runtime = "codex"\nenv = {API_KEY = "hunter2hunter2"}'})
    box.files({"app/.agister/agents/a.yaml": "model: big"})
    text = box.cli("agent", "show", "a", "--dir", "app").out
    assert {"runtime codex", "model big", "model big project, line 1"} <= set(squeezed(text))
    details = show(box, "agent", "a")
    assert (details["model"], details["capacity_waits"]) == (None, [30, 60, 180, 300])
    assert "hunter2" not in text + json.dumps(details)


def test_the_tree_shows_what_uses_what_and_the_fields_that_each_file_gave(box):
    box.one_call(input={"values": {"x": {"source": "file", "path": "x", "form": "f"}}})
    box.settings({"briefs/f.yaml": "parts: []", "prompts/spare.md": "Spare."})
    box.files({".agister/processes/p.yaml": "timeout: 1m", "app/.agister/processes/p.yaml": ""})
    text = box.cli("check", "--tree", "--dir", "app").out
    text = text.replace(f"{box.home}/", "").replace(f"{box.repo}/", "")
    assert text.splitlines()[:10] == [
        "workflow:w  home: workflows/w.yaml",
        "├─ process:p",
        "│  │  project: app/.agister/processes/p.yaml",
        "│  │      (none)",
        "│  │  repository: .agister/processes/p.yaml",
        "│  │      timeout",
        "│  │  home: processes/p.yaml",
        "│  ├─ prompt:p  home: prompts/p.md",
        "│  └─ brief:f  home: briefs/f.yaml",
        "└─ agent:a  home: agents/a.yaml",
    ]
    assert "prompt:spare (unused)  home: prompts/spare.md" in text
    root = check(box, "--tree", code=0)["tree"][0]
    assert [used["ref"] for used in root["uses"]] == ["process:p", "agent:a"]


def test_a_name_that_is_no_workflow_gets_the_way_to_one(box):
    box.one_call()
    box.settings({"workflows/review.yaml": binding("p"), "processes/q.yaml": "prompt: p"})
    assert "run a workflow that binds it: review, w" in box.cli("run", "p", code=64).err
    assert "uses: process:q" in box.cli("run", "q", code=64).err
    assert "did you mean review?" in box.cli("workflow", "show", "reveiw", code=64).err
    assert not list(box.home.glob("runs/2*"))


DEFAULTS = EXAMPLES.parent / "defaults"
SAMPLES = {
    "agent": (EXAMPLES.glob("agents/*"), {"prices": {"inptu": 1}}),
    "process": (EXAMPLES.glob("processes/*"), {"input": {"values": {"x": {"source": "fiel"}}}}),
    "workflow": (
        EXAMPLES.glob("workflows/*"),
        {"steps": [{"repeat": {"steps": [{"agnet": "a"}]}}]},
    ),
    "test": (EXAMPLES.glob("tests/*"), {"expect": {"steps": {"a": "done"}}}),
    "brief": (EXAMPLES.glob("briefs/*"), {"parts": [{"required": "sure"}]}),
    "runtime": (DEFAULTS.glob("runtimes/*"), {"primitives": {"select": "some"}}),
    "service": ([DEFAULTS / "service.yaml"], {"max_timeout": "soon"}),
    "verify": ([{"command": "make test", "timeout": "1h30m"}], {"max_attempts": 0}),
    "exec": ([{"providers": {"a": {"capability": {"n": 1}}}}], {"permission": {"level": "root"}}),
    "blocks": ([{"blocks": [{"ref": "agent:a", "reason": "No"}]}], {"blocks": [{"rfe": "x"}]}),
    "layer": ([{"schema": "agister.layer/v1alpha1", "prompts": ["a"]}], {"prompts": "a"}),
}


def loaded(sample):
    if isinstance(sample, dict):
        return sample
    text = sample.read_text()
    return tomllib.loads(text) if sample.suffix == ".toml" else yaml.load(text, yaml.CSafeLoader)


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_editor_schema_accepts_the_examples_and_rejects_a_typo(box, kind):
    schema = box.cli("schema", kind).json
    jsonschema_rs.meta.validate(schema)
    validator = jsonschema_rs.validator_for(schema)
    samples, wrong = SAMPLES[kind]
    documents = [loaded(sample) for sample in samples]
    assert documents
    for document in [*documents, {"description": "A partial."}]:
        validator.validate(document)
    assert not validator.is_valid(wrong)
    assert not validator.is_valid({"descripton": "x"})


def test_a_flag_of_a_value_is_shown_only_if_it_is_not_the_default(box):
    diff = {"source": "git.diff", "base": "main"}
    values = {"usual": diff, "other": diff | {"merge_base": False, "omit_generated": True}}
    steps = [{"node": "a", "run": "true"}]
    box.settings({"workflows/w.yaml": {"input": {"values": values}, "steps": steps}})
    lines = squeezed(box.cli("workflow", "show", "w").out)
    assert "usual <- git.diff base main" in lines
    assert "other <- git.diff base main, merge_base false, omit_generated true" in lines
