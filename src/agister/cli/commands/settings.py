"""`agister workflow`, `process` and `agent`, each with `list` and `show`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from agister.cli.commands.check import diagnostic_lines, document_lines, project_of, settings_error
from agister.cli.output import print_json, print_note, print_result, table
from agister.cli.parser import Parser
from agister.cli.terminal import step_tree
from agister.common.advice import agister_command
from agister.common.durations import show_duration
from agister.common.exit_codes import EXIT_USAGE
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.engine.project import require_document
from agister.plan import describe
from agister.plan.expressions.syntax import Text, as_param
from agister.plan.resolver import Resolver
from agister.settings.files import Ref
from agister.settings.problems import count_unknown, newer_version_line

Json = dict[str, Any]


def add_arguments(parser: Parser) -> None:
    kind = parser.name
    plural = "processes" if kind == "process" else f"{kind}s"
    listing = parser.add_command("list", f"list the {plural} that the settings define")
    show = parser.add_command("show", f"show one {kind} as a call would see it")
    show.value("name", "NAME", f"the {kind}", kind)
    for command in (listing, show):
        command.reads_settings()
        command.set_defaults(kind=kind, handler=run)
    if kind == "workflow":
        show.flag("--mermaid", help="print its steps as a Mermaid flowchart")


def run(args: Namespace) -> int:
    return _list(args) if args.verb == "list" else _show(args)


def resolver_of(args: Namespace) -> Resolver:
    settings = project_of(args).settings
    if settings.problems:
        raise settings_error(
            "\n".join(map(str, settings.problems)), count_unknown(settings.problems)
        )
    return Resolver(settings)


def _list(args: Namespace) -> int:
    resolver = resolver_of(args)
    entries = [
        describe.entry(resolver, Ref(args.kind, name))
        for name in resolver.settings.names(args.kind)
    ]
    if args.json:
        print_json(entries)
    elif entries:
        print_result("\n".join(table((entry["name"], _about(entry)) for entry in entries)))
    else:
        print_note(
            f"there is no {args.kind} yet; `{agister_command('init')}` installs the examples"
        )
    return 0


def _about(entry: Json) -> str:
    if entry["reason"]:
        return f"({entry['status']}) {entry['reason']}"
    return ("(base) " if entry["status"] == "base" else "") + one_line(
        as_text(entry["description"] or "")
    )


def _show(args: Namespace) -> int:
    resolver, ref = resolver_of(args), Ref(args.kind, args.name.removeprefix(f"{args.kind}:"))
    require_document(resolver.settings, ref)
    shown = describe.details(resolver, ref)
    if args.json:
        print_json(shown)
    elif vars(args).get("mermaid") and "steps" in shown:
        print_result(step_tree.mermaid(shown["steps"]))
    else:
        print_result("\n".join(_lines(ref, shown)))
    return EXIT_USAGE if shown["status"] == "broken" else 0


def _section(title: str, lines: Any) -> list[str]:
    lines = list(lines)
    return ["", f"{title}:", *(f"  {line}".rstrip() for line in lines)] if lines else []


def _lines(ref: Ref, shown: Json) -> Iterator[str]:
    yield f"{ref}" + (f" ({shown['status']})" if shown["status"] != "ok" else "")
    if shown["description"]:
        yield as_text(shown["description"]).strip()
    yield from _section("params", table(_param(*pair) for pair in shown.get("params", {}).items()))
    yield from _section("inputs", (_input(*pair) for pair in shown.get("inputs", {}).items()))
    if "steps" in shown:
        hold = "holds the worktree alone" if shown["hold"] == "exclusive" else "shares the worktree"
        yield from _section(f"steps (a run {hold})", step_tree.tree(shown["steps"], _details))
        limits = _settings({name: shown[name] for name in ("timeout", "max_cost_usd")})
        yield from _section("limits", [limits] if limits else [])
    if "permissions" in shown:
        yield from _process(shown)
    if "runtime" in shown:
        names = ("runtime", "model", "effort", "command", "skills", "fallback", "env")
        yield from _section("profile", table((n, _words(shown[n])) for n in names if shown[n]))
        yield from _section("limits of its runtime", shown["cannot"])
    if extenders := shown.get("extended_by"):
        yield from ("", f"no node may bind a base; it is extended by {', '.join(extenders)}")
    elif plan := shown.get("plan"):
        yield from ("", f"plan: refused, as {plan['refused']}")
        yield f"  workflows that bind it: {', '.join(plan['workflows']) or 'none'}"
    yield from _section("sources, nearest first", _sources(shown["documents"]))
    yield from _provenance(shown["documents"], ref)
    if shown["warnings"] or shown["refusals"]:
        yield ""
    yield from diagnostic_lines("warning", shown["warnings"])
    yield from diagnostic_lines("refused", shown["refusals"])
    if unknown := sum(refusal.unknown for refusal in shown["refusals"]):
        yield newer_version_line(unknown)


def _words(value: Any) -> str:
    return " ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _param(name: str, param: Json) -> tuple[str, str, str]:
    value = as_param(param["default"])
    shown = one_line(as_text(value), 40)
    default = (
        f'default text "{shown}"' if isinstance(value, Text) else f"default {shown or '(empty)'}"
    )
    return name, "required" if param["required"] else default, one_line(param["description"] or "")


def _input(name: str, source: Json) -> str:
    form = f" (form {', '.join(source['form'])})" if source.get("form") else ""
    fields = (
        f"{key} {_words(value)}"
        for key, value in source.items()
        if key not in ("source", "form") and value not in (None, [], True)
    )
    return f"{name} <- {source['source']}{form}  {', '.join(fields)}"


def _details(step: Json) -> list[str]:
    rows: list[tuple[str, Any]] = [
        ("if", step["if"] and one_line(step["if"], 160)),
        ("on failure", step["on_failure"] != "stop" and step["on_failure"]),
        ("reuse", not step["reuse"] and "never"),
        _given(step),
    ]
    if step["kind"] == "call":
        plan = step["plan"]
        how = " ".join(plan["primitives"]) or (
            "as declared" if plan["enforced"] else "not enforced"
        )
        rows += [
            *(
                ("input", _input(*pair))
                for pair in step["inputs"].items()
                if pair[1]["source"] != "param"
            ),
            ("session", step["session"]),
            ("plan", f"{plan['role']}: {how}"),
            *((name, ", ".join(plan[name])) for name in ("granted", "extra", "withheld")),
            ("fallback", step["fallback"] and _agent(step["fallback"])),
        ]
    if step["kind"] == "council":
        limits = {
            k: str(v).lower() if not v or v is True else v for k, v in step["guardrails"].items()
        }
        rows += [*map(_member, step["members"]), ("guardrails", _settings(limits))]
    return table(row for row in rows if row[1])


def _member(member: Json) -> tuple[str, str]:
    plan = member["plan"]
    fallback = f", else {_agent(member['fallback'])}" if member["fallback"] else ""
    seat = f"{member['name']} ({one_line(member['role'], 40)}) on {_agent(member)}{fallback}"
    return "member", f"{seat}; {plan['role']}: {' '.join(plan['primitives']) or 'as declared'}"


def _given(step: Json) -> tuple[str, str]:
    given = step.get("with", {})
    if step["kind"] == "call" and not step["process"]:
        return "asks", one_line(given["ask"], 80)
    return "receives", ", ".join(_plain_reference(*pair) for pair in given.items())


def _plain_reference(name: str, template: Any) -> str:
    passed_on = template in (f"${{value[{name!r}]}}", f"${{param[{name!r}]}}")
    return name if passed_on else f"{name}={one_line(as_text(template), 60)}"


def _agent(binding: Json) -> str:
    runs_on = ", ".join(filter(None, (binding["runtime"], binding["model"])))
    return f"agent {binding['agent']} ({runs_on})"


def _settings(fields: Json) -> str:
    def shown(name: str, value: Any) -> str:
        timed = name in ("timeout", "no_event", "tool_command", "no_output")
        return (
            show_duration(value)
            if timed
            else _settings(value)
            if isinstance(value, dict)
            else _words(value)
        )

    return ", ".join(f"{name} {shown(name, value)}" for name, value in fields.items() if value)


def _process(shown: Json) -> Iterator[str]:
    output, limits = shown["output"], dict(shown["limits"])
    stale = dict(limits.pop("stale"))
    stale["max_resumes"] = stale.pop("recover")["max_resumes"]
    schema = f" under schema {output['schema']}" if output["schema"] else ""
    repairs = f", at most {output['max_repairs']} repairs" if output["format"] == "json" else ""
    repairs += "" if output["require_valid"] else ", kept even if invalid"
    rows = [
        ("extends", shown["extends"]),
        ("output", output["format"] + schema + repairs),
        ("workspace", _settings(shown["workspace"])),
        *((name, ", ".join(names)) for name, names in shown["permissions"].items()),
        ("limits", _settings(limits)),
        ("stale", _settings(stale)),
        ("session", shown["session"]),
        ("prompt", shown["prompt"]),
        ("guidance", ", ".join(shown["guidance"])),
        ("skills", ", ".join(shown["skills"])),
    ]
    yield from _section("call", table(row for row in rows if row[1]))
    if verification := shown["verification"]:
        named = ("timeout", "no_output", "max_attempts", "protect", "baseline")
        yield from _section(
            "verification",
            (
                *verification["command"].strip().split("\n"),
                _settings({n: verification[n] for n in named}),
            ),
        )
    for name, text in shown["texts"].items():
        yield from _section(name, (text or "").strip().split("\n"))


def _sources(documents: list[Json]) -> Iterator[str]:
    for document in documents:
        yield from document_lines(document["ref"], document["files"])


def _provenance(documents: list[Json], own: Ref) -> Iterator[str]:
    for document in documents:
        files, ref = document["files"], document["ref"]
        # The built-in documents are long, and a workflow's processes have a `show` of their own.
        plain = len(files) == 1 and (own.kind == "workflow" or files[0]["layer"] == "built-in")
        is_base = ref != str(own) and own.kind == "process" and ref.startswith("process:")
        if ref == str(own) or not (plain or is_base):
            rows = (_field(*pair) for pair in document["fields"].items())
            yield from _section(f"fields of {ref}", table(rows))


def _field(name: str, field: Json) -> tuple[str, str, str]:
    base = f", from {field['base']}" if field["base"] else ""
    origin = f"{field['layer']}, line {field['line']}{base}"
    return name, one_line(as_text(field["value"]), 48), origin
