"""Seeded stories of a workflow, edits to it, and a person at work in the same worktree.

After each edit, the run with --reuse is compared with one from scratch in a copy of the repository,
by bytes and modes on disk. The repository has a few random shapes from `support.shapes`.
"""

import random
import shutil

from support.box import write
from support.replay.reuse import VIEW, again, ask, calls_made, process, refused, uses, workflow
from support.shapes import draw_shapes, exact_files

CHANGES = (
    "echo $h > a.txt",
    "echo $h >> README.md",
    "echo same > b.txt",
    "echo same >> a.txt",
    "rm -f a.txt b.txt",
    "mkdir -p d/e; echo $h > d/e/f.txt",
    "rm -f d/e/f.txt",
    "touch b.txt; chmod +x b.txt",
    "ln -sf a.txt link",
    "printf '\\0%s' $h > data.bin",
    "if [ -d s ]; then rm -r s; echo $h > s; else rm -f s; mkdir s; echo $h > s/in; fi",
    "true",
)
VALUES = (
    {},
    {"diff": {"source": "git.diff"}},
    {"files": {"source": "git.changed_files"}},
    {"task": {"source": "file", "path": "task.md"}},
    {"readme": {"source": "file", "path": "README.md"}},
)


def content(root):
    files = exact_files(root).items()
    return {n: f for n, f in files if not n.startswith((".agister/", "task.md")) and n[-2:] != ".o"}


class Story:
    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.layer = self.random.choice([box.home, box.repo / ".agister"])
        self.count = 0
        self.prompts = {}  # whether each writes
        self.param = "first"
        self.lines, self.ignored, self.commits = [], {}, []
        self.seen = {"hits": 0, "calls": 0, "rewinds": 0}
        box.commit({".gitignore": "*.o\n"})
        self.seen["shapes"], self.awkward_changes = draw_shapes(box, self.random)
        self.steps = [self.step() for _ in range(self.random.randint(3, 6))]
        self.save()
        if self.random.random() < 0.5:
            box.commit()
        box.files({"task.md": "The task.\n"})
        self.task_is_content = False

    def name(self):
        self.count += 1
        return f"n{self.count}"

    def change(self):
        awkward = self.random.sample(self.awkward_changes, self.random.randint(0, 3))
        return "; ".join([self.random.choice(CHANGES), *awkward])

    def prompt(self, writes):
        change = self.change() if writes else "true"
        answer = self.random.choice(["", "; h=same"])  # so that later steps can still be taken
        return f"Do {self.name()}.\nDO {change}{answer}"

    def call(self, writes):
        node = self.name()
        self.prompts[node] = writes
        values = {"x": {"source": "param"}, **self.random.choice(VALUES)}
        files = process(
            node,
            self.prompt(writes),
            input={"params": {"x": {"default": "none"}}, "values": values},
            workspace={"access": "read-write" if writes else "read-only"},
        )
        write(self.layer, files)
        return uses(node)

    def leaf(self):
        return self.call(self.random.random() < 0.6)

    def child(self):
        name = self.name()
        write(self.layer, {f"workflows/{name}.yaml": {"steps": [self.leaf(), self.leaf()]}})
        return {"uses": f"workflow:{name}"}

    def command(self, access):
        change = self.change() if access == "read-write" else "true"
        return {
            "run": f"h=$({VIEW} | git hash-object --stdin); {change}; echo $h",
            "access": access,
        }

    def conversation(self):
        first = self.name()
        turns = [
            ask(first, "About ${param.p}.\nDO h=same"),
            self.leaf(),
            ask(self.name(), session=first),
        ]
        return {"branch": [{"if": "true", "steps": turns}]}

    def step(self):
        make = self.random.choice(
            [
                *[self.leaf] * 6,
                self.child,
                self.conversation,
                lambda: self.leaf() | {"reuse": False},
                lambda: self.leaf() | {"if": "param.p == 'first'"},
                lambda: self.command(self.random.choice(["read-only", "read-write"])),
                lambda: {"repeat": {"max": 2, "steps": [self.leaf()]}},
                lambda: {"parallel": {"steps": [self.call(False), self.call(False)]}},
                lambda: {
                    "for_each": {
                        "in": "['one', param.p]",
                        "steps": [self.leaf() | {"with": {"x": "${item}"}}],
                    }
                },
                lambda: {
                    "repeat": {"max": 1, "steps": [self.call(True), {"run": "false"}]},
                    "on_failure": self.random.choice(["revert", "continue"]),
                },
            ]
        )
        return {"node": self.name(), **make(), "feed": self.random.choice([None, "step", "param"])}

    def save(self):
        steps = []
        for planned in self.steps:
            step = {key: value for key, value in planned.items() if key != "feed"}
            if step["node"] in self.prompts and planned["feed"]:
                from_step = steps and planned["feed"] == "step"
                source = f"[steps.{steps[-1]['node']}.output]" if from_step else "param.p"
                step["with"] = {"x": f"${{{source}}}"}
            steps.append(step)
        output = {step["node"]: f"${{steps.{step['node']}.output}}" for step in steps}
        inputs = {"params": {"p": {}}, "values": {"task": VALUES[3]["task"]}}
        workflow(self.box, *steps, input=inputs, output=output)

    def edit_settings(self):
        """Make one random edit. Return whether it changed the worktree's content."""
        kind = self.random.choice(["prompt"] * 4 + ["param", "task", "add", "drop", "swap", "none"])
        at = self.random.randrange(len(self.steps))
        if kind == "prompt" and self.prompts:
            node = self.random.choice(list(self.prompts))
            write(self.layer, {f"prompts/{node}.md": self.prompt(self.prompts[node]) + "\n"})
        elif kind == "param":
            self.param = self.name()
        elif kind == "task":
            self.box.files({"task.md": f"Task {self.name()}.\n"})
        elif kind == "add":
            self.steps.insert(at, self.step())
        elif kind == "drop" and len(self.steps) > 1:
            del self.steps[at]
        elif kind == "swap":
            self.steps.append(self.steps.pop(at))
        self.save()
        return kind == "task" and self.task_is_content

    def work_by_hand(self):
        """Act as the user in the worktree. Return whether HEAD or the content changed."""
        box, kind = self.box, self.random.choice(["edit", "commit", "ignored", "stage", *"----"])
        if kind == "edit":
            name, line = self.random.choice(["README.md", "mine.txt", "d/mine.txt"]), self.name()
            (box.repo / name).parent.mkdir(exist_ok=True)
            with (box.repo / name).open("a") as file:
                file.write(f"mine-{line}\n")
            self.lines.append((name, f"mine-{line}\n"))
        elif kind == "commit":
            box.git("add", "-A", "--sparse")
            self.commits.append(box.commit())
            self.task_is_content = True
        elif kind == "ignored":
            self.ignored[self.random.choice(["x.o", "d/x.o", "d/e/x.o"])] = self.name()
            box.files(self.ignored)
        elif kind == "stage":
            box.git("add", "README.md")
        return kind in ("edit", "commit")

    def from_scratch(self, start):
        """Run without reuse in a copy with the files of `start`. Return the output and files."""
        copy = self.box.root / self.name()
        shutil.copytree(self.box.repo, copy, symlinks=True)
        for name in content(copy):
            if not name.endswith("/"):
                (copy / name).unlink()
        shutil.rmtree(copy / "s", ignore_errors=True)
        shutil.copytree(start, copy, symlinks=True, dirs_exist_ok=True)
        done = self.box.run("--param", f"p={self.param}", cwd=copy)
        calls_made(self.box)
        return done.output, content(copy)

    def snapshot(self):
        skip = shutil.ignore_patterns(".git", ".agister", "task.md", "*.o")
        return shutil.copytree(self.box.repo, self.box.root / self.name(), True, skip)

    def reuse(self, earlier):
        box, before = self.box, exact_files(self.box.repo)
        options = ["--param", f"p={self.param}"]
        if self.random.random() < 0.5:
            done = again(box, *options, run=earlier, code=None)
            if done.code == 0:
                assert "rewind.patch" not in done.json["artifacts"]
                return done
            assert "pass --rewind" in refused(done)
            assert (exact_files(box.repo), calls_made(box)) == (before, [])
            earlier = "last"
        return again(box, *options, "--rewind", run=earlier)

    def check_nothing_is_lost(self):
        box = self.box
        assert all(line in (box.repo / name).read_text() for name, line in self.lines)
        assert {name: (box.repo / name).read_text() for name in self.ignored} == self.ignored
        assert self.commits[-1:] in ([], [box.git("rev-parse", "HEAD")])

    def play(self, rounds):
        box, start = self.box, self.snapshot()
        done = box.run("--param", f"p={self.param}")
        for _ in range(rounds):
            if self.work_by_hand() | self.edit_settings():
                start = self.snapshot()
            expected = self.from_scratch(start)
            index = (box.repo / ".git/index").read_bytes()
            apart = exact_files(box.repo).items() - content(box.repo).items()
            done = self.reuse(done.id)
            assert (done.output, content(box.repo)) == expected, done.err
            assert exact_files(box.repo).items() - content(box.repo).items() == apart
            assert (box.repo / ".git/index").read_bytes() == index
            self.check_nothing_is_lost()
            self.seen["hits"] += done.json["reuse"]["calls"]
            self.seen["calls"] += len(calls_made(box))
            self.seen["rewinds"] += "rewind.patch" in done.json["artifacts"]
        self.check_an_unseen_edit_stays(done.id)
        return self.seen

    def check_an_unseen_edit_stays(self, earlier):
        """Assert that reuse keeps a line that the clean filter hides from the content id."""
        if "lossy_filter" in self.seen["shapes"]:
            with (self.box.repo / "x.nb").open("a") as file:
                file.write("OUT: by hand\n")
            self.edit_settings()
            self.reuse(earlier)
            assert "OUT: by hand\n" in (self.box.repo / "x.nb").read_text()
