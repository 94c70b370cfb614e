"""The shell text that goes into a hook, and finding it there again.

The markers and the kept hook's name are stored in users' repositories, and must not change.
"""

import re
import shlex

BEGIN = "# >>> agister guard >>>\n"
END = "# <<< agister guard <<<\n"
NEW_FILE = "#!/bin/sh\n# Made by Agister, to run its guards.\n"
_BLOCK = re.compile(rf"(?ms)^{BEGIN.strip()}\r?\n.*?^{END.strip()}(?:\r?\n|\Z)")
_SHELL = re.compile(r"#! ?\S*/(?:env +(?:-S +)?)?(?:ba|da|k|z)?sh(?: [^\r\n]*)?\n")
# Other languages start themselves through sh with a line such as '''exec' or //bin/true.
_OTHER_LANGUAGE = re.compile(r"""["']{3}|"exec"|["']:["']|//""")
# Before version 9, husky's first line starts the script again.
_OLD_HUSKY = re.compile(r"^\. .*/husky\.sh\"?\n", re.MULTILINE)

# -P, or a folder of the repository could stand in for a module.
_OWN_PYTHON = """\
  if [ -x {python} ] && [ -f {module} ]; then
    guard() {{ {python} -P -m agister guard "$@"; }}
  el"""
_FUNCTION = """\
if command -v agister >/dev/null 2>&1; then
    guard() { agister guard "$@"; }
  else
    echo "Agister is not on PATH, so its guards did not run" >&2
    exit 0
  fi
  output=$(guard "$@" 2>&1) && exit 0
  if [ $? != 1 ] && ! guard --help >/dev/null 2>&1; then
    echo "This Agister has no guards, so they did not run; upgrade it" >&2
    exit 0
  fi
  printf '%s\\n' "$output" >&2
  exit 1
)
"""
_CALLS = {
    "pre-commit": """\
agister_guard commits --config || exit 1
agister_guard --staged --new || exit 1
""",
    "pre-push": """\
agister_refs=$(cat)
agister_input() { [ -z "$agister_refs" ] || printf '%s\\n' "$agister_refs"; }
agister_input | agister_guard commits --pre-push "$1" || exit 1
""",
}
_LARGE_FILES = """\
# Git LFS adds its hook only where there is none, and a push without it leaves the files behind.
if [ -d "$(git rev-parse --git-common-dir)/lfs/objects" ] && command -v git-lfs >/dev/null; then
  agister_input | git lfs pre-push "$@" || exit
fi
"""
_INPUT_AGAIN = """\
if [ -n "$agister_refs" ]; then
  exec <<AGISTER_REFS
$agister_refs
AGISTER_REFS
fi
"""
_RUN_KEPT = """\
# A hook may go by its name, or look for files beside it. So the one that was here runs under its
# own name, from a passing folder of links to this folder's files.
(
  hooks=$(CDPATH= cd -P -- "$(dirname -- "$0")" && pwd) || exit
  [ -x "$hooks/{kept}" ] || exit 0
  links=$(mktemp -d "$hooks.XXXXXX") || exit
  finish() {{
    rm -f "$links/.gitignore"
    find "$links" -mindepth 1 -maxdepth 1 -type l -exec rm -f {{}} +
    find "$links" -mindepth 1 -maxdepth 1 -exec mv -f {{}} "$hooks" \\;
    rmdir "$links"
  }}
  trap finish EXIT
  trap 'exit 130' HUP INT TERM
  echo '*' >"$links/.gitignore"
  find "$hooks" -mindepth 1 -maxdepth 1 ! -name {hook} ! -name .gitignore \\
    -exec sh -c 'ln -s "$@" "$0"' "$links" {{}} +
  ln -s "$hooks/{kept}" "$links/{hook}"
  "$links/{hook}" "$@"
) || exit
"""
HOOKS = tuple(_CALLS)


def kept_name(hook: str) -> str:
    """Name a hook that was moved aside. Node would refuse a suffix that it does not know."""
    return f"before-agister-{hook}"


def block(hook: str, python: str | None, *, is_alone: bool, runs_kept: bool) -> str:
    """Write the lines for a hook. Without `python` they hold no path, so a team can share them."""
    module = shlex.quote(__file__)  # gone once Agister is uninstalled from that Python
    first = _OWN_PYTHON.format(python=shlex.quote(python), module=module) if python else "  "
    parts = [BEGIN, "agister_guard() (\n", first, _FUNCTION, _CALLS[hook]]
    if hook == "pre-push":
        parts += [_LARGE_FILES if is_alone else "", _INPUT_AGAIN]
    if runs_kept:
        parts.append(_RUN_KEPT.format(hook=hook, kept=kept_name(hook)))
    return "".join([*parts, END])


def split_at_block(text: str) -> tuple[str, str, str] | None:
    """Return what comes before Agister's lines, those lines, and what follows them."""
    found = _BLOCK.search(text)
    return (text[: found.start()], found[0], text[found.end() :]) if found else None


def place_for_block(text: str, *, is_run_by_sh: bool) -> int | None:
    """Find where the lines can go in a script. None if it is no shell script."""
    first = _SHELL.match(text)
    if not is_run_by_sh and (not first or _OTHER_LANGUAGE.match(text, first.end())):
        return None
    after = _OLD_HUSKY.search(text) or first
    return after.end() if after else 0
