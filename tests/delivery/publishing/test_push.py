"""`goals publish` pushes the judged commit to one branch, and nothing else anywhere."""

import re
import shutil
from pathlib import Path

import pytest

from support.box import wait_for
from support.delivery.goals import hook, shell_goals
from support.delivery.publishing import candidate, judged, judged_again, plain_remote, publish
from support.delivery.worker import add, stored

pytestmark = pytest.mark.slow


def test_one_ref_is_pushed_whatever_the_users_settings_would_add(box):
    box.commit({".husky/pre-push": 'cat work.txt - >> "$NOTES/hook"'})
    refs = plain_remote(box, "../remote.git")
    goal, before = judged(box), refs()
    box.files({".husky/_/.gitignore": "*"})  # installed after the goal's worktree was made
    hook(box, "pre-push", "exec sh .husky/pre-push", ".husky/_")
    box.git("tag", "-am", "private", "private")
    box.git("branch", "scratch")
    settings = {
        "core.hooksPath": ".husky/_",
        "push.default": "matching",
        "push.followTags": "true",
        "push.pushOption": "merge_request.merge_when_pipeline_succeeds",  # this remote takes none
        "remote.origin.mirror": "true",
        "remote.origin.push": f"+refs/heads/{goal['branch']}:refs/heads/main",
    }
    for setting in settings.items():
        box.git("config", *setting)

    first, second = publish(box), publish(box, "--json")

    ref, commit = f"refs/heads/{goal['branch']}", candidate(goal)
    assert refs() == before | {ref: commit}
    assert box.note("hook").split() == ["1", commit, commit, ref, "0" * 40]
    assert "no pull request" in first.out
    assert "pushed" not in second.err
    assert (second.json["status"], second.json["publication"]["commit"]) == ("review", commit)
    assert not (box.repo / ".git/FETCH_HEAD").exists()


def test_only_a_judged_and_untouched_candidate_is_pushed(box):
    refs = plain_remote(box)
    shell_goals(box)
    goal_id, before = add(box), refs()
    assert "only a goal in review" in publish(box, code=64).err
    box.cli("goals", "work")
    worktree = Path(stored(box, goal_id)["worktree"])

    (worktree / "work.txt").write_text("edited\n")
    assert "not in the candidate (work.txt)" in publish(box, code=None).err
    box.git("commit", "-qam", "By hand", cwd=worktree)
    assert "not the commit under judgement" in publish(box, code=None).err
    assert (refs(), stored(box, goal_id)["publication"]) == (before, None)

    box.git("reset", "-q", "--hard", "HEAD~", cwd=worktree)
    shutil.rmtree(worktree)
    publish(box)
    assert len(refs()) == 2


def test_it_replaces_its_own_commits_and_never_a_persons(box):
    refs, bare = plain_remote(box), box.root / "remote.git"
    goal = judged(box, implement='git reset -q --hard main; echo "$ROUND" > work.txt')
    ref, main = f"refs/heads/{goal['branch']}", box.git("rev-parse", "main")
    box.git("update-ref", ref, main, cwd=bare)
    assert "exists already" in publish(box, code=3).err
    box.git("update-ref", "-d", ref, cwd=bare)
    publish(box)
    second = judged_again(box, goal)
    assert box.git("rev-parse", f"{second}~") == main
    theirs = box.git("commit-tree", "-p", ref, "-m", "Theirs", f"{ref}^{{tree}}", cwd=bare)

    move = f"env -u GIT_DIR git -C {bare} update-ref {ref} {theirs}"
    hook(box, "pre-push", move)  # between the look and the push
    assert f"has moved origin/{goal['branch']} to {theirs[:12]}" in publish(box, code=3).err
    hook(box, "pre-push", "true")
    assert "goals sync" in publish(box, code=3).err
    assert refs()[ref] == theirs

    box.git("update-ref", ref, candidate(goal), cwd=bare)
    publish(box)
    assert refs() == {"refs/heads/main": main, ref: second}


@pytest.mark.parametrize("ending", ["true", "git commit -qam Tidy"])
def test_a_hooks_edits_are_set_aside_and_a_persons_are_not(box, ending):
    refs = plain_remote(box)
    goal = judged(box)
    hook(box, "pre-push", f"echo tidy >> work.txt; {ending}")

    kept = re.search(r"changed work.txt.* diff \w+ (\w+)", publish(box).err)[1]

    assert refs()[f"refs/heads/{goal['branch']}"] == candidate(goal)
    assert box.git("show", f"{kept}:work.txt").split() == ["1", "tidy"]
    assert box.git("for-each-ref", "--points-at", kept, "refs/agister")
    assert "hook" not in publish(box).err
    box.git("rm", "-q", "work.txt", cwd=goal["worktree"])
    assert "not in the candidate" in publish(box, code=1).err


def test_a_sample_secret_that_moved_or_was_there_before_is_no_leak(box):
    box.commit({"old.py": 'KEY = "AKIAIOSFODNN7EXAMPLE"\n'})
    refs = plain_remote(box)
    script = """
        sed -i s/KEY/NAME/ old.py; echo 'DB = "postgres://app:dev4711@db/app"' > a.py
        git add .; git commit -qm First; rm old.py; mv a.py b.py
    """
    goal = judged(box, implement=script)

    publish(box)

    assert box.git("rev-list", "--count", f"main..{goal['branch']}") == "2"
    assert refs()[f"refs/heads/{goal['branch']}"] == candidate(goal)


def test_it_never_pushes_to_the_remotes_default_branch(box):
    refs = plain_remote(box)
    goal, bare = judged(box), box.root / "remote.git"
    box.git("branch", goal["branch"], "main", cwd=bare)
    box.git("symbolic-ref", "HEAD", f"refs/heads/{goal['branch']}", cwd=bare)
    before = refs()

    assert "the default branch of origin" in publish(box, code=3).err
    assert refs() == before


def test_large_files_go_with_it_to_the_push_url(box):
    (box.bin / "git-lfs").symlink_to(shutil.which("git-lfs") or pytest.skip("needs git-lfs"))
    box.git("lfs", "install", "--local")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    refs, mirror = plain_remote(box), box.root / "mirror.git"
    box.git("clone", "-q", "--bare", box.repo, mirror)
    box.git("remote", "set-url", "origin", f"file://{mirror}")
    box.git("remote", "set-url", "--push", "origin", f"file://{box.root}/remote.git")
    goal = judged(box, implement='echo "large $ROUND" > a.bin')
    publish(box)
    second = judged_again(box, goal)

    publish(box)

    assert refs()[f"refs/heads/{goal['branch']}"] == second
    objects = (box.root / "remote.git/lfs/objects").glob("*/*/*")
    assert sorted(path.read_text() for path in objects) == ["large 1\n", "large 2\n"]


def test_a_token_in_a_url_is_not_shown_and_a_second_push_url_is_not_passed_over(box):
    refs, token = plain_remote(box), "0123456789abcdef" * 2
    goal = judged(box)
    hook(box, "pre-push", f"echo to https://{token}@a.test https://{token}:x@b.test; exit 1")
    refused = publish(box, code=3).err
    box.git("remote", "set-url", "--push", "origin", "none://me:dummy-4711@a.test/a.git")
    unreadable = publish(box, code=3).err
    assert "@a.test" in refused
    assert "the push URL of origin" in unreadable
    assert not re.search(f"{token}|dummy-4711", refused + unreadable)

    hook(box, "pre-push", "true")
    box.git("remote", "set-url", "--push", "origin", box.root / "remote.git")
    box.git("remote", "set-url", "--push", "--add", "origin", box.root / "gone.git")
    assert re.search("another push URL .*gone.git", publish(box).err)
    assert refs()[f"refs/heads/{goal['branch']}"] == candidate(goal)


def test_a_stop_during_the_hook_pushes_nothing_and_two_at_once_push_once(box):
    refs = plain_remote(box)
    judged(box)
    wait = '[ -e "$NOTES/up" ] || { echo x > work.txt; echo 1 > "$NOTES/up"; exec sleep 600; }'
    hook(box, "pre-push", f'{wait}; echo ran >> "$NOTES/pushes"')
    started = box.start("goals", "publish", "last")
    wait_for((box.notes / "up").exists)

    started.process.terminate()
    assert "goals publish" in started.finish(2).err
    assert len(refs()) == 1

    for each in [box.start("goals", "publish", "last") for _ in range(2)]:
        each.finish(0)
    assert (len(refs()), box.note("pushes").split()) == (2, ["ran"])
