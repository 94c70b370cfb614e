"""Everything that the gate checks before it spends anything."""

import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from agister.common.home import state_folder
from agister.common.text import one_line
from agister.delivery.commits import HookRefusal, require_accepted_message
from agister.delivery.gate.briefs import Briefs
from agister.delivery.gate.checkout import Checkout
from agister.delivery.gate.issue import read_issue, read_text_option
from agister.delivery.gate.model import GateOptions, StopError
from agister.delivery.gate.workflows import GateWorkflows
from agister.delivery.git import branch_of, require_identity
from agister.delivery.images import pin_images
from agister.delivery.provenance.rules import guard_rules, require_accepted_name
from agister.record.request import PinnedImage
from agister.settings.formats.guards.commits import CommitGuard


class Prepared(NamedTuple):
    checkout: Checkout
    workflows: GateWorkflows
    briefs: Briefs
    base: str
    decisions: Path
    images: list[PinnedImage]
    warnings: list[str]
    commit_rules: CommitGuard  # as they were before any agent could edit them


def prepare(options: GateOptions, home: Path) -> Prepared:
    issue = read_issue(options, home)
    constraints = read_text_option("--constraints", options.constraints)
    own = [path for path in (*issue.files, options.constraints) if path]
    checkout = Checkout(options.directory, home, own, options.redirections)
    checkout.require_ready()
    require_identity(checkout.root)
    rules = guard_rules(options.directory, home)
    require_accepted_name(checkout.repository, rules, branch_of(checkout.root))
    base = checkout.pin(options.base)
    if options.from_review and base == checkout.head:
        raise StopError("there is no commit since --base to review; name where the step started")
    decisions = _decisions(options, checkout)
    workflows = GateWorkflows(options, home)
    if options.message and not options.from_review:
        _check_message(options.message, checkout.root, workflows.commit_timeout)
    title = options.title or one_line(issue.title, 72) or "Step"
    briefs = Briefs(_folder(options.out, checkout, home), title, issue.text, constraints)
    workflows.require_form("--review", "goal", briefs.goal().read_text(encoding="utf-8"))
    workflows.require_form("--advisor", "question", briefs.question("A point.", ""))
    pinned = pin_images(briefs.folder, issue.images)
    return Prepared(
        checkout, workflows, briefs, base, decisions, pinned, issue.warnings, rules.commits
    )


def _check_message(subject: str, root: Path, timeout: float) -> None:
    """Try `--message` on the hooks before any run, as no agent could mend its refusal."""
    try:
        require_accepted_message(root, f"{subject}\n\nAgister-Run: none", timeout)
    except HookRefusal as refusal:
        raise StopError(f"--message: {refusal}; give another, or leave it to the agent") from None


def _decisions(options: GateOptions, checkout: Checkout) -> Path:
    path = Path(os.path.realpath(options.decisions or checkout.root / "DECISIONS.md"))
    folder = next(parent for parent in path.parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise StopError(f"--decisions: {folder} is not a directory; name another file")
    if not checkout.holds(path):
        cause = f"--decisions {path} could not be committed"
        raise StopError(f"{cause}; name a file in the worktree that git does not ignore")
    if os.path.lexists(path):
        read_text_option("--decisions", path)
    return path


def _folder(out: Path | None, checkout: Checkout, home: Path) -> Path:
    if out is None:
        stamp = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime())
        return Path(tempfile.mkdtemp(prefix=stamp, dir=state_folder(home, "gates"))).resolve()
    out = Path(os.path.realpath(out))
    if checkout.holds(out / "goal.md"):
        fix = "name a folder outside it, or one that git ignores"
        raise StopError(f"--out {out} would make the worktree unclean; {fix}")
    if set(str(out)) & set("`\n"):
        raise StopError("a brief cannot name a path with a back quote or line break; change --out")
    out.mkdir(parents=True, exist_ok=True)
    return out
