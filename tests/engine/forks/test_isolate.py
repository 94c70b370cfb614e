import pytest

from support.control import MENDED, WRITER, ask, command, mend, ran, resume, workflow
from support.forks import checkouts, writer


def each(box, items, script, **fields):
    steps = [command("edit", script, env={"ITEM": "${item}"}, **WRITER)]
    loop = {"in": repr(items), "steps": steps, "isolate": True, "max": len(items), **fields}
    workflow(box, {"node": "all", "for_each": loop})


def test_writers_run_together_and_are_adopted_in_declared_order(box):
    box.commit({"app.txt": "".join(f"{n}\n" for n in range(9))})
    meet = 'echo "$AGISTER_FORK $AGISTER_PORT" > "$NOTES/$ITEM"; until [ -s "$NOTES/1" -a -s "$NOTES/9" ]; do sleep 0.01; done'  # noqa: E501
    each(
        box, [9, 1], f'{meet}; sed -i "$ITEM"s/.*/new/ app.txt; echo x > "$ITEM.sh"; chmod 700 *.sh'
    )
    done = box.run()
    assert (box.repo / "app.txt").read_text().split()[::8] == ["new", "new"]
    assert (box.repo / "9.sh").stat().st_mode & 0o777 == 0o700
    assert [*done.calls][2:] == ["all/1/_adopt", "all/2/_adopt"]
    assert len({*box.note("1").split(), *box.note("9").split()}) == 4
    assert not checkouts(box)


@pytest.mark.slow
def test_a_conflict_fails_its_entry_and_a_resume_makes_that_one_anew(box):
    box.commit({"app.txt": "start\n"})
    each(box, ["app.txt", "./app.txt", "other.txt"], 'echo "$ITEM" >> "$ITEM"')
    failed = box.run(code=1)
    assert [e["error"] and e["error"]["class"] for e in failed.output] == [None, "conflict", None]
    assert "+./app.txt" in (failed.folder / "patches/all/2/_fork.patch").read_text()
    assert (box.repo / "app.txt").read_text() == "start\napp.txt\n"
    ran(box)
    resume(box)
    assert ran(box) == ["all/2/edit"]
    assert (box.repo / "app.txt").read_text() == "start\napp.txt\n./app.txt\n"
    assert (box.repo / "other.txt").read_text() == "other.txt\n"


@pytest.mark.slow
def test_a_failed_entry_keeps_its_fork_unless_the_group_goes_on(box):
    steps = [
        writer(box, "good", "echo good > good.txt"),
        writer(box, "late", f"echo kept >> late.txt; {MENDED} || exit 1"),
        writer(box, "never", "true", **{"if": "false"}),
    ]
    group = {"steps": steps, "isolate": True}
    workflow(box, {"node": "all", "parallel": group | {"require": "any"}})
    assert [fork["name"] for fork in box.run().record["forks"]] in (
        ["all/good", "all/late"],
        ["all/late", "all/good"],
    )
    assert (box.git("status", "--porcelain"), checkouts(box)) == ("?? good.txt", [])

    box.git("clean", "-fq")
    workflow(box, {"node": "all", "parallel": group})
    box.run(code=1)
    assert checkouts(box) == ["all.late", "lock"]
    (fork,) = box.home.glob("forks/*/all.late/repo")
    (fork / "mine.txt").write_text("mine\n")
    ran(box), mend(box)
    assert "has changed since" in resume(box, code=3).error["message"]
    resume(box, "--allow-dirty")
    assert (ran(box), checkouts(box)) == (["all/late"], [])
    assert (box.repo / "late.txt").read_text() == "kept\nkept\n"
    assert (box.repo / "mine.txt").exists()


@pytest.mark.slow
def test_a_step_reads_the_files_of_its_own_fork_and_forks_nest(box):
    box.files({"task.md": "Untracked.\n"})
    box.agent("a", "cat > seen-$AGISTER_FORK.txt")
    values = {name: {"source": "file", "path": f"{name}.md"} for name in ("task", "plan")}
    best = {"steps": [ask("read", ask="${value.task} ${value.plan}", **WRITER)]}
    workflow(box, {"node": "fix", "best_of": best}, name="child", input={"values": values})
    steps = [
        command("plan", 'echo "Plan $N." > plan.md', env={"N": "${item}"}, **WRITER),
        {"node": "do", "uses": "workflow:child"},
        command("tidy", "rm plan.md", **WRITER),
    ]
    loop = {"in": "[1, 2]", "steps": steps, "isolate": True, "max": 2}
    workflow(box, {"node": "all", "for_each": loop}, command("last", MENDED))
    box.run(code=1)
    seen = [path.read_text() for path in sorted(box.repo.glob("seen-*"))]
    assert ["Untracked.\n Plan 1." in seen[0], "Untracked.\n Plan 2." in seen[1]] == [True, True]
    ran(box), mend(box)
    resume(box)
    assert ran(box) == ["last"]


def test_outside_git_it_is_refused_before_any_step(box):
    group = {"steps": [command("a", **WRITER)], "isolate": True}
    workflow(box, command("first"), {"node": "all", "parallel": group})
    assert "in no git worktree" in box.run(cwd=box.notes, code=3).error["message"]
    assert ran(box) == []
