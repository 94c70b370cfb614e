"""What a caller gives: options of the wrong type, text for a file, and `last`."""

import pytest

import agister
from support.worktrees import refusal


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_cost_usd": "5"}, "max_cost_usd cannot be '5': Expected `float | null`"),
        ({"max_cost_usd": True}, "max_cost_usd cannot be True"),
        ({"max_cost_usd": -1}, "dollars above zero, not -1; change --max-cost"),
        ({"timeout": [1]}, "timeout cannot be [1]: Expected `float | str | null`"),
        ({"timeout": "soon"}, "time limit: 'soon' is not a duration"),
        ({"timeout": 0}, "longer than zero, not 0; change --timeout"),
        ({"agent": ["a"]}, "the option agent cannot be"),
        ({"agent": {"n": 1}}, "the option agent cannot be"),
        ({"dir": 3}, "dir cannot be 3: Expected `str | null`"),
        ({"text": "brief"}, "text cannot be 'brief': Expected `object`"),
        ({"reuse": 3}, "reuse cannot be 3"),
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
