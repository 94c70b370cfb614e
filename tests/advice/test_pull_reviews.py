"""The advice of `run --pr` and `runs report --post`."""

from support.advice import follows
from support.pull_reviews import CHANGED, Reviews, finding


@follows(
    "delivery/reviews/post.py _postable: agister runs next",
    "delivery/reviews/post.py post_review: agister run",
    "engine/admission/pull_request.py require_commits: agister run",
    "operations/fix/request.py _directory: agister runs report",
)
def test_a_review_is_brought_to_its_pull_request_as_advised(user, box, forge):
    reviews = Reviews(box, forge)
    reviews.judge(finding("Wrong"))
    pull = forge.fork_pull({"app.py": CHANGED, ".env": "A=1\n"})
    (box.notes / "fail-judge").touch()
    user.types("run", "code_review", "--pr", pull.number, code=1)
    (box.notes / "fail-judge").unlink()
    card = user.follows(user.types("runs", "report", "last", "--post", code=None).text, "runs next")
    box.git("gc", "-q", "--prune=now")
    (resume,) = (line for line in card.splitlines() if " runs resume " in line)
    user.follows(user.pastes(resume, code=3), "run --pr")

    head = forge.push(pull, {"more.py": "x\n"})
    moved = user.follows(user.types("runs", "fix", "last", code=3).text, "--post", code=None)
    assert not pull.comments
    user.follows(moved, "run --pr")
    card = user.types("runs", "report", "last").text
    assert "runs fix" not in card
    assert pull.url in user.follows(card, "--post")
    assert head[:12] in pull.comments[0].body


@follows(
    "delivery/reviews/fetch.py _find: git remote",
    "delivery/reviews/fetch.py _merge_base: git fetch",
)
def test_a_clone_is_made_fit_for_a_review_as_advised(user, box, forge):
    Reviews(box, forge)
    pull = forge.fork_pull({"app.py": CHANGED})
    forge.push("main", {"later.py": "x\n"})
    box.repo = box.root / "shallow"
    box.git("clone", "-q", "--depth=1", forge.remote_url, box.repo, cwd=box.root)
    box.git("remote", "remove", "origin")
    review = ("run", "code_review", "--pr", pull.url)
    user.follows(user.types(*review, code=None).text, "remote add", fill={"NAME": "upstream"})
    user.follows(user.types(*review, code=None).text, "fetch --unshallow")
    user.types(*review)
