"""Shell completion. The script calls back for the names of workflows, runs and the like."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from agister.cli.output import emit
from agister.cli.parser import build_parser
from agister.common.errors import AgisterError
from agister.common.home import find_home

_KINDS = ("workflow", "process", "agent", "brief", "run")
_MOST_RUNS = 200
_PREAMBLE = {
    "bash": """
_agister_names() {
  local i name home=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == --home ]] && home=(--home "${COMP_WORDS[i + 1]}")
  done
  # Not compgen -W, which would run what a file's name holds in $(...).
  agister "${home[@]}" completion bash --names "$1" 2>/dev/null | while IFS= read -r name; do
    [[ $name == "$2"* ]] && printf '%s\\n' "$name"
  done
}
"""
    + "".join(f'_agister_{kind}() {{ _agister_names {kind} "$1"; }}\n' for kind in _KINDS),
    "zsh": """
_agister_names() {
  compadd -- ${(f)"$(agister completion zsh --names $1 2>/dev/null)"}
}
"""
    + "".join(f"_agister_{kind}() {{ _agister_names {kind} }}\n" for kind in _KINDS),
}


def completion(args: argparse.Namespace) -> int:
    if args.names:
        emit("\n".join(_names(args.names, find_home(args.home))))
        return 0
    import shtab

    parser = build_parser()
    for action in _actions(parser):
        if kind := vars(action).get("completes"):
            own = dict.fromkeys(_PREAMBLE, f"_agister_{kind}")
            vars(action)["complete"] = shtab.DIRECTORY if kind == "directory" else own
    emit(shtab.complete(parser, args.shell, preamble=_PREAMBLE[args.shell]))
    return 0


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _actions(command)


def _names(kind: str, home: Path) -> list[str]:
    if kind == "run":
        from agister.record.store import Store

        return ["last", *Store(home).ids(_MOST_RUNS)]
    from agister.engine.launch import launch_in

    try:
        return launch_in(Path(), home).settings.names(kind)
    except AgisterError:
        return []
