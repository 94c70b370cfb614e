"""`agister check` lists every problem, and each refuses only what uses it."""

import re

from support.settings import assert_exactly, binding, check

NEWER = (
    r"{} problem\(s\) name something this binary does not know; "
    r"the settings may need one newer than agister \d\S*"
)


def test_a_problem_reads_like_a_compilers(box):
    box.one_call()
    box.files({".agister/processes/p.yaml": "# Slow here.\ntimeout: soon\n"})
    assert box.cli("check", code=64).out.splitlines()[:-1] == [
        f"{box.repo}/.agister/processes/p.yaml:2: error: timeout: 'soon' is not a duration",
        "    refuses: process:p, workflow:w",
        "    fix: write it like 500ms, 90s, 10m or 1h30m",
    ]


def test_an_empty_home_passes_and_says_how_to_begin(box):
    assert "agister init" in box.cli("check").out
    assert "agister init" in box.cli("workflow", "list").err
    assert "implement_default" in box.cli("run", "anything", code=64).err


def test_every_fault_of_form_is_listed_at_once(box):
    box.settings(
        {
            "prompts/p.md": "Work.",
            "processes/many.yaml": """
                prompt: absent
                timout: 5m
                session: resumeable
                guidance: p
                retry: {max_attempts: 0}
                workspace:
                  clean: yes
                  checkout: HEAD
                max_cost_usd: $5
                agent: claude
                stale: {no_event: 0}
            """,
            "processes/twice.yaml": "prompt: p\nenv:\n  A: 1\n  A: 2\n",
            "processes/two.yaml": "prompt: p\n---\nprompt: p\n",
            "processes/twin.yaml": "prompt: p",
            "processes/twin.toml": 'prompt = "p"',
            "processes/head.yaml": """
                schema: agister.agent/v1alpha1
                name: other
                type: workflow
                prompt: p
            """,
            "processes/empty.yaml": "",
            "processes/list.yaml": "- prompt: p",
            "processes/values.yaml": """
                prompt: p
                input:
                  values:
                    a: {source: prompt, name: p}
                    b: {source: file, path: x, optional: true}
                    c: {source: file}
                    d: {path: x}
            """,
            "agents/typo.toml": 'runtime = "codex"\n\n[prices]\ninput = 1\noutptu = 2\n',
            "agents/again.toml": 'runtime = "codex"\nmodel = "a"\nmodel = "b"\n',
            "agents/bare.toml": "runtime = codex\n",
            "agents/limits.yaml": "runtime: codex\ntimeout: 5m\n",
            "schemas/comma.json": '{\n"type": "object",\n}',
            "schemas/wrong.json": '{\n"properties": {"a": {\n"type": "text"}}}',
            "workflows/free.yaml": "call: {uses: process:absent}",
        }
    )
    assert_exactly(
        check(box)["problems"],
        "many.yaml:1: prompt: there is no prompt 'absent'",
        "many.yaml:2: timout: unknown field; did you mean timeout?",
        "many.yaml:3: session: ...did you mean resumable?",
        "many.yaml:4: guidance: must be a list",
        "many.yaml:5: retry.max_attempts: cannot be 0",
        "many.yaml:7: workspace.clean: must be true or false",
        "many.yaml:8: workspace.checkout: ...it is now workspace.revision",
        "many.yaml:9: max_cost_usd: must be a number",
        "many.yaml:10: agent: ...a process names no agent",
        "many.yaml:11: stale.no_event: cannot be zero",
        "twice.yaml:4: env.A: is given twice (first on line 3)",
        "two.yaml:2: -: must hold exactly one YAML document",
        "twin.yaml:1: -: twin.toml already defines process:twin",
        "head.yaml:1: schema: ...write agister.process/v1alpha1",
        "head.yaml:2: name: ...write head",
        "head.yaml:3: type: cannot be 'workflow'",
        "empty.yaml:1: prompt: is required",
        "list.yaml:1: -: must be a map",
        "values.yaml:4: input.values.a.source: a prompt is not an input source",
        "values.yaml:5: input.values.b.optional: ...default",
        "values.yaml:6: input.values.c.path: is required",
        "values.yaml:7: input.values.d.source: is missing",
        "typo.toml:5: prices.outptu: unknown field; did you mean output?",
        "again.toml:3: model: is given twice",
        "bare.toml:1: runtime: is not valid TOML...quotes",
        "limits.yaml:2: timeout: ...belong to the process",
        "comma.json:...is not valid JSON",
        "wrong.json:3: properties.a.type: is not a valid JSON Schema",
        "free.yaml:1: call.agent: is required",
        "free.yaml:1: call.uses: there is no process 'absent'",
    )


def test_every_fault_of_meaning_is_listed_at_once(box):
    box.settings(
        {
            "prompts/p.md": "Work.",
            "processes/names.yaml": """
                prompt: absent
                guidance: [p, pp]
                skills: [tdd]
                output: {format: json, schema: absent}
                input:
                  params: {brief: {}}
                  values:
                    a: {source: file, path: "${param.breif}", form: absent}
                    b: {source: param}
                workspace: {revision: a}
            """,
            "processes/limits.yaml": """
                prompt: p
                timeout: 25h
                retry: {max_attempts: 6}
                stale: {recover: {max_resumes: 1}}
                verify:
                  command: make ${param.target}
                  max_attempts: 11
                tools:
                  require: [repository.write, netwrok]
            """,
            "agents/a.yaml": "runtime: codex\neffort: hihg\nfallback: a\n",
            "agents/b.yaml": "runtime: command\nfallback: absent\n",
            "briefs/f.yaml": "parts: [{heading: Goal}]",
        }
    )
    assert_exactly(
        check(box)["problems"],
        "names.yaml:1: prompt: there is no prompt 'absent'; create prompts/absent.md",
        "names.yaml:2: guidance[1]: ...did you mean p?",
        "names.yaml:3: skills[0]: ...create skills/tdd/SKILL.md",
        "names.yaml:4: output.schema: there is no schema",
        "names.yaml:8: input.values.a.path: ...did you mean brief?",
        "names.yaml:8: input.values.a.form: there is no brief 'absent'",
        "names.yaml:9: input.values.b.name: there is no param 'b'",
        "names.yaml:10: workspace.revision: 'a' is not a value that holds a revision",
        "limits.yaml:2: timeout: ...24h",
        "limits.yaml:3: retry.max_attempts: ...of 5",
        "limits.yaml:4: stale.recover.max_resumes: ...must be resumable",
        "limits.yaml:5: verify: ...must be resumable",
        "limits.yaml:6: verify.command: is never interpolated",
        "limits.yaml:7: verify.max_attempts: ...of 10",
        "limits.yaml:9: tools.require: requires repository.write...set workspace.access",
        "limits.yaml:9: tools.require[1]: ...did you mean network?",
        "a.yaml:2: effort: ...did you mean high?",
        "a.yaml:3: fallback: names this same agent",
        "b.yaml:1: command: is required",
        "b.yaml:2: fallback: there is no agent 'absent'",
        "f.yaml:1: parts[0].heading: 'Goal' is not a Markdown heading",
    )


def test_every_fault_of_a_workflow_is_listed_at_once(box):
    box.one_call()
    node = "{uses: process:p, agent: a}"
    collection = {"r": {"source": "workflow.collection"}}
    box.settings(
        {
            "processes/asks.yaml": "prompt: p\ninput: {params: {topic: {}}}",
            "processes/judge.yaml": {"prompt": "p", "input": {"values": collection}},
            "processes/writer.yaml": "prompt: p\nworkspace: {access: read-write}",
            "workflows/nothing.yaml": "description: Nothing.",
            "workflows/both.yaml": f"call: {node}\nfan_out: [{node}]\njoin: {node}",
            "workflows/unjoined.yaml": f"fan_out: [{node}]",
            "workflows/alone.yaml": "call: {uses: process:judge, agent: a}",
            "workflows/nodes.yaml": """
                fan_out:
                  - {node: x, uses: process:asks, agent: a}
                  - {node: x, uses: process:writer, agent: a}
                  - {node: 9 lives, uses: p, agent: b}
                  - {node: y, uses: process:asks, agent: a, with: {topic: "${steps.x.output}"}}
                join: {node: j, uses: process:judge, agent: a, with: {extra: 1}}
                output: ${steps.j.output.verdict}
            """,
        }
    )
    assert_exactly(
        check(box)["problems"],
        "nothing.yaml:1: -: the workflow has nothing to run",
        "both.yaml:1: call: cannot stand beside fan_out",
        "unjoined.yaml:1: fan_out: needs a join",
        "alone.yaml:1: call.uses: ...runs only as a join",
        "nodes.yaml:2: fan_out[0].uses: node x: process:asks requires the param 'topic'",
        "nodes.yaml:3: fan_out[1].node: ...another node has this name",
        "nodes.yaml:3: fan_out[1].uses: ...is a writer",
        "nodes.yaml:4: fan_out[2].node: '9 lives' cannot name a node",
        "nodes.yaml:4: fan_out[2].uses: ...write process:p",
        "nodes.yaml:4: fan_out[2].agent: there is no agent 'b'",
        "nodes.yaml:5: fan_out[3].with.topic: there is no earlier step 'x'",
        "nodes.yaml:6: join.with: ...has no param 'extra'",
        "nodes.yaml:7: output: steps.j.output is text and has no field 'verdict'",
    )


def test_a_binding_that_withholds_a_required_permission_refuses_that_workflow_only(box):
    box.one_call(tools={"require": ["process.execute"], "allow": ["network"]})
    box.settings(
        {
            "agents/claude.yaml": "runtime: claude-code",
            "processes/q.yaml": "prompt: p\ntools: {allow: [repository.read, process.execute]}",
            "workflows/shell.yaml": binding("p", "claude"),
            "workflows/less.yaml": binding("q", "claude"),
        }
    )
    report = check(box)
    assert_exactly(report["problems"], "shell.yaml:...node n: ...would withhold process.execute")
    assert report["problems"][0]["refuses"] == ["workflow:shell"]
    assert report["withheld"] == [
        {"workflow": "less", "node": "n", "agent": "claude", "permissions": ["process.execute"]}
    ]
    note = "note: withheld process.execute\n    on agent:claude, in less\n"
    assert note in box.cli("check", code=64).out


def test_a_broken_document_refuses_only_what_uses_it_and_the_refusal_gives_the_route(box):
    box.one_call()
    box.settings(
        {
            "prompts/bad.md": b"caf\xe9",
            "processes/q.yaml": "prompt: bad",
            "agents/b.yaml": "runtime: [",
            "workflows/other.yaml": binding("q", "b"),
            "workflows/torn.yaml": "call: {",
        }
    )
    assert box.run().json["status"] == "completed"
    done = box.run(workflow="other", code=3)
    head, prompt, agent = done.error["message"].splitlines()
    assert head == "2 settings problems refuse workflow:other:"
    assert prompt.startswith(f"  {box.home}/prompts/bad.md:1: is not UTF-8")
    assert prompt.endswith("(reached by workflow:other > node n > process:q > prompt:bad)")
    assert agent.endswith("(reached by workflow:other > node n > agent:b)")
    assert (done.error["class"], done.error["unknown"], done.record["calls"]) == ("settings", 0, [])
    assert "newer" not in done.err
    listed = dict(line.split(None, 1) for line in box.cli("workflow", "list").out.splitlines()[:2])
    assert listed["other"].startswith("(broken) uses prompt:bad: ")
    assert listed["torn"].startswith("(broken) ")


def test_what_this_version_does_not_know_adds_a_last_line(box):
    box.one_call(sparkle=True, guidance="p", input={"values": {"x": {"source": "http"}}})
    box.settings(
        {
            "runtimes/new.yaml": "adapter: telepathy",
            "agents/b.yaml": "schema: agister.agent/v2\nruntime: codex",
            "agents/c.yaml": "runtime: codex\neffort: enormous",
        }
    )
    assert re.fullmatch(NEWER.format(5), box.cli("check", code=64).out.splitlines()[-1])
    done = box.run("--quiet", code=3)
    assert done.record["result"]["error"]["unknown"] == 3
    assert re.fullmatch(NEWER.format(3), done.err.splitlines()[-1])
    shown = box.cli("process", "show", "p", code=64).out
    assert re.fullmatch(NEWER.format(3), shown.splitlines()[-1])


def test_obsolete_and_stray_settings_warn_and_are_ignored(box):
    box.one_call(workspace={"setup": "exit 1"}, verify={"command": "true", "where": "copy"})
    box.settings({"verifies/v.yaml": "command: true\nwhere: copy", "layer.yaml": "prompts: [x]"})
    box.settings({"blocks.yaml": 'blocks: [{ref: "agent:a"}]'})
    box.files(
        {
            ".agister/workspace.yaml": "setup: exit 1",
            ".agister/agents/a.json": "{}",
            ".agister/prompts/p.md": "",
            ".agister/workflows/w.yaml": "input: {instruction: Hello.}",
            ".agister/verify/repo.yaml": "",
        }
    )
    assert_exactly(
        check(box, code=0)["warnings"],
        "p.yaml:...workspace.setup: is obsolete and ignored",
        "p.yaml:...verify.where: is obsolete and ignored",
        "v.yaml:2: where: is obsolete and ignored",
        "workspace.yaml:...obsolete",
        "layer.yaml:...only a repository or project",
        "blocks.yaml:...a repository's alone",
        "p.md:1: -: is empty",
        "w.yaml:1: input.instruction: is ignored",
        "a.json:...is not a settings file",
        "verify:...rename it to verifies",
    )
    assert box.run().json["status"] == "completed"


def test_a_missing_verify_document_warns_and_refuses_only_its_process(box):
    box.one_call('touch "$NOTES/ran"', verify="verify:repo")
    box.settings({"processes/q.yaml": "prompt: p", "workflows/other.yaml": binding("q")})
    (warning,) = check(box, code=0)["warnings"]
    assert warning["refuses"] == ["process:p", "workflow:w"]
    assert "a repository's .agister/verifies/repo.yaml" in warning["message"]
    assert {entry["status"] for entry in box.cli("process", "list", "--json").json} == {"ok"}
    box.files({".agister/README.md": ""})
    shown = box.cli("process", "show", "p").out
    assert f"{box.home}/verifies/repo.yaml and {box.repo}/.agister/verifies/repo.yaml" in shown
    assert "agister init --repo" in box.run(code=3).error["message"]
    assert not (box.notes / "ran").exists()
    assert box.run(workflow="other").json["status"] == "completed"


def test_a_project_fills_the_verify_document_and_its_command_runs_from_the_root(box):
    box.one_call(verify="verify:repo")
    box.settings({"verifies/repo.yaml": "command: false\ntimeout: 90"})
    box.commit({"app/.agister/verifies/repo.yaml": "command: cd app && true"})
    shown = box.cli("process", "show", "p", "--dir", "app").out
    assert "verification:\n  cd app && true\n  timeout 1m30s" in shown
    assert f"project: {box.repo}/app/.agister/verifies/repo.yaml" in shown
    assert box.run("--dir", "app").call["attempts"][0]["run"]["passed"]
