import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from agister import __version__
from support.box import AGISTER, write


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["rnu"], "invalid choice: 'rnu'"),
        (["run"], "WORKFLOW; see `agister run --help`"),
        (["check", "--js"], "unrecognized arguments: --js"),
        (["check", "\x1b[2J"], "unrecognized arguments"),
        (["run", "w", "--max-cost", "much"], "--max-cost"),
        (["runs", "list", "--limit", "0"], "at least 1"),
        (["--home", "", "init", "--yes"], "--home: is empty"),
        (["install"], "either a folder"),
        (["install", ".", "--restore", "1"], "either a folder"),
    ],
)
def test_a_usage_error_is_one_line_and_exit_64(box, args, message):
    done = box.cli(*args, code=64)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert message in done.err
    assert "\x1b" not in done.err
    assert not box.home.exists()


def test_help_and_version_are_results_and_a_missing_command_is_not(box):
    assert "64 usage" in box.cli("--help").out
    assert box.cli("--version").out == f"agister {__version__}\n"
    done = box.cli("runs", code=64)
    assert done.out == ""
    assert "export" in done.err


@pytest.mark.parametrize("home_works", [True, False])
def test_a_bug_is_one_line_and_a_redacted_log(box, home_works):
    secret = "hunter2-hunter2-hunter2"
    write(box.notes, {"shtab.py": f"raise ZeroDivisionError({secret!r})"})
    if not home_works:
        box.home.write_text("")
    env = {"PYTHONPATH": str(box.notes), "MY_API_KEY": secret}
    done = box.cli("completion", "bash", env=env, code=70)
    (log,) = re.fullmatch(r"agister: internal error .* (/\S+\.log)\n", done.err).groups()
    assert Path(log).parent == (box.home / "logs" if home_works else box.root / "tmp")
    text = Path(log).read_text()
    assert f"agister {__version__}" in text
    assert "Traceback" in text
    assert secret not in text + done.err


def launch(box, command, **streams):
    return subprocess.run(command, cwd=box.repo, env=box.env, text=True, **streams)


@pytest.mark.parametrize("args", [["--help"], ["runs", "list", "--json"]])
def test_a_reader_that_has_gone_is_no_error(box, args):
    reader, writer = os.pipe()
    os.close(reader)
    done = launch(box, [*AGISTER, *args], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


def test_closed_streams_do_not_stop_a_run_or_pass_for_a_yes(box):
    box.one_call()
    agister = shlex.join(AGISTER)
    assert launch(box, ["sh", "-c", f"{agister} run w <&- >&- 2>&-"]).returncode == 0
    assert box.cli("runs", "show", "last").json["result"]["output"].strip() == "done"
    init = f"{agister} init --repo --command true <&- >&- 2>&-"
    assert launch(box, ["sh", "-c", init]).returncode == 64


def test_a_result_that_could_not_be_written_is_no_success(box):
    with (box.repo / "README.md").open() as read_only:
        command = [*AGISTER, "runs", "list", "--json"]
        done = launch(box, command, stdout=read_only, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert "could not write to stdout" in done.stderr


def test_a_deleted_current_directory_is_named(box):
    script = f"cd $NOTES && rmdir $NOTES && exec {shlex.join(AGISTER)} check"
    done = launch(box, ["sh", "-c", script], capture_output=True)
    assert done.returncode == 64
    assert "no longer exists" in done.stderr


@pytest.mark.parametrize(
    ("args", "variable", "home"),
    [
        ("--home ../a runs list", "../b", "a"),
        ("runs --home ../a list", "../b", "a"),
        ("--home ../c runs list --home=~/a", "../b", "user/a"),
        ("runs list", "../b", "b"),
        ("runs list", "", "user/.agister"),
    ],
)
def test_home_is_the_flag_then_the_variable_then_the_default(box, args, variable, home):
    done = box.cli(*args.split(), env={"AGISTER_HOME": variable})
    assert done.err == f"there is no run in {box.root / home / 'runs'} yet\n"
    assert not (box.root / home).exists()


def test_a_path_that_is_not_utf8_still_gives_json(box):
    layers = box.cli("check", "--json", "--home", box.root / "caf\udce9").json["layers"]
    assert layers[1]["path"] == f"{box.root}/caf\ufffd"
