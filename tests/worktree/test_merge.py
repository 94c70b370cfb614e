"""Merging three trees: each case gives the right files, or a conflict that names them."""

import os

import pytest

from agister.worktree.git import find_repository, line
from agister.worktree.merge import Conflict, merge
from agister.worktree.objects import Objects
from support.worktrees import files_in, git_state

TEXT = "".join(f"line {n}\n" for n in range(20))
TOP, END = f"top\n{TEXT}", f"{TEXT}end\n"
BOTH = f"top\n{TEXT}end\n"
ODD = os.fsdecode(b'-odd "\n\xff*')
RUNS, LINK = "100755", "120000"

# The base, ours, theirs, and the merged files or the set of paths that conflict.
CASES = {
    "other files": ({"a": "1"}, {"a": "2"}, {"a": "1", "d/b": "3"}, {"a": "2", "d/b": "3"}),
    "other lines": ({ODD: TEXT}, {ODD: TOP}, {ODD: END}, {ODD: BOTH}),
    "the same line": ({"a": TEXT}, {"a": TOP}, {"a": f"other\n{TEXT}"}, {"a"}),
    "the same change": ({"a": "1", "b": "1"}, {"a": "2", "c": ""}, {"a": "2"}, {"a": "2", "c": ""}),
    "merged already": ({"a": TEXT}, {"a": BOTH}, {"a": END}, {"a": BOTH}),
    "deleted and edited": ({"a": "1", "b": "1"}, {"b": "2"}, {"a": "2"}, {"a", "b"}),
    "added twice": ({}, {"a": "1\n"}, {"a": "2\n"}, {"a"}),
    "file and folder": ({}, {"a": "1", "b/c": "1"}, {"a/b/c": "2", "b": "2"}, {"a", "b"}),
    "file to folder": (
        {"a": "1", "b/c": "2"},
        {"a": "1", "b/c": "2", "x": ""},
        {"a/c": "3", "b": "4"},
        {"a/c": "3", "b": "4", "x": ""},
    ),
    "mode and lines": ({"a": TEXT}, {"a": (RUNS, TEXT)}, {"a": END}, {"a": (RUNS, END)}),
    "two modes": ({}, {"a": (RUNS, "1")}, {"a": "1"}, {"a"}),
    "two links": ({"a": (LINK, TEXT)}, {"a": (LINK, TOP)}, {"a": (LINK, END)}, {"a"}),
    "link and edit": ({"a": TEXT}, {"a": (LINK, TEXT)}, {"a": END}, {"a"}),
    "binary": ({"a": f"{TEXT}\0{TEXT}"}, {"a": f"{TOP}\0{TEXT}"}, {"a": f"{TEXT}\0{END}"}, {"a"}),
    "marked binary": ({"a.bin": TEXT}, {"a.bin": TOP}, {"a.bin": END}, {"a.bin"}),
    "union": ({"log": "1\n"}, {"log": "1\n2\n"}, {"log": "1\n3\n"}, {"log": "1\n2\n3\n"}),
    "union again": ({"log": "1\n"}, {"log": "1\n2\n3\n"}, {"log": "1\n3\n"}, {"log": "1\n2\n3\n"}),
    "we rename": ({"a": TEXT}, {"b": TOP}, {"a": END}, {"b": BOTH}),
    "they rename": ({"a": TEXT}, {"a": TOP}, {"d/b": END}, {"d/b": BOTH}),
    "both rename": ({"a": TEXT}, {"b": TOP}, {"b": END}, {"b": BOTH}),
    "two new names": ({"a": TEXT}, {"b": TEXT}, {"c": TEXT}, {"a", "b", "c"}),
    "renamed and deleted": ({"a": TEXT}, {}, {"b": TEXT}, {"a", "b"}),
    "the new name is taken": ({"a": TEXT}, {"a": TOP, "b": "1"}, {"b": TEXT}, {"a", "b"}),
    "a renamed folder": ({"d/a": TEXT}, {"e/a": TEXT}, {"d/a": TEXT, "d/s/b": "1"}, {"d/s/b"}),
}


def tree_of(objects, files):
    index = objects.scratch / "index"
    index.unlink(missing_ok=True)
    for path, file in files.items():
        mode, text = file if isinstance(file, tuple) else ("100644", file)
        blob = line(objects.git("hash-object", "-w", "--stdin", stdin=text.encode()))
        objects.git("update-index", "--add", "--cacheinfo", f"{mode},{blob},{path}", index=index)
    return line(objects.git("write-tree", index=index))


@pytest.mark.slow
def test_a_merge_is_right_or_names_its_conflicts_and_touches_nothing(box, tmp_path):
    box.files({".gitattributes": "log merge=union\n*.bin binary\n"})
    box.commit()
    box.git("config", "merge.conflictStyle", "diff3")
    before = files_in(box.repo), git_state(box.repo / ".git")
    objects = Objects(find_repository(box.repo), tmp_path / "scratch")
    for name, (*sides, expected) in CASES.items():
        trees = [tree_of(objects, files) for files in sides]
        if isinstance(expected, dict):
            assert merge(objects, *trees) == tree_of(objects, expected), name
        else:
            with pytest.raises(Conflict) as conflict:
                merge(objects, *trees)
            assert set(conflict.value.paths) == expected, name
    assert (files_in(box.repo), git_state(box.repo / ".git")) == before
