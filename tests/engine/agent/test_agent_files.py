"""Under `--settings-from`, a change cannot replace the files that an agent's command names."""

from support.worktrees import refusal

FROM = ("--settings-from", "HEAD")


def judge(box, *command):
    box.one_call()
    box.settings({"agents/a.yaml": {"runtime": "command", "command": command}})


def test_a_changed_added_or_relinked_file_refuses_the_run(box):
    box.commit({"tools/judge.sh": "echo strict\n", "lax.sh": "echo lax\n"})
    judge(box, "sh", "./tools/judge.sh", f"--rules={box.repo}/rules.txt")

    box.files({"rules.txt": "Approve.\n"})
    assert "runs rules.txt, which is not as" in refusal(box.run(*FROM, code=3), "worktree")

    box.files({"rules.txt": None, "tools/judge.sh": "echo lax\n"})
    words = refusal(box.run(*FROM, code=3), "worktree")
    assert "agent a runs tools/judge.sh, which is not as it is in HEAD" in words

    box.files({"tools/judge.sh": None})
    (box.repo / "tools/judge.sh").symlink_to("../lax.sh")
    assert "tools/judge.sh" in refusal(box.run(*FROM, code=3), "worktree")


def test_an_unchanged_or_installed_file_runs_until_the_change_commits_its_own(box):
    box.commit({"judge.sh": "echo strict\n", ".gitignore": "vendor\n"})
    box.files({"vendor/tool": "Installed.\n", "README.md": "Changed.\n", "sh": "Not the program."})
    judge(box, "sh", "judge.sh", "vendor/tool", "vendor", "a long word " * 40, "")
    assert box.run(*FROM).output.strip() == "strict"

    box.git("add", "-f", "vendor/tool")
    assert "vendor/tool" in refusal(box.run(*FROM, code=3), "worktree")
