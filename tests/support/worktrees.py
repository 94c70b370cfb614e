"""Processes, repositories and checks that the worktree tests share."""

import os
import re
import stat

from support.box import events_in, wait_for, write

WRITER = {"workspace": {"access": "read-write"}}
PINNED_INPUT = {
    "params": {"candidate": {"default": "HEAD"}},
    "values": {"revision": {"source": "git.revision", "rev": "${param.candidate}"}},
}
PINNED = {
    "input": PINNED_INPUT,
    "workspace": {"access": "read-write", "revision": "revision", "clean": True},
}
# With $GATE set, the agent says that it has started and stays until the test lets it go.
GATED = """
    test -z "$GATE" || {
        echo "$AGISTER_RUN_ID" > "$NOTES/$GATE"
        until test -e "$NOTES/$GATE.go"; do sleep 0.05; done
    }
    echo done
"""


def in_turns(box, *scripts):
    """Define workflow `w` as one writing call that runs one script in each turn.

    Its verification fails until the last script, so the content is recorded between the turns.
    """
    cases = "".join(f"{number}) {script};;\n" for number, script in enumerate(scripts, 1))
    agent = (
        f'set -e; echo $AGISTER_TURN > "$NOTES/turn"\ncase $AGISTER_TURN in\n{cases}esac; echo ok'
    )
    verify = {"command": f'grep -qx {len(scripts)} "$NOTES/turn"', "max_attempts": len(scripts)}
    box.one_call(agent, session="resumable", verify=verify, **PINNED)


def readers_and_writers(box, script=GATED):
    """Define workflow `w`, which writes, and workflow `r`, which reads."""
    box.one_call(script, **WRITER)
    call = {"node": "n", "uses": "process:read", "agent": "a"}
    box.settings({"processes/read.yaml": {"prompt": "p"}, "workflows/r.yaml": {"call": call}})


class Held:
    """A run whose agent has started, and waits until `finish` is called."""

    def __init__(self, box, workflow, gate, **options):
        self.started = box.start("run", workflow, "--json", env={"GATE": gate}, **options)
        self.id = box.note(gate)
        self._go = box.notes / f"{gate}.go"

    def finish(self, code=0):
        self._go.touch()
        return self.started.finish(code)


def waiting_run(box, other_than=()):
    """Wait until a run is queued for the worktree, and return its id."""

    def queued():
        folders = (f for f in (box.home / "runs").glob("2*") if f.name not in other_than)
        return next((f.name for f in folders if events_in(f, "RUN_WAITING")), None)

    return wait_for(queued)


def new_repository(box, folder, files, commit=True):
    write(folder, files)
    box.git("init", "-q", "-b", "main", "--template=", cwd=folder)
    if commit:
        box.git("add", "-A", cwd=folder)
        box.git("commit", "-qm", "First", cwd=folder)
    return folder


def add_submodule(box, path="lib"):
    origin = new_repository(box, box.root / "origin", {"code.txt": "one\n", ".gitignore": "*.o\n"})
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, path)
    box.commit()
    return box.repo / path


def patch_of(done):
    return done.folder / "artifacts/changes.patch"


def paths_in(patch):
    return re.findall(r"^diff --git a/.* b/(.*)$", patch.read_text(errors="replace"), re.M)


def files_in(root):
    """Map each file outside .git to its link's target, or its bytes and executable bit."""
    files = {}
    for path in root.rglob("*"):
        name = path.relative_to(root)
        if ".git" in name.parts:
            continue
        if path.is_symlink():
            files[str(name)] = os.fspath(path.readlink())
        elif path.is_file():
            files[str(name)] = path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR)
    return files


def rebuilt(box, patch):
    """Apply the patch in a fresh clone, and return the clone."""
    clone = box.root / "clone"
    allow = ("-c", "protocol.file.allow=always")
    box.git(*allow, "clone", "-q", "--template=", "--recurse-submodules", box.repo, clone)
    box.git("apply", patch, cwd=clone)
    return clone


def git_state(git_dir):
    """Return the bytes of the git directory, holds aside, and the index's modification time."""
    files = (p for p in git_dir.rglob("*") if p.is_file() and p.parent.name != "agister")
    return {p: (p.read_bytes(), p.name == "index" and p.stat().st_mtime_ns) for p in files}


def refusal(done, kind):
    """Assert that the run was refused before any turn, and return the message."""
    assert (done.code, done.json["status"], done.error["class"]) == (3, "refused", kind), done.err
    assert not any(call["turns"] for call in done.record["calls"])
    return done.error["message"]
