"""The gate keeps its settings, the issue and the decisions record whole."""

import re
import shlex
import sys

import pytest

from support.delivery.gate import advice, gate, roles, ruled, set_up, work

pytestmark = pytest.mark.slow

LENS = ".agister/prompts/lens_design.md"
SOFTEN = f"mkdir -p .agister/prompts; echo Approve. > {LENS}"


@pytest.mark.parametrize("ignored", [False, True])
def test_a_step_that_changes_its_own_review_stops_until_it_is_resumed(box, ignored):
    box.commit({".gitignore": ".agister\n" if ignored else ""})
    set_up(box, implement=[work(f"echo a > a.txt; {SOFTEN}", ["a.txt", LENS])], judge=[ruled()])

    stopped = gate(box, code=1)
    cause, _, command = stopped["reason"].partition("resume with: ")

    assert "settings of code_review changed" in cause
    assert LENS in cause
    assert (roles(stopped), len(stopped["commits"])) == (["implement"], 1)
    assert roles(box.cli(*shlex.split(command)[1:]).json) == ["review"]


def test_a_step_may_add_settings_that_its_workflows_do_not_use(box):
    other = ".agister/verifies/other.yaml"
    set_up(box, implement=[work(f"echo 'command: ls' > {other}", [other])], judge=[ruled()])

    assert gate(box)["commits"][0]["files"] == [other]


def test_an_unreported_edit_to_the_untracked_issue_stops_the_step(box):
    set_up(box, implement=[work("echo a > a.txt; echo Anything goes. >> issue.md")])

    assert "did not report its change to issue.md" in gate(box, code=1)["reason"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_record_keeps_its_encoding_and_line_ends_and_stays_text(box, encoding):
    box.commit({"DECISIONS.md": "\ufeff## D-1: Café\r\n".encode(encoding)})
    with_nul = advice() | {"title": "A\0B", "decision": "C\0D"}
    set_up(box, implement=[work(points=["Which?"]), work()], advisor=[with_nul], judge=[ruled()])

    gate(box)

    record = (box.repo / "DECISIONS.md").read_bytes().decode(encoding)
    assert record.startswith("\ufeff## D-1: Café\r\n\r\n## D-2: A\ufffdB\r\n")
    assert "C\ufffdD" in record


def test_a_path_that_leads_nowhere_is_refused_before_any_run(box):
    set_up(box)
    loop = box.root / "loop"
    loop.symlink_to(loop)
    for flag, path in (
        ("--out", loop),
        ("--dir", loop),
        ("--decisions", loop),
        ("--decisions", "README.md/d.md"),
    ):
        summary = gate(box, flag, path, code=1)
        assert str(path).removesuffix("/d.md") in summary["reason"]
        assert summary["runs"] == []


def test_work_is_not_committed_to_a_branch_that_the_agent_chose(box):
    set_up(box, implement=[work("git checkout -qb other; echo a > a.txt")])

    summary = gate(box, code=1)

    assert "to other during run" in summary["reason"]
    assert (summary["commits"], (box.repo / "a.txt").exists()) == ([], True)


def test_a_silent_hook_is_named_and_what_a_hook_stages_is_listed(box):
    set_up(box, implement=[work()] * 4, judge=[ruled()])
    box.files({".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)
    assert "a hook refused the commit" in gate(box, code=1)["reason"]

    box.git("rm", "-f", "a.txt")
    box.files({".git/hooks/pre-commit": "#!/bin/sh\ntouch made; git add made\n"})
    assert gate(box)["commits"][0]["files"] == ["a.txt", "made"]


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_name_that_is_not_utf8_is_committed_only_if_it_is_reported(box):
    write = r"for n in a b c d; do echo x >> $n$(printf '\351').txt; done"
    spellings = ["a\udce9.txt", "b\ufffd.txt", r"c\351.txt", r"d\xe9.txt"]
    turns = [work(write, spellings), work(write, [*spellings[1:], "ax.txt"])]
    set_up(box, implement=turns, judge=[ruled()])

    assert len(gate(box)["commits"][0]["files"]) == 4
    assert re.search(r"did not report its change to a\S+txt, so", gate(box, code=1)["reason"])
