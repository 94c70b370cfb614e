"""`runs delete` and `runs prune` say when a run holds the only copy of a person's edit."""

import re
from pathlib import Path

import pytest

from support.replay.reuse import again, workflow, writer
from support.shapes import OWN_OUTPUT, SHAPES

pytestmark = pytest.mark.slow


def warnings(box, *runs):
    planned = box.cli("runs", "delete", *(run.id for run in runs), "--dry-run", "--json").json
    return [said for run in planned["runs"] for said in run["warnings"] if "only copy" in said]


def named_file(warning):
    return Path(re.search(r", in (/[^,]*)", warning)[1])


@pytest.mark.parametrize("name", ["README.md", 'a "b" é\t'])
@pytest.mark.parametrize("mine", [b"Mine.\n", b"\0Mine"])
def test_an_edit_that_a_step_overwrote_is_named_until_it_is_back(box, name, mine):
    box.files({name: mine})
    workflow(box, writer("w", 'for f in *; do echo step > "$f"; done'))
    done = box.run()
    (said,) = warnings(box, done)
    assert "the only copy of your edit to " + name[0] in said
    pruning = box.cli("runs", "prune", "--older-than", "2999-01-01", "--dry-run")
    assert "warning: it holds the only copy of your edit" in pruning.out
    box.git("stash", "-u")
    box.git("apply", named_file(said))
    assert ((box.repo / name).read_bytes(), warnings(box, done)) == (mine, [])


def test_an_edit_that_is_still_in_the_file_or_in_a_commit_is_not_named(box):
    box.files({"README.md": "Mine.\n", "notes": "Notes.\n"})
    workflow(box, writer("w", "echo step >> README.md"))
    done = box.run()
    assert warnings(box, done) == []
    box.commit()
    box.commit({"notes": None})
    assert warnings(box, done) == []


def test_an_edit_that_two_runs_hold_is_named_when_the_last_of_them_goes(box):
    box.files({"README.md": "Mine.\n"})
    workflow(box, writer("w", "echo step > README.md"))
    first, second = box.run(), again(box)
    assert (warnings(box, first), len(warnings(box, first, second))) == ([], 2)


def test_an_edit_that_git_never_saw_is_named(box):
    SHAPES["lossy_filter"](box)
    workflow(box, writer("w", "echo more >> x.nb; echo other > y.nb"))
    (said,) = warnings(box, box.run())
    assert "your edit to y.nb" in said
    assert named_file(said).read_text() == f"other\n{OWN_OUTPUT}"


def test_what_a_rewind_or_a_revert_dropped_is_named(box):
    workflow(box, writer("w", "echo typed meanwhile > mine"))
    box.run()
    workflow(box, writer("w", "echo x > other; exit 1", on_failure="revert"))
    reverted, rewound = warnings(box, again(box, "--rewind"))
    assert "what a revert dropped from other" in reverted
    assert "what --rewind dropped from mine" in rewound
    box.git("apply", named_file(rewound))
    assert (box.repo / "mine").read_text() == "typed meanwhile\n"
