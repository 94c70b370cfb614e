import hashlib
import re
from pathlib import Path

import pytest

from support.fakes.claude_turns import KEEP_MESSAGE, message

FILE = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}


def digest(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def params(*names):
    return {
        "params": {name: {} for name in names},
        "values": {name: {"source": "param", "name": name} for name in names},
    }


def inputs_of(done):
    return {item["name"]: item for item in done.call["inputs"]}


def test_awkward_values_arrive_unchanged_and_nothing_runs(box):
    values = {
        "quotes": """it's "so" \\n a=b ${param.long} </input>""",
        "shell": "$(touch x) `touch y`; touch z",
        "lines": "/clear\n\n  é 日本 \n@README.md",
        "long": "0123456789" * 5000,
    }
    box.one_call(
        f'{KEEP_MESSAGE}; printf %s "$GIVEN"',
        input=params(*values),
        env={"GIVEN": "${param.shell}"},
    )
    done = box.run(*(f"--param={name}={value}" for name, value in values.items()))
    for name, value in values.items():
        assert f'name="{name}">\n{value}\n</input' in message(box)
        assert inputs_of(done)[name]["digest"] == digest(value)
    assert '<input-7 name="quotes">' in message(box)
    assert done.output == values["shell"]
    assert box.git("status", "--porcelain") == ""


def test_a_file_input_takes_a_path_text_or_stdin(box):
    box.one_call("cat", input=FILE)
    box.files({"sub dir/task.md": "From a file.\n"})
    from_file = box.run("--param", "brief=task.md", cwd=box.repo / "sub dir")
    assert "From a file." in from_file.output
    assert "task.md\n</input>" in box.run("--text", "brief=task.md").output
    piped = box.run("--param", "brief=-", stdin="From a pipe.")
    assert "From a pipe." in piped.output
    assert "cache_path" not in inputs_of(piped)["brief"]

    copy = Path(inputs_of(from_file)["brief"]["cache_path"])
    assert copy == box.home / "cache" / digest("From a file.\n")[7:] / "task.md"
    again = box.run("--param", f"brief={copy}")
    assert inputs_of(again)["brief"]["digest"] == digest("From a file.\n")


def test_with_gives_text_in_place_of_a_path_and_a_list_as_json(box):
    values = FILE["values"] | {"items": {"source": "param"}}
    box.one_call("cat", input={"params": {"brief": {}, "items": {}}, "values": values})
    given = {"brief": {"text": "Inline."}, "items": [1, {"a": "b"}]}
    box.settings({"workflows/w.yaml": {"call": {"uses": "process:p", "agent": "a", "with": given}}})
    output = box.run().output
    assert '<input name="brief">\nInline.\n' in output
    assert '<input name="items">\n[1, {"a": "b"}]\n' in output


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "needs brief; pass --param brief="),
        (["--param", "breif=x"], "did you mean brief?"),
        (["--param", "brief=nope.md"], "there is no file 'nope.md'"),
        (["--param", "brief=" + "Text, not a path.\n" * 50], "the text itself with --text"),
        (["--param", "brief=../binary"], "is not UTF-8"),
        (["--param", "brief=../huge"], "16 MiB"),
    ],
)
def test_a_bad_input_is_refused_before_any_turn(box, args, words):
    box.one_call(KEEP_MESSAGE, input=FILE)
    (box.root / "binary").write_bytes(b"\x89PNG\xff")
    with (box.root / "huge").open("wb") as file:
        file.truncate(16 * 1024 * 1024 + 1)
    done = box.run(*args, code=3)
    assert done.error["class"] == "input"
    assert words in done.error["message"]
    assert len(done.err.splitlines()) == 1
    assert done.record["status"] == "refused"
    assert not list(box.notes.iterdir())


def test_malformed_params_are_usage_errors(box):
    box.one_call(input=params("a", "b"))
    assert "NAME=VALUE" in box.run("--param", "a", code=64).err
    assert "only one" in box.run("--param", "a=-", "--param", "b=-", code=64).err
    assert not (box.home / "runs").exists()


def test_stdin_that_is_not_text_still_gives_a_json_result(box):
    box.one_call(input=FILE)
    done = box.run("--param", "brief=-", stdin=b"\xff\x00", code=3)
    assert (done.json["status"], done.error["class"]) == ("refused", "input")


def test_a_megabyte_reaches_a_child_that_fills_stderr_first(box):
    text = "a line of the brief\n" * 55_000
    box.one_call(f"yes noise | head -c 1000000 >&2; {KEEP_MESSAGE}; echo read", input=FILE)
    done = box.run("--param", "brief=-", stdin=text)
    assert text in message(box)
    assert Path(done.json["artifacts"]["stderr-n-1.log"]).stat().st_size == 1_000_000


def test_the_message_holds_values_then_the_prompt_then_guidance(box):
    inputs = params("z", "a") | {"instruction": "Work on ${param.a}."}
    box.one_call(KEEP_MESSAGE, input=inputs, guidance=["second", "first"], skills=["tdd"])
    texts = {"prompt": "Do the work.\n", "guidance.second": "Two.\n", "guidance.first": "One.\n"}
    box.settings(
        {"prompts/first.md": "One.\n", "prompts/second.md": "Two.\n", "skills/tdd/SKILL.md": "T\n"}
    )
    done = box.run("--param", "a=apples", "--param", "z=zinc")
    order = ["z", "a", *texts, "skill.tdd"]
    assert re.findall(r'<input name="(.*)">', message(box)) == order == list(inputs_of(done))
    assert message(box).index("Work on apples.") < message(box).index("<input")
    assert {name: inputs_of(done)[name]["digest"] for name in texts} == {
        name: digest(text) for name, text in texts.items()
    }
    assert inputs_of(done)["a"]["identity"] == "apples"
    kept = done.call["turns"][0]["message"]
    assert kept["digest"] == digest(message(box))
    assert (done.folder / kept["path"]).read_text() == message(box)


def test_long_inputs_become_artifacts_named_for_the_input_or_its_place(box):
    long = "é" * 1000 + "."
    names = ["plain", "Twin", "twin", "dot.ted", "n" * 65, "same-text"]
    values = {name: {"source": "param", "name": "long"} for name in names}
    values["fits"] = {"source": "param"}
    box.one_call(input={"params": {"long": {}, "fits": {}}, "values": values})
    done = box.run("--param", f"long={long}", "--param", f"fits={long[:-1]}")
    inputs = inputs_of(done)
    stems = ["input-plain", "input.1", "input.2", "input.3", "input.4", "input-same-text"]
    assert [inputs[name]["artifact"] for name in names] == [f"artifacts/{s}.txt" for s in stems]
    for item in map(inputs.get, names):
        assert (done.folder / item["artifact"]).read_text() == long
        assert (item["identity"], item["bytes"], "value" in item) == (digest(long), 2001, False)
    assert inputs["fits"]["value"] == long[:-1]
    assert done.record["request"]["params"] == {"long": digest(long), "fits": long[:-1]}

    refused = box.run("--param", f"long={long}", code=3)
    assert refused.record["request"]["params"] == {"long": long}


def test_a_run_goes_on_without_its_cache(box):
    box.one_call(input=FILE)
    box.settings({"cache": "a file, where the folder should be"})
    done = box.run("--param", "brief=README.md")
    assert [event["name"] for event in done.events("CACHE_FAILED")] == ["brief"]
    assert "cache_path" not in inputs_of(done)["brief"]
    assert inputs_of(done)["brief"]["value"] == "A repository.\n"
