import json
from pathlib import Path

import pytest

from support.control import ask, workflow
from support.fakes.claude_turns import COUNT_SCHEMA, KEEP_MESSAGE, claude, kinds, message, result


def json_call(box, script, **output):
    box.one_call(script, output={"format": "json", "schema": "count", **output})
    box.settings({"schemas/count.json": COUNT_SCHEMA})


def test_stdout_holds_only_the_text_or_only_the_result(box):
    box.one_call("echo chatter >&2; echo 'héllo'")
    plain = box.cli("run", "w")
    assert plain.out == "héllo\n"
    assert "[n] started p on a (command)" in plain.err
    assert "chatter" not in plain.err
    quiet = box.run("--quiet")
    assert quiet.err == ""
    assert quiet.json == {"run_id": quiet.id, **quiet.record["result"]} | {
        "artifacts": {"stderr-n-1.log": str(quiet.folder / "artifacts/stderr-n-1.log")}
    }


def test_a_failed_run_prints_json_output_but_no_text(box):
    pinned = {"input": {"values": {"at": {"source": "git.revision"}}}}
    pinned["workspace"] = {"revision": "at"}
    script = """echo more >> README.md; echo '{"n": 1}'"""
    box.one_call(script, **pinned)
    text = box.cli("run", "w", code=1)
    assert text.out == ""
    assert "failed (content_changed)" in text.err
    box.one_call(script, output={"format": "json"}, **pinned)
    assert box.cli("run", "w", code=1).json == {"n": 1}


def test_an_invalid_answer_is_repaired_with_its_problem(box):
    script = f"""
        {KEEP_MESSAGE}; cp "$AGISTER_OUTPUT_SCHEMA" "$NOTES/schema"
        case $AGISTER_TURN in
          1) echo 'Sure thing';;
          2) echo '{{"n": "three"}}';;
          3) printf 'Here:\\n```json\\n{{"n": 3}}\\n```\\n';;
        esac
    """
    json_call(box, script)
    done = box.run()
    assert done.output == {"n": 3}
    assert kinds(done.call) == ["first", "output_repair", "output_repair"]
    assert json.loads(box.note("schema")) == COUNT_SCHEMA
    assert json.dumps(COUNT_SCHEMA) in message(box)
    assert message(box, 2).startswith(message(box))
    assert "Sure thing" in message(box, 2)
    assert "it is not JSON" in message(box, 2)
    assert "integer" in message(box, 3).removeprefix(message(box, 2))
    assert len(done.events("OUTPUT_INVALID")) == 2


@pytest.mark.parametrize(("answer", "repairs"), [('{"n": NaN}', 1), ("", 0)])
def test_repairs_are_bounded(box, answer, repairs):
    json_call(box, f"echo '{answer}'", max_repairs=repairs)
    done = box.run(code=1)
    assert (done.error["class"], done.error["step"], done.output) == ("invalid_output", "n", None)
    assert len(done.call["turns"]) == repairs + 1


def test_without_require_valid_the_last_answer_stands_with_a_warning(box):
    json_call(box, """echo '{"n": "x"}'""", require_valid=False, max_repairs=1)
    done = box.run()
    assert done.output == {"n": "x"}
    assert "not valid after 1 repair" in done.json["warnings"][0]


def test_an_answer_over_16_mib_is_invalid_even_if_redaction_would_shrink_it(box):
    box.one_call('yes "$MY_TOKEN" | head -c 17000000')
    done = box.run(code=1, env={"MY_TOKEN": "t" * 200})
    assert done.error["class"] == "invalid_output"
    assert "16 MiB" in done.error["message"]
    assert done.output is None


def test_a_long_output_is_whole_in_the_result_and_an_artifact_of_the_call(box):
    box.one_call("seq 100000")
    done = box.run()
    expected = "".join(f"{n}\n" for n in range(1, 100_001))
    assert done.output == expected
    assert Path(done.json["artifacts"]["output-n.txt"]).read_text() == expected
    assert done.call["result"]["output"] is None


def test_fail_if_rejects_a_run_and_still_prints_its_output(box):
    json_call(box, """echo '{"n": 2}'""")
    assert box.run("--fail-if", "output.n > 2").json["status"] == "completed"
    rejected = box.cli("run", "w", "--fail-if", "output.n == 2", code=1)
    assert rejected.json == {"n": 2}
    assert "failed (rejected)" in rejected.err
    assert box.run("--fail-if", "output.n >", code=3).record["calls"] == []


def test_a_misspelt_field_in_fail_if_is_an_error_and_never_false(box):
    box.one_call("""echo '{"n": 2}'""", output={"format": "json"})
    done = box.run("--fail-if", "output.m == 2", code=1)
    assert (done.error["class"], done.output) == ("expression", {"n": 2})


def nested(levels):
    return json.loads('{"a":' * (levels - 1) + "{}" + "}" * (levels - 1))


def test_a_streamed_answer_that_is_too_deep_is_repaired_and_its_cost_is_kept(box):
    too_deep = result("", 0.5, structured_output=nested(400))
    claude(box, [too_deep], [result("", 0.75, structured_output=nested(250))])
    box.settings({"schemas/any.json": {"type": "object"}})
    workflow(box, ask("n", output={"schema": "any"}))
    done = box.run()
    assert "nested too deeply" in message(box, 2)
    assert (done.output, done.json["cost"]["usd"]) == (nested(250), 0.75)
