import hashlib

from support.fakes.claude_turns import (
    HANG,
    KEEP_MESSAGE,
    SESSION,
    claude,
    kinds,
    message,
    result,
    verified,
)

WRITE_TURN = f"{KEEP_MESSAGE}; echo $AGISTER_TURN > n.txt; echo answer $AGISTER_TURN"


def passes(done):
    return [attempt["run"] and attempt["run"]["passed"] for attempt in done.call["attempts"]]


def log_of(done, attempt=0):
    return (done.folder / done.call["attempts"][attempt]["run"]["log"]["path"]).read_text()


def test_a_failure_is_repaired_in_the_same_session(box):
    command = "grep -q good n.txt || { echo expected go''od; exit 4; }"
    verified(box, "", {"command": command, "max_attempts": 3, "instruction": "Mend it."})
    claude(box, ["echo bad > n.txt", result("one")], ["echo good > n.txt", result("two", 0.5)])
    done = box.run()
    assert (done.output, passes(done)) == ("two", [False, True])
    assert kinds(done.call) == ["first", "verification_repair"]
    assert SESSION in done.call["turns"][1]["argv"]
    for part in ("exited with code 4", "expected good", "Mend it."):
        assert part in message(box, 2)
    assert "Do the work." not in message(box, 2)
    assert done.call["attempts"][1]["content"] == done.call["content"]["after"]
    assert "[n] verification 2 passed" in done.err


def test_max_attempts_counts_runs_of_the_command(box):
    verified(box, WRITE_TURN, {"command": "echo out; echo err >&2; false", "max_attempts": 2})
    done = box.run(code=1)
    assert (done.error["class"], passes(done)) == ("verification", [False, False])
    assert (box.repo / "n.txt").read_text() == "2\n"
    assert log_of(done, 1) == "out\nerr\n"
    assert "changes.patch" in done.json["artifacts"]
    assert str(done.folder / "artifacts/verify-n-2.log") in done.err
    assert str(done.folder) not in (done.folder / "record.json").read_text()


def test_the_command_runs_in_the_root_on_ignored_files_and_takes_values_by_env(box):
    box.commit({".gitignore": "build/\n", "sub/file": ""})
    verify = {
        "command": 'cat build/out; touch build/more; echo "$TARGET|$CI|$AGISTER_STEP"; cat',
        "env": {"TARGET": "${param.target}"},
    }
    verified(box, "mkdir build; echo built > build/out", verify, env={"CI": "1"})
    done = box.run("--param", "target=$(touch x)", cwd=box.repo / "sub")
    assert log_of(done) == "built\n$(touch x)|1|n\n"
    assert len(done.events("NO_CHANGES")) == 1
    assert "changes.patch" not in done.json["artifacts"]


def test_invalid_output_is_never_verified(box):
    output = {"format": "json", "max_repairs": 0}
    verified(box, WRITE_TURN, {"command": "true"}, output=output)
    done = box.run(code=1)
    assert (done.error["class"], done.call["attempts"]) == ("invalid_output", [])


def test_a_change_to_a_protected_file_fails_the_attempt(box):
    box.commit({"tests/deep/t.py": "assert 0\n", "Makefile": "all:\n"})
    script = f"""
        {WRITE_TURN}
        case $AGISTER_TURN in
          1) rm tests/deep/t.py;;
          2) git checkout -q tests; echo x >> Makefile; echo x > tests/new.py;;
          3) git checkout -q Makefile; rm tests/new.py;;
        esac
    """
    verify = {"command": "true", "protect": ["tests/**", "Makefile"], "max_attempts": 3}
    verified(box, script, verify)
    done = box.run()
    assert passes(done) == [None, None, True]
    assert "tests/deep/t.py" in message(box, 2)
    assert "Makefile, tests/new.py" in done.call["attempts"][1]["failure"]


def test_a_baseline_refuses_a_check_that_already_fails(box):
    verified(box, WRITE_TURN, {"command": "cat needed", "baseline": True})
    refused = box.run(code=3)
    assert (refused.error["class"], refused.call["turns"]) == ("baseline", [])
    assert "already failing" in refused.error["message"]

    box.commit({"needed": ""})
    done = box.run()
    assert done.call["baseline"]["run"]["passed"]
    assert passes(done) == [True]


def test_a_silent_command_is_a_failed_attempt(box):
    verify = {"command": f"grep 2 n.txt || {HANG}", "max_attempts": 2}
    verified(box, WRITE_TURN, verify, stale={"no_output": "400ms"})
    assert passes(box.run()) == [False, True]
    assert "printed nothing for 400ms" in message(box, 2)


def test_a_command_that_exits_0_when_it_is_ended_has_not_passed(box):
    command = "trap 'exit 0' INT; while :; do sleep 0.05; done"
    verified(box, WRITE_TURN, {"command": command, "no_output": "200ms"})
    assert passes(box.run(code=1)) == [False]


def test_a_command_that_times_out_ends_the_run(box):
    verified(box, WRITE_TURN, {"command": HANG, "timeout": "200ms", "max_attempts": 3})
    done = box.run(code=2)
    assert (done.error["class"], passes(done)) == ("timeout", [False])
    assert "timeout of 200ms" in done.call["attempts"][0]["stopped"]


def test_a_command_that_changes_the_content_fails(box):
    verified(box, WRITE_TURN, {"command": "echo formatted > n.txt"})
    done = box.run(code=1)
    assert (done.error["class"], passes(done)) == ("verification", [False])
    assert "the command itself changed n.txt" in done.error["message"]


def test_what_the_command_made_is_warned_of_if_it_stays_in_the_patch_that_passes(box):
    command = "test -e stays.log || touch stays.log removed.log"
    verified(box, f"{WRITE_TURN}; rm -f removed.log", {"command": command, "max_attempts": 2})
    done = box.run()
    assert (passes(done), done.json["files_changed"]) == ([False, True], ["n.txt", "stays.log"])
    (warning,) = done.json["warnings"]
    assert "the patch holds stays.log, which the verification command made or changed" in warning


def test_an_agent_that_commits_is_not_verified(box):
    verified(box, "git commit -q --allow-empty -m Mine", {"command": "true"})
    done = box.run(code=1)
    assert (done.error["class"], passes(done)) == ("committed", [None])
    assert len(done.events("WORKTREE_COMMITTED")) == 1


def test_a_log_keeps_its_head_and_tail_with_the_size_and_digest_of_the_whole(box):
    whole = b"first\n" + b"0123456789\n" * 1_000_000 + b"last\n"
    command = "grep 2 n.txt || { echo first; yes 0123456789 | head -n 1000000; echo last; false; }"
    verified(box, WRITE_TURN, {"command": command, "max_attempts": 2})
    done = box.run()
    run, log = done.call["attempts"][0]["run"], log_of(done)
    assert run["output_bytes"] == len(whole)
    assert run["output_digest"] == "sha256:" + hashlib.sha256(whole).hexdigest()
    assert len(log) <= 8 * 1024 * 1024
    assert (log[:6], log[-5:]) == ("first\n", "last\n")
    assert "\nlast\n" in message(box, 2)
    assert len(message(box, 2)) < 20_000


def test_a_refusal_after_a_turn_has_run_is_a_failure_of_the_same_class(box):
    verified(box, WRITE_TURN, {"command": "true", "env": {"TARGET": "${param.target}"}})
    done = box.run("--param", "target=-", stdin="x" * 3_000_000, code=1)
    assert (done.call["status"], done.error["class"]) == ("failed", "input")
