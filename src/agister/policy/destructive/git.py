"""Git commands that drop uncommitted work, or commits that others may have."""

from agister.policy.destructive.arguments import Arguments

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = {
    "push": "-o --push-option --repo",
    "clean": "-e --exclude",
    "checkout": "-b -B",
    "switch": "-c -C",
    "restore": "-s --source",
    "stash": "-m --message",
    "branch": "-u",
}
_BY_OPTION = {
    "reset": "--hard",
    "push": "--force -f --force-with-lease --mirror --delete -d --prune",
    "clean": "--force -f",
    "checkout": "--force -f",
    "switch": "--discard-changes --force -f",
    "branch": "-D",
    "rm": "--force -f",
    "update-ref": "-d",
    "gc": "--prune=now --prune=all",
}
_BY_VERB = {"stash": ("drop", "clear"), "reflog": ("expire", "delete")}
_DRY_BY_N = ("push", "clean", "rm", "reflog")


def harm_of_git(arguments: list[str]) -> str | None:
    name, *rest = Arguments(arguments, _GLOBAL_VALUED).tail or [""]
    words = Arguments(rest, _VALUED.get(name, ""))
    if words.has("--dry-run --help -h --cached") or (name in _DRY_BY_N and words.has("-n")):
        return None
    if name in ("filter-branch", "filter-repo"):
        return f"git {name}"
    options = (option for option in _BY_OPTION.get(name, "").split() if words.has(option))
    verbs = (verb for verb in _BY_VERB.get(name, ()) if words.starts(verb))
    how = next(options, None) or next(verbs, None) or _special_case(name, words)
    return how and f"git {name} {how}"


def _special_case(name: str, words: Arguments) -> str | None:
    forced = words.has("-f --force")
    match name:
        case "push" if any(ref[:1] in ("+", ":") and ref[1:] for ref in words.operands):
            return "+REF or :REF"
        case "checkout" if "--" in words.all[:-1] or {".", "./", ":/"} & {*words.operands}:
            return "-- PATH"
        case "checkout" if len(words.operands) > 1 and not words.has("-b -B --orphan"):
            return "REV PATH"
        case "restore" if words.has("-W --worktree") or not words.has("-S --staged"):
            return "PATH"
        case "branch" if forced and words.has("-d --delete"):
            return "-D"
        case "worktree" if forced and words.starts("remove"):
            return "remove --force"
    return None
