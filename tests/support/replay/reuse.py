"""An agent that answers with a hash of its inputs, so a wrong reuse shows, and workflows for it."""

from support.box import write

VIEW = """
    grep -r '' . --exclude-dir=.git --exclude-dir=.agister --exclude='*.o' --exclude='task*' | sort
""".strip()
# A function of the message and the worktree alone. It runs the message's lines that start "DO ".
AGENT = f"""
    message=$(cat)
    echo "$AGISTER_STEP" >> "$NOTES/calls"
    h=$({{ printf '%s\\n' "$message"; {VIEW}; }} | git hash-object --stdin)
    eval "$(printf '%s\\n' "$message" | sed -n 's/^DO //p')"
    echo "$h"
"""
CLAUDE = """
    [ "$1" = --version ] && exec echo '2.1.0 (Claude Code)'
    session=new-$AGISTER_RUN_ID-$AGISTER_STEP
    while [ $# -gt 0 ]; do [ "$1" = --resume ] && session=$2; shift; done
    cat > "$NOTES/message"
    echo '{"type": "system", "subtype": "init", "session_id": "'$session'"}'
    echo '{"type": "result", "subtype": "success", "is_error": false, "result": "Noted."}'
"""
CLEAN_WRITER = {"access": "read-write", "clean": True}


def ask(node, text="Look.", **fields):
    return {"node": node, "ask": text, "agent": "a", **fields}


def writer(node, script, **fields):
    return ask(node, f"DO {script}", access="read-write", **fields)


def uses(node, **fields):
    return {"node": node, "uses": f"process:{node}", "agent": "a", **fields}


def process(name, prompt="Look.", **fields):
    return {
        f"prompts/{name}.md": f"{prompt}\n",
        f"processes/{name}.yaml": {"prompt": name, **fields},
    }


def workflow(box, *steps, **fields):
    box.agent("a", AGENT)
    box.settings({"workflows/w.yaml": {"steps": steps, **fields}})


def ten_steps(box, prompts):
    """Define workflow `w` as s1 to s10, each given the answer before. s2, s5 and s8 write.

    The prompts are written under the folder `prompts`.
    """
    steps = []
    for n in range(1, 11):
        writes = n in (2, 5, 8)
        files = process(
            f"s{n}",
            f"DO echo $h > s{n}.txt; echo $h >> README.md" if writes else "Look.",
            input={"params": {"x": {}}, "values": {"x": {"source": "param"}}},
            workspace=CLEAN_WRITER if writes else {},
        )
        write(prompts, {f"prompts/s{n}.md": files.pop(f"prompts/s{n}.md")})
        box.settings(files)
        previous = f"${{steps.s{n - 1}.output}}" if n > 1 else "start"
        steps.append(uses(f"s{n}", **{"with": {"x": previous}}))
    workflow(box, *steps)


def calls_made(box):
    """Return the steps that reached the agent since the last call, and clear the log."""
    log = box.notes / "calls"
    made = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return made


def again(box, *args, run="last", **options):
    """Run with `--reuse`."""
    return box.cli("run", "--reuse", run, "--json", *args, **options)


def misses(done):
    return {miss["step"]: miss["reason"] for miss in done.json["reuse"]["misses"]}


def refused(done):
    assert (done.code, done.json["status"], done.error["class"]) == (3, "refused", "reuse")
    return done.error["message"]


def clone(box, name="clone"):
    allow = ("-c", "protocol.file.allow=always")
    box.git(*allow, "clone", "-q", "--template=", "--recurse-submodules", box.repo, box.root / name)
    return box.root / name


def exported(box, done):
    (box.root / "out").mkdir(exist_ok=True)
    box.cli("runs", "export", done.id, "--to", box.root / "out")
    return box.root / "out" / done.id
