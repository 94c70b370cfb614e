import re
import shlex
import shutil
import subprocess

import pytest

from support.box import AGISTER, write

RUN = "20260101T000000Z-abcdef"
ZSH = shutil.which("zsh")


@pytest.fixture
def box(box):
    box.program("agister", f'exec {shlex.join(AGISTER)} "$@"')
    box.settings({"workflows/review.yaml": "", "agents/mine.yaml": "", f"runs/{RUN}/x": ""})
    box.files({".agister/workflows/repair.yaml": "", ".agister/workflows/$(touch ran).yaml": ""})
    write(box.root / "other", {"workflows/remote.yaml": ""})
    return box


def shell(box, program, script):
    done = subprocess.run(
        [program, "-fc", script], cwd=box.repo, env=box.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_bash_completes_commands_flags_workflows_and_runs(box):
    expected = {  # the words as bash splits them
        "ru": {"run", "runs"},
        "run w --al": {"--allow-dirty"},
        "run ''": {"review", "repair", "$(touch ran)"},
        "run --param a = b rev": {"review"},
        "run w --agent judge =": {"mine"},
        "run w --continue ''": {"last", RUN},
        "runs export last 2026": {RUN},
        "--home = ../other run re": {"repair", "remote"},
        "workflow show --dir ../notes re": {"review"},
    }
    script = """
        eval "$(agister completion bash)"
        tab() {
          COMP_WORDS=(agister "$@") COMP_CWORD=$#
          $(complete -p agister | sed 's/.*-F //; s/ .*//')
          (IFS=,; echo "${COMPREPLY[*]}")
        }
    """
    lines = shell(box, "bash", script + "".join(f"tab {typed}\n" for typed in expected))
    offered = [set(line.split(",")) for line in lines.splitlines()]
    assert dict(zip(expected, offered, strict=True)) == expected
    assert not (box.repo / "ran").exists()


def test_the_zsh_script_defines_what_it_calls_and_its_specs_have_their_fields(box):
    script = box.cli("completion", "zsh").out
    assert script.startswith("#compdef agister\n")
    called = set(re.findall(r':(_agister_\w+)"', script))
    assert {"_agister_workflow", "_agister_run"} <= called
    assert called <= set(re.findall(r"(?m)^(\w+)\(\) \{", script))
    options = re.findall(r'(?m)^  "\*?--.*"$', script)
    assert {len(re.findall(r"(?<!\\):", spec)) for spec in options} == {0, 2}


@pytest.mark.skipif(not ZSH, reason="zsh is not installed")
def test_zsh_completes_workflows_and_runs_at_a_prompt(box):
    rc = """
        autoload -U compinit && compinit -uD
        eval "$(agister completion zsh)"
        report() { print -r -- $BUFFER >> $NOTES/lines; BUFFER= }
        zle -N report && bindkey -e && bindkey '^T' report
        PS1='ready> '
    """
    write(box.root / "user", {".zshrc": rc})
    expected = {
        "agister run rev": "agister run review",
        "agister --home ../other run rem": "agister --home ../other run remote",
        "agister runs show 20": f"agister runs show {RUN}",
        "agister run w --goal 20": f"agister run w --goal {RUN}",
    }
    keys = "".join(f"{typed}\\t\\C-T" for typed in expected)
    script = f"""
        zmodload zsh/zpty && zpty z TERM=vt100 {ZSH} -di && zpty -r z out '*ready> *'
        zpty -w z $'{keys}exit' && zpty -r z
    """
    shell(box, ZSH, script)
    assert [line.strip() for line in box.note("lines").splitlines()] == [*expected.values()]
