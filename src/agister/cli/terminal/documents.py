"""A workflow, process or agent as `show` prints it."""

from collections.abc import Iterator
from typing import Any

from agister.cli.output import table
from agister.cli.terminal import step_tree
from agister.cli.terminal.diagnostics import diagnostic_lines
from agister.common.durations import show_duration
from agister.common.jsonvalues import as_text
from agister.common.text import listing, one_line
from agister.plan.expressions.evaluate import Text, as_param
from agister.plan.step_view import Json, StepView
from agister.settings.files import Ref
from agister.settings.problems import newer_version_line


def _section(title: str, lines: Any) -> list[str]:
    lines = list(lines)
    return ["", f"{title}:", *(f"  {line}".rstrip() for line in lines)] if lines else []


def detail_lines(ref: Ref, details: Json, steps: list[StepView]) -> Iterator[str]:
    yield f"{ref}" + (f" ({details['status']})" if details["status"] != "ok" else "")
    if details["description"]:
        yield as_text(details["description"]).strip()
    params = (_param(*pair) for pair in details.get("params", {}).items())
    yield from _section("params", table(params))
    yield from _section("inputs", (_input(*pair) for pair in details.get("inputs", {}).items()))
    if "steps" in details:
        is_alone = details["hold"] == "exclusive"
        hold = "holds the worktree alone" if is_alone else "shares the worktree"
        yield from _section(f"steps (a run {hold})", step_tree.tree(steps, _step_details))
        limits = _settings({name: details[name] for name in ("timeout", "max_cost_usd")})
        yield from _section("limits", [limits] if limits else [])
    if "permissions" in details:
        yield from _process(details)
    if "runtime" in details:
        names = ("runtime", "model", "effort", "command", "skills", "inherit", "fallback", "env")
        yield from _section("profile", table((n, _words(details[n])) for n in names if details[n]))
        yield from _section("limits of its runtime", details["cannot"])
    left_out = (
        f"agent {each['agent']}, {each['part']}: {listing(each['names'], 12)}; {each['fix']}"
        for each in details.get("left_out", ())
    )
    yield from _section("left out of the team's configuration", left_out)
    if extenders := details.get("extended_by"):
        yield from ("", f"no node may bind a base; it is extended by {', '.join(extenders)}")
    elif plan := details.get("plan"):
        yield from ("", f"plan: refused, as {plan['refused']}")
        yield f"  workflows that bind it: {', '.join(plan['workflows']) or 'none'}"
    documents = details["documents"]
    sources = (line for one in documents for line in source_lines(one["ref"], one["files"]))
    yield from _section("sources, nearest first", sources)
    yield from _provenance(documents, ref)
    if details["warnings"] or details["refusals"]:
        yield ""
    yield from diagnostic_lines("warning", details["warnings"])
    yield from diagnostic_lines("refused", details["refusals"])
    if unknown := sum(refusal.unknown for refusal in details["refusals"]):
        yield newer_version_line(unknown)


def _words(value: Any) -> str:
    return " ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _param(name: str, param: Json) -> tuple[str, str, str]:
    value = as_param(param["default"])
    text = one_line(as_text(value), 40)
    shown = f'text "{text}"' if isinstance(value, Text) else text or "(empty)"
    default = "required" if param["required"] else f"default {shown}"
    return name, default, one_line(param["description"] or "")


def _input(name: str, source: Json) -> str:
    form = f" (form {', '.join(source['form'])})" if source.get("form") else ""
    # A flag is shown only if it differs from its default, which is true for all but one.
    fields = (
        f"{key} {_words(value)}"
        for key, value in source.items()
        if key not in ("source", "form") and value not in (None, [], key != "omit_generated")
    )
    return f"{name} <- {source['source']}{form}  {', '.join(fields)}"


def _step_details(step: Json) -> list[str]:
    rows: list[tuple[str, Any]] = [
        ("if", step["if"] and one_line(step["if"], 160)),
        ("on failure", step["on_failure"] != "stop" and step["on_failure"]),
        ("reuse", not step["reuse"] and "never"),
        _receives(step),
    ]
    if step["kind"] == "call":
        plan = step["plan"]
        unmapped = "as declared" if plan["enforced"] else "not enforced"
        how = " ".join(plan["primitives"]) or unmapped
        inputs = step["inputs"].items()
        rows += [("input", _input(name, one)) for name, one in inputs if one["source"] != "param"]
        rows += [
            ("session", step["session"]),
            ("plan", f"{plan['role']}: {how}"),
            *((name, ", ".join(plan[name])) for name in ("granted", "extra", "withheld")),
            *(("mcp", _server(server)) for server in plan["mcp"]),
            ("fallback", step["fallback"] and _agent(step["fallback"])),
        ]
    rows += [("sandbox", _sandbox(step.get("sandbox")))]
    rows += [("verify sandbox", _sandbox(step.get("verify_sandbox")))]
    if judge := step.get("judge"):
        fallback = f", else {_agent(judge['fallback'])}" if judge["fallback"] else ""
        rows += [("judge", f"{_agent(judge)}{fallback}")]
        rows += [(name, ", ".join(judge["plan"][name])) for name in ("granted", "extra")]
    if step["kind"] == "council":
        stated = dict(step["guardrails"])
        network = stated.pop("network")
        limits = {k: str(v).lower() if not v or v is True else v for k, v in stated.items()}
        for member in step["members"]:
            rows += [_member(member), ("  tools", " ".join(member["tools"]))]
        rows += [("guardrails", _settings(limits)), ("network", _network(network))]
    return table(row for row in rows if row[1])


def _network(rules: Json) -> str:
    domains, private = rules["allow_domains"], rules["allow_private"]
    hosts = "every public host" if domains is None else " ".join(domains) or "no host"
    also = f"; private: {' '.join(private)}" if private else ""
    return f"{hosts}{also}; max_bytes {rules['max_bytes']}"


def _sandbox(rules: Json | None) -> str:
    if rules is None:
        return ""
    return "; ".join(["on", *(f"{key} {_words(value)}" for key, value in rules.items() if value)])


def _server(server: Json) -> str:
    how = "inherited from" if server["inherited"] else "from"
    grants = ", ".join(server["grants"]) or "nothing"
    peer = f"{server['transport']} {server['peer']}"
    return one_line(f"{server['name']} ({peer}, {how} {server['source']}) grants {grants}", 400)


def _member(member: Json) -> tuple[str, str]:
    plan = member["plan"]
    fallback = f", else {_agent(member['fallback'])}" if member["fallback"] else ""
    seat = f"{member['name']} ({one_line(member['role'], 40)}) on {_agent(member)}{fallback}"
    seat += ", in a sandbox" if member["sandbox"] else ""
    return "member", f"{seat}; {plan['role']}: {' '.join(plan['primitives']) or 'as declared'}"


def _receives(step: Json) -> tuple[str, str]:
    values = step.get("with", {})
    if step["kind"] == "call" and not step["process"]:
        return "asks", one_line(values["ask"], 80)
    return "receives", ", ".join(_plain_reference(*pair) for pair in values.items())


def _plain_reference(name: str, template: Any) -> str:
    passed_on = template in (f"${{value[{name!r}]}}", f"${{param[{name!r}]}}")
    return name if passed_on else f"{name}={one_line(as_text(template), 60)}"


def _agent(binding: Json) -> str:
    runs_on = ", ".join(filter(None, (binding["runtime"], binding["model"])))
    return f"agent {binding['agent']} ({runs_on})"


def _settings(fields: Json) -> str:
    return ", ".join(f"{name} {_setting(name, value)}" for name, value in fields.items() if value)


def _setting(name: str, value: Any) -> str:
    if name in ("timeout", "no_event", "tool_command", "no_output"):
        return show_duration(value)
    return _settings(value) if isinstance(value, dict) else _words(value)


def _process(details: Json) -> Iterator[str]:
    output, limits = details["output"], dict(details["limits"])
    stale = dict(limits.pop("stale"))
    stale["max_resumes"] = stale.pop("recover")["max_resumes"]
    which = "its own schema" if isinstance(output["schema"], dict) else f"schema {output['schema']}"
    schema = f" under {which}" if output["schema"] else ""
    repairs = f", at most {output['max_repairs']} repairs" if output["format"] == "json" else ""
    repairs += "" if output["require_valid"] else ", kept even if invalid"
    guards = ", ".join(details["guards"])
    rows = [
        ("extends", details["extends"]),
        ("output", output["format"] + schema + repairs),
        ("workspace", _settings(details["workspace"])),
        *((name, ", ".join(names)) for name, names in details["permissions"].items()),
        ("limits", _settings(limits)),
        ("stale", _settings(stale)),
        ("session", details["session"]),
        ("guards", guards and f"{guards}; at most {details['max_guard_repairs']} repairs"),
        ("prompt", details["prompt"]),
        ("guidance", ", ".join(details["guidance"])),
        ("skills", ", ".join(details["skills"])),
    ]
    yield from _section("call", table(row for row in rows if row[1]))
    if verification := details["verification"]:
        named = ("timeout", "no_output", "max_attempts", "protect", "baseline", "quick")
        settings = _settings({name: verification[name] for name in named})
        command = verification["command"].strip().split("\n")
        yield from _section("verification", [*command, settings])
    for name, text in details["texts"].items():
        yield from _section(name, (text or "").strip().split("\n"))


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


def source_lines(title: str, files: list[dict[str, Any]], rail: str = "") -> Iterator[str]:
    """List a document's files, nearest first. The farthest gave all the fields not listed."""
    if len(files) == 1:
        yield f"{title}  {files[0]['layer']}: {files[0]['path']}"
        return
    yield title
    composed = not any(file["replaced"] for file in files)
    for file in files:
        yield f"{rail}  {file['layer']}: {file['path']}{' (replaced)' if file['replaced'] else ''}"
        if composed and file is not files[-1]:
            yield f"{rail}      {', '.join(file['fields']) or '(none)'}"
