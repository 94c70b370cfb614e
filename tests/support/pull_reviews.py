"""A reviewer that notes what it was given, and pull requests for it."""

import json

from support.box import write

APP = "".join(f"line {number}\n" for number in range(1, 31))
CHANGED = APP.replace("line 15\n", "line fifteen\nand more\n")
_REVIEWER = """
    #!/usr/bin/env python3
    import json, os, subprocess, sys
    from pathlib import Path

    notes, step = Path(os.environ["NOTES"]), os.environ["AGISTER_STEP"]
    subprocess.run(["git", "diff", "HEAD"], check=True, stdout=subprocess.DEVNULL)
    files = {}
    for path in Path().rglob("*"):
        if path.parts[0] != ".git" and (path.is_symlink() or path.is_file()):
            files[str(path)] = f"-> {path.readlink()}" if path.is_symlink() else path.read_text()
    seen = {"step": step, "message": sys.stdin.read(), "files": files, "cwd": os.getcwd()}
    seen |= {"path": os.environ["PATH"], "config": Path(".git/config").read_text()}
    (notes / f"call-{step}-{os.environ['AGISTER_RUN_ID']}").write_text(json.dumps(seen))
    if (notes / f"fail-{step}").exists():
        sys.exit(1)
    answer = (notes / "judgement").read_text().replace("$PWD", os.getcwd())
    print(answer if step == "judge" else json.dumps({"summary": "Read it.", "findings": []}))
"""


def finding(title, file="app.py", line=15, **fields):
    usual = {"severity": "major", "ruling": "fix", "reason": "It is so.", "action": "Mend it."}
    return {"title": title, "file": file, "line": line, "raised_by": [], **usual, **fields}


class Reviews:
    def __init__(self, box, forge, base=None):
        """`base` are files for the forge's main, which the user's clone has not fetched."""
        self.box, self.forge = box, forge
        box.program("reviewer", _REVIEWER)
        box.settings({"agents/default.yaml": {"runtime": "command", "command": ["reviewer"]}})
        forge.push("main", base or {"app.py": APP})
        self.judge()

    def judge(self, *items, summary="It was read."):
        verdict = "revise" if items else "approve"
        judgement = {"verdict": verdict, "summary": summary, "items": items}
        write(self.box.notes, {"judgement": judgement})

    def run(self, pull, *args, **options):
        named = getattr(pull, "number", pull)
        return self.box.run("--pr", named, *args, **{"workflow": "code_review"} | options)

    def calls(self, done):
        """Return what each agent of that run was given, by step."""
        seen = (json.loads(path.read_text()) for path in self.box.notes.glob(f"call-*-{done.id}"))
        return {each["step"]: each for each in seen}

    def post(self, run="last", **options):
        return self.box.cli("runs", "report", run, "--post", "--json", **options)
