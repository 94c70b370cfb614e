"""Describe the public interfaces as JSON, and find what a later version breaks in them."""

import argparse

import agister
from agister.api import Options
from agister.cli.commands.schema import SCHEMA_KINDS
from agister.cli.parser import build_parser
from agister.common import exit_codes
from agister.record import events
from support.mcp_client import connected
from support.web.server import serving

PROSE = ("description", "summary", "title", "examples", "version")


def _arguments(parser):
    """Map each command to its flags and positionals, and each of those to what it takes."""
    own, commands, position = {}, {}, 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                commands |= _arguments(command)
            continue
        position += not action.option_strings
        takes = {"nargs": action.nargs, "choices": action.choices and [*action.choices]}
        own |= dict.fromkeys(action.option_strings or [f"positional {position}"], takes)
        if action.required and action.nargs not in ("*", argparse.REMAINDER):
            own.setdefault("required", []).append((action.option_strings or [position])[0])
    return {parser.prog: own} | commands


def command_line(box):
    others = {
        "usage": exit_codes.EXIT_USAGE,
        "bug": exit_codes.EXIT_BUG,
        "stopped": exit_codes.EXIT_STOPPED,
    }
    return {"commands": _arguments(build_parser()), "exit codes": exit_codes.EXIT_CODES | others}


def python_api(box):
    return {"names": [*agister.__all__], "options": [*Options.__annotations__]}


def event_types(box):
    return {name: [*kind.__struct_encode_fields__] for name, kind in events.BY_TYPE.items()}


def settings_schemas(box):
    return {kind: box.cli("schema", kind).json for kind in SCHEMA_KINDS}


def openapi(box):
    with serving(box) as server:
        return server.api.get("/openapi.json").json()


def mcp_tools(box):
    with connected(box) as session:
        tools = session.tools.values()
    return {t.name: {"input": t.input_schema, "output": t.output_schema} for t in tools}


SURFACES = (command_line, python_api, event_types, settings_schemas, openapi, mcp_tools)


def without_prose(value):
    if isinstance(value, list):
        return [*map(without_prose, value)]
    if not isinstance(value, dict):
        return value
    # A field that is itself named "description" has a schema, and so stays.
    kept = (k for k in value if k not in PROSE or isinstance(value[k], dict))
    return {key: without_prose(value[key]) for key in kept}


def breaks(released, now, path=""):
    """List each place where `now` has lost or changed something. Optional additions are fine."""
    if isinstance(released, dict) and isinstance(now, dict):
        if now.keys() == {"oneOf"} and "oneOf" not in released:  # a type has gained alternatives
            return breaks([released], now["oneOf"], f"{path}/oneOf")
        problems = [f"{path}/{key} is gone" for key in released if key not in now]
        if now.get("required") and "required" not in released:
            problems.append(f"{path} now requires {now['required']}")
        for key in released.keys() & now.keys():
            problems += breaks(released[key], now[key], f"{path}/{key}")
        return problems
    if isinstance(released, list) and isinstance(now, list) and not path.endswith("/required"):
        lost = (old for old in released if all(breaks(old, new) for new in now))
        return [f"{path} has lost {old}" for old in lost]
    return [] if released == now else [f"{path} was {released}, and is {now}"]
