"""`agister test --from`."""

import json

import pytest
import yaml

from support.box import wait_for

pytestmark = pytest.mark.slow

AWKWARD = [
    *(
        "",
        " lead",
        "trail \n",
        "\nfirst",
        "a\n  b\n\n",
        "tab\there",
        "cr\r\nlf",
        "nel\x85\u2028x\ny",
    ),
    *("no", "null", "1.10", "1e3", "007", "Infinity", "# not: [yaml", "${x} $${y}", "é😀\x1b[0m"),
]


def test_a_run_with_loops_writers_json_and_failures_becomes_a_test_that_passes(box):
    box.commit({"a.txt": "old\n", "gone.txt": "bye\n"})
    box.files({"task.md": "Say 'hello'.\n"})
    (box.root / "outside.md").write_text("From elsewhere.\n")
    (box.notes / "answer").write_text(json.dumps({"texts": AWKWARD, "big": 1e30, "1": None}))
    box.agent("json", 'test $AGISTER_TURN = 1 && echo prose || cat "$NOTES/answer"')
    box.agent("writer", 'echo "$AGISTER_STEP $AGISTER_TURN" >> a.txt; rm -f gone.txt; echo 12')
    box.agent("broken", "echo junk > junk.txt; exit 1")
    workflow = r"""
        input:
          params: {task: {}, other: {}}
          values:
            task: {source: file, path: "${param.task}"}
            other: {source: file, path: "${param.other}"}
        steps:
          - {node: data, ask: "${value.task}", agent: json, output: {schema: any}}
          - node: loop
            repeat:
              max: 3
              until: loop.number == 2
              steps:
                - node: edit
                  ask: Edit.
                  agent: writer
                  access: read-write
                  verify: {command: "grep -q ' 2' a.txt", max_attempts: 2}
          - {node: bad, ask: Fail., agent: broken, access: read-write, on_failure: revert}
          - {node: bytes, run: printf '\377' > b.bin; touch "$NOTES/ran"; exit 3,
             access: read-write, check: false}
          - {node: ok, approve: "Go on?"}
        output:
          data: ${steps.data.output}
          rest: ["${steps.loop.output}", "${steps.ok.output}", "${param.task}", "${value.other}"]
    """
    box.settings({"workflows/w.yaml": workflow, "schemas/any.json": {"type": "object"}})
    params = ("--param", "task=task.md", "--param", "other=../outside.md")
    started = box.start("run", "w", "--json", *params)
    wait_for(lambda: any("Go on?" in p.read_text() for p in box.home.glob("runs/*/record.json")))
    live = box.cli("test", "--from", "last", code=64)
    box.cli("runs", "approve", "last", "--reason", "Fine")
    started.finish(0)
    (box.notes / "ran").unlink()

    made = box.cli("test", "--from", "last", "replay", "--json").json
    tested = box.cli("test", "replay")

    assert "name one that completed or failed" in live.err
    assert made["path"] == str(box.repo / ".agister/tests/replay.yaml")
    assert made["warnings"] == ["b.bin is not text, so the test leaves its content out"]
    assert tested.out.startswith("passed  replay")
    test = yaml.safe_load((box.repo / ".agister/tests/replay.yaml").read_text())
    assert test["expect"]["output"]["data"]["texts"] == AWKWARD
    assert test["expect"]["files"]["a.txt"] == (box.repo / "a.txt").read_text()
    assert test["expect"]["files"]["junk.txt"] is None
    assert test["expect"]["steps"]["bad"] == "failed"
    assert test["verifications"] == {"loop/1/edit": ["fail", "pass"]}
    assert not (box.notes / "ran").exists()
