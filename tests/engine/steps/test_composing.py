"""Calls, asks and children in one workflow: their values, names and sessions."""

import re

from support.steps import statuses, walk

SCHEMA = {"type": "object", "required": ["files"], "properties": {"files": {"type": "array"}}}


def test_a_step_has_one_name_everywhere_and_children_are_recorded(box):
    box.agent("a", 'cat > /dev/null; echo "$AGISTER_STEP" >> log; printf %s "$AGISTER_STEP"')
    box.settings(
        {
            "workflows/inner.yaml": """
                input:
                  params: {files: {}, tone: {default: dry}}
                  values: {log: {source: git.changed_files, base: HEAD}}
                steps:
                  - {node: judge, ask: "Judge ${param.files}.", agent: a, access: read-write}
                output: {by: "${steps.judge.output}", files: "${param.files}", saw: "${value.log}"}
            """
        }
    )
    done = walk(
        box,
        """
        steps:
          - node: fix
            repeat:
              max: 2
              steps:
                - {run: echo $AGISTER_STEP}
                - {node: review, uses: workflow:inner, with: {files: "${[loop.number]}"}}
        output: ${steps.fix.output.last.review}
        """,
    )

    assert done.output == {"by": "fix/2/review/judge", "files": [2], "saw": ["log"]}
    leaves = ["fix/1/1", "fix/1/review/judge", "fix/2/1", "fix/2/review/judge"]
    assert list(done.calls) == leaves
    assert done.calls["fix/2/1"]["result"]["output"]["lines"] == ["fix/2/1"]
    assert {e["step"] for e in done.events("STEP_ENDED")} == statuses(done).keys()
    assert all(f"[{name}] completed" in done.err for name in leaves)
    assert "+fix/2/review/judge" in (done.folder / "patches/fix/2/review/judge.patch").read_text()
    first, second = done.record["children"]
    assert (first["step"], first["workflow"]) == ("fix/1/review", "inner")
    assert first["params"] == {"files": [1], "tone": "dry"}
    assert [item["name"] for item in first["inputs"]] == ["log"]
    assert (first["output"]["saw"], second["output"]) == ([], done.output)
    assert len(list(box.home.glob("runs/2*"))) == 1


def test_json_from_an_ask_stays_typed_and_reaches_a_call_unchanged(box):
    values = {"files": {"source": "param", "name": "files"}, "note": {"source": "file"}}
    values["note"]["path"] = "${param.note}"
    box.one_call("cat", input={"params": {"files": {}, "note": {}}, "values": values})
    box.agent("lister", """echo '{"files": ["$(touch pwned)", "${param.x}"]}'""")
    box.settings({"schemas/files.json": SCHEMA})
    done = walk(
        box,
        """
        steps:
          - {node: list, ask: List them., agent: lister, output: {schema: files}}
          - node: use
            if: len(steps.list.output.files) == 2
            uses: process:p
            agent: a
            with: {files: "${steps.list.output.files}", note: {text: "No such file"}}
        """,
    )

    assert '["$(touch pwned)", "${param.x}"]' in done.output
    assert "No such file" in done.output
    assert (done.calls["list"]["process"], done.calls["list"]["plan"]["role"]) == (None, "reader")
    assert done.json["files_changed"] == []


def test_a_session_goes_on_after_its_latest_call_or_begins_if_there_was_none(box):
    box.agent("a", 'cat > "$NOTES/$(echo $AGISTER_STEP | tr / .)"; echo "words:$AGISTER_STEP."')
    walk(
        box,
        """
        steps:
          - {node: draft, ask: Draft., agent: a}
          - {node: absent, if: "false", ask: Never., agent: a}
          - node: rounds
            repeat:
              max: 2
              steps:
                - {node: critic, ask: Object., agent: a, session: critic}
                - {node: author, ask: Answer., agent: a, session: draft}
                - {node: fresh, ask: Look., agent: a}
          - {node: heir, ask: Go on., agent: a, session: absent}
          - {node: second, ask: Go on., agent: a, session: absent}
          - {node: final, ask: Sum up., agent: a, session: author}
        """,
    )

    def heard(step):
        return re.findall(r"words:(\S+)\.", box.note(step))

    assert heard("rounds.1.critic") == heard("rounds.2.fresh") == heard("heir") == []
    assert heard("rounds.2.critic") == ["rounds/1/critic"]
    assert heard("rounds.2.author") == ["draft", "rounds/1/author"]
    assert heard("second") == ["heir"]
    assert heard("final") == ["draft", "rounds/1/author", "rounds/2/author"]


def test_clean_is_judged_once_before_any_step_even_for_one_that_is_skipped(box):
    box.one_call("echo more >> a; echo done", workspace={"access": "read-write", "clean": True})
    workflow = """
        input: {params: {wanted: {default: "yes"}}}
        steps:
          - {run: echo first >> a, access: read-write}
          - {if: param.wanted == "yes", uses: process:p, agent: a}
    """

    walk(box, workflow)
    refused = box.run("--param", "wanted=no", code=3)

    assert (refused.error["class"], refused.record["calls"]) == ("worktree", [])
    assert (box.repo / "a").read_text() == "first\nmore\n"


def test_a_child_that_cannot_read_its_input_after_work_fails_the_run(box):
    values = {"plan": {"source": "file", "path": "plan.md"}}
    box.settings({"workflows/c.yaml": {"input": {"values": values}, "steps": [{"run": "true"}]}})

    done = walk(box, {"steps": [{"run": "true"}, {"node": "c", "uses": "workflow:c"}]}, code=1)

    assert (done.error["class"], done.error["step"]) == ("input", "c")
    assert "plan.md" in done.error["message"]
