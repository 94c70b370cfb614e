"""`agister runs report --post`, with the real gh and glab."""

import sys

import pytest

from agister.delivery.reviews.diff_lines import shown_lines
from support.pull_reviews import APP, CHANGED, Reviews, finding

ODD = "a b é.py"


def posted(pull):
    """Return the one review's body, and the inline comments that stand, by file and line."""
    ours = [comment for comment in pull.comments if comment.author == "me"]
    # GitHub files an inline comment that is added later under a review with no text.
    (review,) = (comment for comment in ours if comment.file is None and comment.body)
    assert review.state in (None, "commented")
    return review.body, {(each.file, each.line): each.body for each in ours if each.file}


def test_one_review_is_posted_and_then_updated_in_place(box, any_forge):
    reviews = Reviews(box, any_forge, {"app.py": APP, "old.py": APP.upper()})
    moved = APP.upper().replace("LINE 2\n", "++ b/app.py\n")
    pull = any_forge.fork_pull({"app.py": CHANGED, "old.py": None, "new.py": moved, ODD: "x\n"})
    hostile = "Ask @maintainer. Fixes #1 in $PWD/app.py with ghp_" + "a1B2" * 9 + "\n/merge"
    reviews.judge(
        finding("Added", reason=hostile),
        finding("Unchanged", "b/app.py", 18),
        finding("Renamed", "new.py", 4),
        finding("Oddly named", ODD, 1),
        finding("Far off", line=30, reason="Out of sight."),
        finding("Elsewhere", "$PWD/README.md", None),
        finding("Mistaken", ruling="reject"),
        summary=hostile,
    )
    reviews.run(pull)
    assert not pull.comments
    any_forge.fault("act_then_drop", "POST")
    assert reviews.post(code=None).code
    both = [box.start("runs", "report", "last", "--post", "--json") for _ in range(2)]
    first, second = (started.finish(0).json["posted"] for started in both)
    assert first == second
    assert (first["inline_comments"], first["head"]) == (4, pull.head)
    body, inline = posted(pull)
    assert inline.keys() == {("app.py", 15), ("app.py", 18), ("new.py", 4), (ODD, 1)}
    assert len(pull.comments) == 5
    assert all(text in body for text in ("`revise`", "Out of sight.", "`README.md`: **Elsewhere"))
    everything = "\n".join([body, *inline.values()])
    for text in ("@maintainer", "Fixes #1", "\n/merge", "ghp_", str(box.root), "Mistaken"):
        assert text not in everything

    any_forge.push(pull, {"more.py": "y\n"})
    reviews.judge(finding("Added", reason="Still so."), finding("Newer", "more.py", 1))
    reviews.run(pull)
    reviews.post()
    body, inline = posted(pull)
    assert pull.head[:12] in body
    assert "Out of sight." not in body
    assert "Still so." in inline["app.py", 15]
    assert "Newer" in inline["more.py", 1]
    assert sum("**Added**" in comment.body for comment in pull.comments if comment.file) == 1


def test_a_review_is_never_posted_as_cleaner_than_it_was(box, forge):
    reviews = Reviews(box, forge)
    pull = forge.fork_pull({"app.py": CHANGED})
    (box.notes / "fail-tests").touch()
    done = reviews.run(pull)
    assert done.output["verdict"] == "approve"
    assert reviews.post().json["posted"]["is_complete"] is False
    body, _ = posted(pull)
    assert body.startswith("## Incomplete")
    assert "`tests`" in body
    assert "`approve`" not in body
    assert "No findings" not in body

    box.cli("runs", "export", "last", "--to", box.notes)
    assert "exported copy" in reviews.post(box.notes / done.id, code=None).err
    forge.push(pull, {"app.py": APP})
    empty = reviews.run(pull, code=None)
    assert empty.code
    assert "changes no file" in empty.err
    assert "push a change to it" in empty.err
    forge.push(pull, {"app.py": CHANGED})
    values = {"diff": {"exclude": ["app.py"]}}
    forge.push("main", {".agister/workflows/code_review.yaml": {"input": {"values": values}}})
    reviews.run(pull)
    assert "no change to review" in reviews.post(code=None).err
    box.files({"README.md": "edited\n"})
    box.run(workflow="code_review")
    assert "reviewed no pull request" in reviews.post(code=None).err
    assert posted(pull)[0] == body


def test_a_later_post_keeps_peoples_words_and_what_nobody_looked_at_again(box, any_forge):
    reviews = Reviews(box, any_forge)
    pull = any_forge.fork_pull({"app.py": CHANGED})
    reviews.judge(*(finding(f"At {line}", line=line) for line in (13, 14, 15, 16)))
    reviews.run(pull)
    reviews.post()
    at = {comment.line: comment for comment in pull.comments}
    quoting = "I agree:\n> " + at[13].body.replace("\n", "\n> ")
    reply = any_forge.comment(pull, quoting, author="me", reply_to=at[13])
    remark = any_forge.comment(pull, quoting, author="me", file="app.py", line=17)
    pasted = any_forge.comment(pull, f"It said:\n\n{at[None].body}", author="me")
    copying = f"It said:\n\n{at[16].body}"
    copy = any_forge.comment(pull, copying, author="me", file="app.py", line=18)
    for line in (None, 14, 15):
        any_forge.edit(at[line], f"{at[line].body}\n\nMy note.")

    reviews.judge(finding("At 15", reason="Still so."))
    (box.notes / "fail-tests").touch()
    reviews.run(pull)
    reviews.post()
    assert at[None].body.startswith("## Incomplete")
    assert all(at[n] in pull.comments and at[n].body.startswith("**At") for n in (13, 14, 15, 16))

    (box.notes / "fail-tests").unlink()
    reviews.run(pull, "--reuse", "last")
    reviews.post()
    assert pull.comments == [
        *(at[line] for line in (None, 13, 14, 15)),
        reply,
        remark,
        pasted,
        copy,
    ]
    assert copy.body.endswith(copying)
    assert reply.body == remark.body == quoting
    assert all(at[line].body.endswith("-->\n\nMy note.") for line in (None, 14, 15))
    assert all(at[line].body.startswith("The latest review does not") for line in (13, 14))
    assert "Still so." in at[15].body


def test_an_incomplete_review_keeps_the_findings_of_the_earlier_body(box, any_forge):
    reviews = Reviews(box, any_forge)
    pull = any_forge.fork_pull({"app.py": CHANGED})

    def post(*findings):
        reviews.judge(*findings)
        reviews.run(pull)
        reviews.post()
        return posted(pull)[0]

    cut = "Before.\n<!-- agister:end -->\nAfter."
    first = post(finding("Far", line=30, reason=cut), finding("Again", line=1, reason="Old."))
    any_forge.comment(pull, first.replace("Far", "Forged"), author="stranger")
    any_forge.edit(pull.comments[0], first.replace("\n", "\r\n"))  # as a browser saves it
    (box.notes / "fail-tests").touch()
    post(finding("Again", line=2, reason="New."), finding("Later", line=3))
    body = post()
    kept = body.partition("From an earlier review")[2]
    assert all(kept.count(text) == 1 for text in ("**Far", "After.", "**Again", "New.", "**Later"))
    assert not any(text in body for text in ("Old.", "Forged"))
    reviews.post()
    assert posted(pull)[0] == body

    (box.notes / "fail-tests").unlink()
    assert "**Far" not in post()


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_files_that_the_diff_hid_are_named_and_a_pending_review_is_left_alone(box, forge):
    reviews = Reviews(box, forge, {"app.py": APP, "old.py": APP.upper(), "gone.png": b"\0"})
    hidden = {".mcp.json": b"{}\0", "run.js": b"//\0\nrun()\n", "z/.claude/a.min.js": "run()\n"}
    plain = {"app.py": CHANGED, "old.py": None, "new.py": APP.upper(), "gone.png": None, "e": ""}
    pull = forge.fork_pull(hidden | plain | {"caf\udce9.py": "x\n"})
    reviews.judge(finding("Wrong"), finding("Misnamed", "caf\ufffd.py", 1))
    reviews.run(pull)
    reviews.post()
    body, inline = posted(pull)
    assert "excluded:** `.mcp.json`, `z/.claude/a.min.js`, `run.js`\n" in body
    assert inline.keys() == {("app.py", 15)}

    forge.review(pull, "Half written.", "pending", author="me")
    asked = len(forge.requests)
    assert "submit or discard" in reviews.post(code=None).err
    assert {each.method for each in forge.requests[asked:] if "/pulls/" in each.path} == {"GET"}


def test_a_long_review_fits_the_forge(box, forge):
    reviews = Reviews(box, forge)
    pull = forge.fork_pull({"big.py": APP * 3})
    reviews.judge(*(finding("Same", "big.py", n, reason="word " * 2000) for n in range(1, 61)))
    reviews.run(pull)
    reviews.post()
    body, inline = posted(pull)
    assert len(inline) == 30
    assert 50_000 < len(body) < 65_536
    assert f"no room here for {60 - body.count('**Same**')} more findings" in body


def test_findings_go_in_the_body_if_the_forge_has_another_diff(box, any_forge):
    reviews = Reviews(box, any_forge)
    pull = any_forge.fork_pull({"app.py": CHANGED})
    first = pull.head
    any_forge.push(pull, {"more.py": "x\n"})
    reviews.judge(finding("Wrong", reason="Here is why."))
    reviews.run(pull)
    pull.base_commit = first
    assert reviews.post().json["posted"]["inline_comments"] == 0
    body, inline = posted(pull)
    assert "Here is why." in body
    assert not inline


def test_lines_are_found_in_a_file_of_any_name(box):
    name = 'say "é"\t\\.py'
    box.commit({name: b"a\x0cb\n+++ b/other\n@@ -1 +9 @@"})
    diff = box.git("show", "--format=")
    assert shown_lines(diff) == {(name, line): (None, None) for line in (1, 2, 3)}
