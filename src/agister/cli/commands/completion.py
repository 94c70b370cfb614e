"""`agister completion`. The script calls back for the names of workflows, runs and the like."""

import argparse
from pathlib import Path

from agister.cli.output import print_json, print_result
from agister.cli.parser import Arguments, Parser, build_parser
from agister.common.errors import AgisterError

_KINDS = ("workflow", "process", "agent", "council", "brief", "test", "experiment", "run")
_MAX_RUNS = 200
_PREAMBLE = {
    "bash": """
_agister_names() {
  local i name where=()
  for ((i = 1; i < COMP_CWORD - 1; i++)); do
    case ${COMP_WORDS[i]} in --home | --dir) where+=("${COMP_WORDS[@]:i:2}") ;; esac
  done
  # Not compgen -W, which would run what a file's name holds in $(...).
  agister completion bash --names "$1" "${where[@]}" 2>/dev/null | while IFS= read -r name; do
    [[ $name == "$2"* ]] && printf '%s\\n' "$name"
  done
}
"""
    + "".join(f'_agister_{kind}() {{ _agister_names {kind} "$1"; }}\n' for kind in _KINDS),
    "zsh": """
_agister_names() {
  local i
  local -a where typed=(${(Q)${(z)LBUFFER}})
  for ((i = 2; i <= $#typed; i++)); do
    case $typed[i] in
      --home | --dir) where+=($typed[i,i+1]) ;;
      --home=* | --dir=*) where+=($typed[i]) ;;
    esac
  done
  compadd -- ${(f)"$(agister completion zsh --names $1 $where 2>/dev/null)"}
}
"""
    + "".join(f"_agister_{kind}() {{ _agister_names {kind} }}\n" for kind in _KINDS),
}
# Bash splits words at `=`, which would make `--home=DIR` and `--param a=b` count as three.
_BASH_ENTRY = """
_agister() {
  local word typed=()
  for word in "${COMP_WORDS[@]:0:COMP_CWORD + 1}"; do
    if [[ $word != = ]]; then
      typed+=("$word")
    elif [[ ${typed[${#typed[@]} - 1]} != --* ]]; then
      unset "typed[${#typed[@]} - 1]"
    fi
  done
  [[ $word == = ]] && typed+=("")
  local COMP_WORDS=("${typed[@]}") COMP_CWORD=$((${#typed[@]} - 1))
  _shtab_agister
}
complete -o bashdefault -F _agister agister
"""


def add_arguments(parser: Parser) -> None:
    parser.value("shell", "SHELL", "bash or zsh", choices=("bash", "zsh"))
    parser.flag("--json", help="print JSON")
    parser.add_argument("--names", help=argparse.SUPPRESS)
    parser.add_argument("--dir", help=argparse.SUPPRESS)


def run(args: Arguments) -> None:
    if args.names:
        names = _names(args.names, args.home_dir, args.directory)
        if args.json:
            print_json({"names": names})
        else:
            print_result("\n".join(names))
        return
    import shtab

    parser = build_parser()
    paths = {"directory": shtab.DIRECTORY, "file": shtab.FILE}
    for action in (action for command in parser.walk() for action in command.values):
        if isinstance(action.metavar, str):
            action.metavar = action.metavar.partition("[:")[0]  # to zsh, a colon ends a field
        if kind := vars(action).get("completes"):
            own = dict.fromkeys(_PREAMBLE, f"_agister_{kind}")
            vars(action)["complete"] = paths.get(kind, own)
    script = shtab.complete(parser, args.shell, preamble=_PREAMBLE[args.shell])
    script = f"{script}\n{_BASH_ENTRY}" if args.shell == "bash" else script
    if args.json:
        print_json({"shell": args.shell, "script": script})
    else:
        print_result(script)


def _names(kind: str, home: Path, directory: Path) -> list[str]:
    if kind == "run":
        from agister.record.store import Store

        return ["last", *Store(home).ids(_MAX_RUNS)]
    from agister.engine.project import project_in

    try:
        settings = project_in(directory.expanduser(), home).settings
        return settings.names(kind) or settings.shipped_names(kind)
    except (AgisterError, RuntimeError):  # the second is an unknown ~user
        return []
