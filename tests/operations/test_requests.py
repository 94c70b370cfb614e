"""What a caller gives: options of the wrong type, text for a file, and `last`."""

import pytest

import agister
from support.worktrees import refusal


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_cost_usd": "5"}, "max_cost_usd must be a number of dollars, not '5'"),
        ({"max_cost_usd": True}, "max_cost_usd must be a number"),
        ({"max_cost_usd": -1}, "cost limit (--max-cost) must be a number of dollars above zero"),
        ({"timeout": [1]}, "timeout must be a number of seconds"),
        ({"timeout": "soon"}, "time limit (--timeout): 'soon' is not a duration"),
        ({"timeout": 0}, "time limit (--timeout) must be longer than zero"),
        ({"agent": ["a"]}, "agent must be an agent's name"),
        ({"agent": {"n": 1}}, "agent must be an agent's name"),
        ({"dir": 3}, "dir must be a path, not 3"),
        ({"text": "brief"}, "text must be a mapping"),
        ({"reuse": 3}, "reuse must be a run's id"),
        ({"allow_drity": True}, "no option 'allow_drity'; did you mean allow_dirty?"),
        ({"cwd": "/"}, "no option 'cwd'"),
        ({"params": ["a"]}, "params must be a mapping"),
        ({"workflow": 3}, "the workflow must be a name"),
    ],
)
def test_a_wrong_option_is_a_usage_error(tmp_path, options, said):
    with pytest.raises(agister.AgisterError) as raised:
        agister.run(**{"workflow": "w", "home": tmp_path / "home", **options})
    assert said in str(raised.value)
    assert not (tmp_path / "home").exists()


def test_text_for_a_file_input_loses_its_bom_and_crs_and_keeps_trailing_spaces(box):
    saved = "\ufeffone \r\ntwo\rthree\r\n"
    params = {"file": {}, "flag": {}, "default": {"default": {"text": saved}}}
    values = {name: {"source": "file", "path": f"${{param.{name}}}"} for name in params}
    box.one_call(input={"params": params, "values": values})
    box.files({"saved.txt": saved.encode()})
    inputs = box.run("--param", "file=saved.txt", "--text", f"flag={saved}").call["inputs"]
    assert [i["value"] for i in inputs if i["name"] in params] == ["one \ntwo\nthree\n"] * 3


def test_last_passes_over_refused_runs_and_a_hint_gives_the_id(box):
    values = {"task": {"source": "param"}}
    box.one_call(session="resumable", input={"params": {"task": {}}, "values": values})
    task = ("--param", "task=Do it")
    box.run(code=3)
    assert "was refused; start a fresh" in refusal(box.run(*task, "--goal", "last", code=3), "link")
    first = box.run(*task)
    hint = refusal(box.run(*task, "--goal", "last", code=3), "link")
    assert f"name one as {first.id}:<input>" in hint

    done = box.run(*task, "--continue", "last", "--goal", "last:task", "--answers", "last")

    links = {name: link["run"] for name, link in done.record["links"].items()}
    assert links == dict.fromkeys(("continued_from", "goal", "judgement"), first.id)
