"""Saved run set-ups with `{{variables}}` in their texts, one file each under <home>/templates/."""

import re
import secrets
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.files import MIB, write_atomically
from agister.common.home import state_folder
from agister.common.jsonvalues import is_deeper_than
from agister.common.secrets.redactor import MARK
from agister.common.size_limits import MAX_INPUT, read_limited
from agister.common.text import listing, one_line, shorten, suggest
from agister.operations.idempotency import key_is_taken, locked_key, marks_of, short_marks
from agister.operations.start_body import RunBody

FORMAT = 1
_ID = re.compile(r"[0-9a-f]{12}")
_VARIABLE = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_-]*) *\}\}")
_MAX_ADDED = 16 * MIB
_UNUSABLE = (OSError, ValueError, RecursionError, msgspec.MsgspecError)
_write_lock = Lock()  # or a replacement could bring back what was just deleted


class TemplateBody(RunBody, kw_only=True, forbid_unknown_fields=True):
    """A run's set-up, whose texts may hold {{variables}}."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    description: Annotated[str, Meta(max_length=2000)] | None = None


class Template(RunBody, kw_only=True, omit_defaults=False):
    """Of one that is unreadable or newer, only the id, the status and the problem are known."""

    id: str
    name: str | None = None
    description: str | None = None
    variables: list[str] = msgspec.field(default_factory=list)
    status: Literal["ok", "unreadable", "newer"] = "ok"
    problem: str | None = None


class _TemplateHeader(Struct):
    format: Annotated[int, Meta(ge=1)]


class _TemplateFile(_TemplateHeader, kw_only=True):
    name: str
    description: str | None = None
    run: RunBody


def all_templates(home: Path) -> list[Template]:
    """Return the templates by name, with those that cannot be read last."""
    paths = (home / "templates").glob("*.json")
    templates = [_read(path) for path in paths if _ID.fullmatch(path.stem) and path.is_file()]
    return sorted(templates, key=lambda t: (t.name is None, (t.name or "").casefold(), t.id))


def get_template(home: Path, template_id: str) -> Template:
    return _read(_path_of(home, template_id))


def create_template(home: Path, body: TemplateBody, idempotency_key: str | None = None) -> Template:
    if idempotency_key is None:
        return _write(home, secrets.token_hex(6), body)
    marks = marks_of(idempotency_key, body)
    template_id, _ = short_marks(marks)
    with locked_key(home, marks):
        if not (home / f"templates/{template_id}.json").is_file():
            return _write(home, template_id, body)
        saved = get_template(home, template_id)
    if (saved.name, saved.description, set_up_of(saved)) != (
        body.name,
        body.description,
        set_up_of(body),
    ):
        raise key_is_taken(f"saved template {template_id}")
    return saved


def replace_template(home: Path, template_id: str, body: TemplateBody) -> Template:
    with _write_lock:
        old = get_template(home, template_id)
        if old.status == "newer":
            raise _unusable(old)
        _refuse_redaction_marks(old, body)
        return _write(home, old.id, body)


def _refuse_redaction_marks(old: Template, new: TemplateBody) -> None:
    """Refuse a redacted template that is sent back as it came, as it would overwrite secrets."""
    for name in new.__struct_fields__:
        was, now = (msgspec.json.encode(getattr(each, name)).decode() for each in (old, new))
        if now.count(MARK) > was.count(MARK):
            raise AgisterError(f"{name} holds {MARK}; send the secret itself again", field=name)


def delete_template(home: Path, template_id: str) -> None:
    with _write_lock:
        try:
            _path_of(home, template_id).unlink(missing_ok=True)
        except OSError as error:
            raise _unwritable(home, error) from None


def run_body(template: Template, variables: dict[str, str]) -> RunBody:
    if template.status != "ok":
        raise _unusable(template)
    try:
        return msgspec.convert(_filled(set_up_of(template), variables), RunBody)
    except msgspec.ValidationError as error:
        raise AgisterError(f"the values make no valid run: {error}", field="variables") from None


def set_up_of(body: RunBody) -> dict[str, Any]:
    """Return the run's fields that are set. The description counts only with a topic."""
    blank = RunBody()
    fields = {name: getattr(body, name) for name in RunBody.__struct_fields__}
    if body.topic is None:
        del fields["description"]
    return {name: value for name, value in fields.items() if value != getattr(blank, name)}


def _path_of(home: Path, template_id: str) -> Path:
    path = home / f"templates/{template_id}.json"
    if _ID.fullmatch(template_id) and path.is_file():
        return path
    message = f"there is no template {shorten(template_id, 60)!r}"
    fix = "give an id from the list of templates"
    raise AgisterError(message, fix, field="template_id", category="not_found")


def _read(path: Path) -> Template:
    try:
        data = read_limited(path, MAX_INPUT)
        version = msgspec.json.decode(data, type=_TemplateHeader).format
        if version > FORMAT:
            cause = f"{path} has format {version}, and this version reads {FORMAT}"
            return Template(id=path.stem, status="newer", problem=f"{cause}; upgrade Agister")
        file = msgspec.json.decode(data, type=_TemplateFile)
        set_up = set_up_of(file.run)
        fields: dict[str, Any] = set_up | {"name": file.name, "description": file.description}
        return Template(id=path.stem, variables=list(_variable_uses(set_up)), **fields)
    except _UNUSABLE as error:
        message = f"{path} cannot be read ({one_line(str(error))}); mend the file, or delete it"
        return Template(id=path.stem, status="unreadable", problem=message)


def _write(home: Path, template_id: str, body: TemplateBody) -> Template:
    if not body.name.strip():
        raise AgisterError("the name is blank; give the template one", field="name")
    if not (body.workflow or body.reuse or body.topic):
        message = "a template needs something to run; name a workflow, or a council's topic"
        raise AgisterError(message, field="workflow")
    run = set_up_of(body)
    if is_deeper_than(run, 64):
        raise AgisterError("a param is nested too deeply; flatten it", field="params")
    stored = {"format": FORMAT, "name": body.name, "description": body.description, "run": run}
    data = msgspec.json.format(msgspec.json.encode(stored)) + b"\n"
    try:
        path = state_folder(home, "templates") / f"{template_id}.json"
        write_atomically(path, data, sync=True)
    except OSError as error:
        raise _unwritable(home, error) from None
    return _read(path)


def _unusable(template: Template) -> AgisterError:
    return AgisterError(template.problem or "", field="template_id", category="conflict")


def _unwritable(home: Path, error: OSError) -> AgisterError:
    message = f"cannot write in {home / 'templates'} ({(error.strerror or '').lower()})"
    fix = "make it a writable folder, with room on its disk"
    return AgisterError(message, fix, category="conflict")


def _variable_uses(value: Any) -> Counter[str]:
    """Count the uses of each variable, in the order of first use. Keys hold none."""
    uses: Counter[str] = Counter()
    _map_texts(value, lambda text: uses.update(_VARIABLE.findall(text)))
    return uses


def _filled(value: Any, values: Mapping[str, str]) -> Any:
    """Put the values in, in one pass, so that nothing in a value is taken for a variable."""
    uses = _variable_uses(value)
    if missing := [name for name in uses if name not in values]:
        message = f"the template needs a value for {listing(missing)}; give it under variables"
        raise AgisterError(message, field=f"variables.{missing[0]}")
    for name in values:
        if name not in uses:
            fix = suggest(shorten(name, 60), uses) if uses else "it takes none"
            message = f"the template has no variable {shorten(name, 60)!r}; {fix}"
            raise AgisterError(message, field=f"variables.{name}")
    if sum(len(values[name]) * times for name, times in uses.items()) > _MAX_ADDED:
        raise AgisterError("the values would add over 16 MiB; give shorter ones", field="variables")
    return _map_texts(value, lambda text: _VARIABLE.sub(lambda match: values[match[1]], text))


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
