"""Composition across the layers, and what makes a layer invalid."""

import json

import pytest

from support.settings import assert_exactly, binding, check, fields, install_examples, show


def test_four_files_make_a_working_home(box):
    box.one_call("echo hello")
    assert sum(path.is_file() for path in box.home.rglob("*")) == 4
    assert box.run().output.strip() == "hello"


def test_maps_merge_at_every_depth_and_lists_and_scalars_replace(box):
    box.one_call(
        'echo "$A $B $C"; cat',
        guidance=["g"],
        timeout="5m",
        max_cost_usd=2,
        env={"A": "home", "B": "home", "C": "home"},
        tools={"allow": ["repository.read", "network"], "require": ["repository.read"]},
    )
    box.settings({"prompts/g.md": "Some guidance.\n"})
    box.files(
        {
            ".agister/processes/p.toml": 'guidance = []\n[env]\nB = "repo"\nC = "repo"\n',
            "my app/.agister/processes/p.yml": """
                env: {C: project}
                tools: {allow: [repository.search]}
                max_cost_usd: null
            """,
            "my app/src/x": "",
        }
    )
    shown = show(box, "process", "p", "--dir", "my app/src")
    assert fields(shown, "process:p") == {
        "prompt": ("p", "home"),
        "timeout": ("5m", "home"),
        "guidance": ([], "repository"),
        "max_cost_usd": (None, "project"),
        "env.A": ("home", "home"),
        "env.B": ("repo", "repository"),
        "env.C": ("project", "project"),
        "tools.allow": (["repository.search"], "project"),
        "tools.require": (["repository.read"], "home"),
    }
    assert shown["layers"] == ["project", "repository", "home"]
    assert shown["limits"]["max_cost_usd"] is None

    done = box.run(cwd=box.repo / "my app/src")
    assert done.output.startswith("home repo project\n")
    assert "Some guidance" not in done.output
    layers = [layer["name"] for layer in done.record["layers"]]
    assert layers == ["built-in", "home", "repository", "project"]
    gave = {d["layer"]: d["fields"] for d in done.call["definitions"] if d["ref"] == "process:p"}
    assert sorted(gave["repository"]) == ["env.B", "guidance"]
    assert box.run().output.startswith("home repo repo\n")


def test_the_built_in_layer_composes_like_any_other(box):
    box.one_call(timeout="2h")
    box.settings({"service.yaml": "max_attempts: 2\n"})
    box.files({".agister/service.toml": 'max_timeout = "1h"\n'})
    service = fields(show(box, "process", "p", code=64), "service")
    assert service["max_timeout"] == ("1h", "repository")
    assert service["max_attempts"] == (2, "home")
    assert service["max_verify_attempts"] == (10, "built-in")
    assert "max_timeout of 1h" in box.run(code=3).error["message"]


def test_a_partial_can_change_the_source_of_a_value(box):
    values = {"x": {"source": "file", "path": "${param.x}"}}
    box.one_call("cat", input={"params": {"x": {}}, "values": values})
    box.files({".agister/processes/p.yaml": "input: {values: {x: {source: param, path: null}}}"})
    assert "no-such-file" in box.run("--param", "x=no-such-file").output


def test_home_is_the_option_then_the_variable_then_the_default(box):
    for folder, name in (("chosen", "one"), ("agister-home", "two"), ("user/.agister", "three")):
        box.settings({f"../{folder}/agents/{name}.yaml": "runtime: codex\n"})

    def listed(*args, **options):
        return [
            entry["name"] for entry in box.cli(*args, "agent", "list", "--json", **options).json
        ]

    assert listed("--home", box.root / "chosen") == ["one"]
    assert listed() == ["two"]
    assert listed(env={"AGISTER_HOME": None}) == ["three"]


def test_outside_a_worktree_only_home_is_read(box):
    box.one_call()
    box.files({"../plain/.agister/processes/p.yaml": "nonsense: 1\n"})
    report = check(box, "--dir", box.root / "plain", code=0)
    assert [layer["name"] for layer in report["layers"]] == ["built-in", "home"]
    assert "not a directory" in box.cli("check", "--dir", "absent", code=64).err


def test_prompts_skills_and_schemas_are_taken_whole_from_the_nearest_layer(box):
    script = 'cat > "$NOTES/message"; cp "$AGISTER_OUTPUT_SCHEMA" "$NOTES/schema"; echo {}'
    values = {"x": {"source": "param"}}
    box.one_call(
        script,
        guidance=["z", "b"],
        skills=["tdd"],
        output={"format": "json", "schema": "s"},
        input={"params": {"x": {"default": "The value."}}, "values": values},
    )
    box.settings(
        {
            "prompts/z.md": "Guidance Z.",
            "prompts/b.md": "Guidance B.",
            "skills/tdd/SKILL.md": "Home's skill.",
            "schemas/s.json": {"type": "object", "required": ["never"]},
        }
    )
    box.files(
        {
            ".agister/prompts/p.md": "Our prompt.",
            ".agister/skills/tdd/SKILL.md": "Our skill.",
            ".agister/schemas/s.json": {"type": "object"},
        }
    )
    inputs = box.run().call["inputs"]
    message = box.note("message")
    places = [message.index(t) for t in ("The value.", "Our prompt.", "Guidance Z.", "Guidance B.")]
    assert places == sorted(places)
    assert "Our skill." in message
    assert "Home's skill" not in message
    assert "Do the work" not in message
    assert json.loads(box.note("schema")) == {"type": "object"}
    own = [i for i in inputs if not i["name"].startswith("skill")]
    assert [i["name"] for i in own] == ["x", "prompt", "guidance.z", "guidance.b"]
    assert all(i["digest"].startswith("sha256:") for i in own)
    tree = box.cli("check", "--tree").out
    for name in ("prompts/p.md", "skills/tdd/SKILL.md", "schemas/s.json"):
        assert f"repository: {box.repo}/.agister/{name}\n" in tree
        assert f"home: {box.home}/{name} (replaced)\n" in tree


def test_layer_yaml_adds_prompt_folders_in_order_and_only_named_files_are_read(box):
    box.one_call(guidance=["own", "both", "last"])
    box.files(
        {
            "app/.agister/layer.yaml": "schema: agister.layer/v1alpha1\nprompts: [first, a/second]",
            "app/.agister/prompts/own.md": "own",
            "app/first/own.md": "no",
            "app/first/both.md": "first",
            "app/first/unrelated.md": b"\xff\x00",
            "app/a/second/both.md": "no",
            "app/a/second/last.md": "second",
            "app/a/second/p.md": "nearer than home",
        }
    )
    assert show(box, "process", "p", "--dir", "app")["texts"] == {
        "prompt": "nearer than home",
        "guidance.own": "own",
        "guidance.both": "first",
        "guidance.last": "second",
    }
    assert "unrelated" not in box.cli("check", "--tree", "--dir", "app").out


def test_prompt_folders_must_exist_inside_the_directory(box):
    box.files({".agister/layer.yaml": "prompts:\n- absent\n- ../notes\n- /\n- link\n- README.md\n"})
    (box.repo / "link").symlink_to(box.notes)
    assert_exactly(
        check(box)["problems"],
        "layer.yaml:2: prompts[0]: ...does not exist",
        "layer.yaml:3: prompts[1]: ...lies outside",
        "layer.yaml:4: prompts[2]: ...lies outside",
        "layer.yaml:5: prompts[3]: ...lies outside",
        "layer.yaml:6: prompts[4]: ...does not exist",
    )


@pytest.mark.parametrize(
    ("files", "path", "reason"),
    [
        ({"a/.agister/x": "", "a/b/.agister/x": ""}, "a/b/.agister", "second project layer"),
        ({"a/b/.agister/blocks.yaml": "blocks: []"}, "a/b/.agister/blocks.yaml", "repository's"),
        ({"a/b/.agister/layer.yaml": "promts: []"}, "a/b/.agister/layer.yaml", "unknown field"),
    ],
)
def test_an_invalid_layer_refuses_what_is_launched_under_it(box, files, path, reason):
    box.one_call()
    box.files(files)
    (problem,) = check(box, "--dir", "a/b")["problems"]
    assert problem["file"] == str(box.repo / path)
    assert reason in problem["message"]
    assert problem["refuses"] == ["every run"]
    error = box.run("--dir", "a/b", code=3).error
    assert error["class"] == "settings"
    assert reason in error["message"]
    listing = box.cli("workflow", "list", cwd=box.repo / "a/b", code=64).err
    assert reason in listing
    assert ("may need one newer" in listing) == problem["unknown"]
    assert check(box, "--dir", "a", code=0)["ok"]


def test_blocks_refuse_what_uses_them_until_the_node_is_rebound(box):
    box.one_call()
    box.agent("b", "echo from b")
    box.settings(
        {
            "agents/c.yaml": "runtime: codex",
            "processes/q.yaml": "prompt: p",
            "workflows/by_process.yaml": binding("q", "b"),
            "workflows/by_runtime.yaml": binding("p", "c"),
            "workflows/itself.yaml": binding("p", "b"),
            "workflows/free.yaml": binding("p", "b"),
        }
    )
    refs = ("agent:a", "process:q", "runtime:codex", "workflow:itself", "agent:gone")
    blocks = "".join(f'- {{ref: "{ref}", reason: Not here}}\n' for ref in refs)
    box.files({".agister/blocks.yaml": f"blocks:\n{blocks}"})
    entries = box.cli("workflow", "list", "--json").json
    assert {e["name"] for e in entries if e["status"] != "blocked"} == {"free"}
    assert_exactly(
        check(box, code=0)["warnings"],
        *(f"blocks.yaml:{n}: ...{ref} is blocked (Not here)" for n, ref in enumerate(refs[:4], 2)),
        "by_runtime.yaml:...beyond tools.allow",
        "blocks.yaml:6: ...agent:gone, which no layer defines",
    )
    message = box.run(code=3).error["message"]
    assert "agent:a is blocked (Not here)" in message
    assert "workflow:w > node n > agent:a" in message
    box.files({".agister/workflows/w.yaml": "call: {agent: b}"})
    assert box.run().output.strip() == "from b"


def test_blocks_that_cannot_be_read_refuse_every_run(box):
    box.one_call()
    box.files({".agister/blocks.yaml": "blocks: [{ref: codex}]"})
    assert "blocks[0].ref: 'codex' is nothing that can be blocked" in box.run(code=3).err


def test_a_three_line_partial_rebinds_the_review_judge(box):
    install_examples(box)
    box.agent("default", """echo '{"summary": "fine", "findings": []}'""")
    box.agent("strict", """echo '{"verdict": "approve", "summary": "strict", "items": []}'""")
    partial = ".agister/workflows/code_review.yaml"
    box.files({partial: "name: code_review\njoin:\n  agent: strict\n", "README.md": "Changed.\n"})
    shown = show(box, "workflow", "code_review")
    given = shown["documents"][0]["fields"]
    assert (given["join.agent"]["file"], given["join.agent"]["line"]) == (
        f"{box.repo}/{partial}",
        3,
    )
    assert given["join.uses"]["file"] == f"{box.home}/workflows/code_review.yaml"
    done = box.run(workflow="code_review")
    agents = {step: call["agent"] for step, call in done.calls.items()}
    assert agents == dict.fromkeys(("correctness", "tests", "design"), "default") | {
        "judge": "strict"
    }
    assert done.output["summary"] == "strict"
