"""`runs list`: marks, filters and pages."""

import shutil

import pytest

from support.box import Box

pytestmark = pytest.mark.slow


def ids(box, *flags, **options):
    return [entry["run_id"] for entry in box.cli("runs", "list", "--json", *flags, **options).json]


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("stocked").resolve(), tools, template)
    box.one_call("echo 'Found an off-by-one in café.py; key sk-abcdefghij0123456789abcd'")
    box.settings({"workflows/bad.yaml": {"steps": [{"run": "echo gasket blew >&2; exit 1"}]}})
    box.git("worktree", "add", "-q", box.root / "second")
    marks = ("--tag", "review", "--tag", "a b", "--metadata", "branch=main=1")
    made = {
        "marked": box.run("--label", "Nightly \x1b[2J look", *marks).id,
        "failed": box.run("--tag", "review", workflow="bad", code=1, cwd=box.root / "second").id,
        "outside": box.run("--metadata", "branch=other", cwd=box.notes).id,
    }
    return box, made


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--workflow", "bad"], ["failed"]),
        (["--agent", "a"], ["outside", "marked"]),
        (["--status", "failed", "--status", "lost"], ["failed"]),
        (["--repository", "."], ["failed", "marked"]),
        (["--tag", "review", "--tag", "a b"], ["marked"]),
        (["--tag", "a"], []),
        (["--metadata", "branch=main=1", "--since", "1w2d"], ["marked"]),
        (["--since", "2999-01-01"], []),
        (["--search", 'OFF-BY-ONE "nightl* CAFÉ'], ["marked"]),
        (["--search", "gasket"], ["failed"]),
        (["--search", "sk-abcdefghij0123456789abcd"], []),
        (["--limit", "1", "--offset", "1"], ["failed"]),
    ],
)
def test_a_filter_gives_the_runs_that_fit(stocked, flags, expected):
    box, made = stocked
    assert ids(box, *flags) == [made[name] for name in expected]


def test_marks_are_recorded_and_shown_as_text(stocked):
    box, made = stocked
    record = box.cli("runs", "show", made["marked"]).json
    assert (record["tags"], record["metadata"]) == (["review", "a b"], {"branch": "main=1"})
    assert "Nightly \\x1b[2J look #review #a b" in box.cli("runs", "list").out


def test_a_page_names_the_next(stocked):
    box, made = stocked
    first = box.cli("runs", "list", "--limit", 2)
    assert f"--before {made['failed']}" in first.err
    last = box.cli("runs", "list", "--limit", 2, "--before", made["failed"])
    assert (made["marked"] in last.out, made["failed"] in last.out, last.err) == (True, False, "")


def test_exported_runs_are_listed_and_nothing_is_written_beside_them(stocked, box):
    source, made = stocked
    for name in ("marked", "failed"):
        shutil.copytree(source.home / "runs" / made[name], box.notes / made[name])
    assert ids(box, "--from", box.notes, "--status", "completed") == [made["marked"]]
    assert (len(list(box.notes.iterdir())), box.home.exists()) == (2, False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["runs", "list", "--status", "faild"], "did you mean failed?"),
        (["runs", "list", "--since", "7"], "is no age and no date"),
        (["runs", "list", "--search", "**"], "no letter or digit"),
        (["runs", "list", "--from", "nowhere"], "is not a directory"),
        (["run", "w", "--metadata", "branch"], "has no name"),
        (["run", "w", "--tag", ""], "not empty"),
    ],
)
def test_a_bad_flag_is_explained(stocked, words, said):
    assert said in stocked[0].cli(*words, code=64).err
