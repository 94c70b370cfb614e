"""The programs, subcommands and options that are plainly destructive."""

import re

from agister.policy.destructive.arguments import Arguments
from agister.policy.destructive.git import harm_of_git

_ALWAYS = ("mkfs", "mke2fs", "mkswap", "shred", "wipefs", "blkdiscard", "dropdb", "rimraf")
_KUBE = "-n --namespace --context --kube-context --kubeconfig --cluster --user -s --server --as -v"
_DOCKER = "-H --host -c --context --config -l --log-level -f --file -p --project-name --profile"
# Programs, their options that take a value, and their destructive subcommands.
_SUBCOMMANDS = (
    ("kubectl oc", f"{_KUBE} --token --request-timeout -f", "delete, drain"),
    ("helm", _KUBE, "uninstall, delete, del, un"),
    (
        "docker podman nerdctl",
        _DOCKER,
        "rm, rmi, system prune, system reset, builder prune, compose rm, stack rm, service rm, "
        + ", ".join(
            f"{thing} {verb}"
            for thing in ("container", "image", "volume", "network")
            for verb in ("rm", "remove", "prune")
        ),
    ),
    ("docker-compose", _DOCKER, "rm"),
    ("terraform tofu terragrunt pulumi", "-C --cwd", "destroy, state rm, workspace delete"),
    ("apt apt-get aptitude", "-o -c -t", "remove, purge, autoremove, autopurge"),
    ("dnf yum zypper apk snap flatpak", "", "remove, erase, autoremove, rm, del, uninstall"),
    ("brew gem cargo pip pipx", "--python", "uninstall, uninstall-all, remove, rm"),
    ("uv", "--directory --project", "pip uninstall, tool uninstall, remove"),
    ("npm pnpm yarn", "--prefix -C -w", "uninstall, remove, rm, un, unpublish, global remove"),
    ("conda mamba micromamba", "-n -p", "remove, uninstall, env remove"),
    ("gh", "-R --repo", "repo delete, release delete"),
    ("aws", "--profile --region", "s3 rm, s3 rb"),
)
_BY_OPTION = {
    "rm": "-r -R --recursive",
    "dpkg": "-r -P --remove --purge",
    "rpm": "-e --erase",
    "pacman": "-R --remove",
}
_HARMLESS_DEVICES = ("of=/dev/null", "of=/dev/stdout", "of=/dev/stderr")


def harm_of_program(name: str, arguments: list[str]) -> str | None:
    """Name the rule that the program meets, if any. The name never holds an argument."""
    if name == "git":
        return harm_of_git(arguments)
    words = Arguments(arguments)
    if words.has("--dry-run --dryrun --help --version"):
        return None
    if (family := name.partition(".")[0]) in _ALWAYS:
        return family
    name = re.sub(r"^pip[\d.]+$", "pip", name)
    options = (option for option in _BY_OPTION.get(name, "").split() if words.has(option))
    how = next(options, None) or _subcommand(name, arguments) or _special_case(name, words)
    return how and f"{name} {how}"


def _subcommand(name: str, arguments: list[str]) -> str | None:
    for names, valued, phrases in _SUBCOMMANDS:
        if name in names.split():
            words = Arguments(arguments, valued)
            if name.startswith("apt") and words.has("-s --simulate"):
                return None
            return next(filter(words.starts, phrases.split(", ")), None)
    return None


def _special_case(name: str, words: Arguments) -> str | None:
    match name:
        case "rm" if any(len(o) > 2 and "--recursive".startswith(o) for o in words.options):
            return "--recursive"
        case "dd" if any(w.startswith("of=") and w not in _HARMLESS_DEVICES for w in words.all):
            return "of=FILE"
        case "rsync" if any(o.startswith("--del") for o in words.options - {"--delay-updates"}):
            return None if words.has("-n") else "--delete"
        case "terraform" | "tofu" if words.starts("apply") and words.has("-destroy --destroy"):
            return "apply -destroy"
        case "docker" | "podman" | "docker-compose" if words.has("-v --volumes"):
            own = Arguments(words.all, _DOCKER)
            return "down --volumes" if own.starts("down") or own.starts("compose down") else None
    return None
