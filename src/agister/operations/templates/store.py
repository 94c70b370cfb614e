"""Keep templates, one file each under <home>/templates/."""

import re
import secrets
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of, write_atomically
from agister.common.home import state_folder
from agister.common.jsonvalues import is_deeper_than
from agister.common.secrets.redactor import MARK
from agister.common.size_limits import MAX_INPUT, read_limited
from agister.common.text import one_line, shorten, suggest
from agister.operations.idempotency import key_is_taken, locked_key, marks_of, short_marks
from agister.operations.start_body import RunBody
from agister.operations.templates.model import Template, TemplateBody, TemplateChange, set_up_of
from agister.operations.templates.variables import filled, variable_uses

FORMAT = 1
_ID = re.compile(r"[0-9a-f]{12}")
_UNUSABLE = (OSError, ValueError, RecursionError, msgspec.MsgspecError)
_MAPS = ("params", "text", "agents", "metadata", "guardrails")
_write_lock = Lock()  # or a replacement could bring back what was just deleted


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
        return _write(home, secrets.token_hex(6), _encoded(body))
    marks = marks_of(idempotency_key, body)
    template_id, _ = short_marks(marks)
    with locked_key(home, marks):
        if not (home / f"templates/{template_id}.json").is_file():
            return _write(home, template_id, _encoded(body))
        saved = get_template(home, template_id)
    if (saved.name, saved.description, set_up_of(saved)) != (
        body.name,
        body.description,
        set_up_of(body),
    ):
        raise key_is_taken(f"saved template {template_id}")
    return saved


def replace_template(
    home: Path, template_id: str, body: TemplateBody, revision: str | None = None
) -> Template:
    with _write_lock:
        old = get_template(home, template_id)
        if old.status == "newer":
            raise _unusable(old)
        return _replace(home, old, body, revision or body.revision)


def change_template(
    home: Path, template_id: str, change: TemplateChange, revision: str | None = None
) -> Template:
    """Change the named fields, and leave every other as it is stored."""
    with _write_lock:
        old = get_template(home, template_id)
        if old.status != "ok":
            raise _unusable(old)
        return _replace(home, old, _changed(old, change), revision)


def _changed(old: Template, change: TemplateChange) -> TemplateBody:
    known = ("name", *RunBody.__struct_fields__)
    fields = set_up_of(old) | {"name": old.name, "description": old.description}
    for path in (*change.unset, *change.set):
        name, dot, key = path.partition(".")
        if name not in known or (dot and name not in _MAPS):
            cause = f"a template has no field {shorten(path, 60)!r}"
            raise AgisterError(cause, suggest(shorten(name, 60), known), field=path)
        holder = fields
        if dot:
            entries = fields.get(name)
            holder = fields[name] = dict(entries) if isinstance(entries, dict) else {}
        if path in change.set:
            holder[key if dot else name] = change.set[path]
        else:
            holder.pop(key if dot else name, None)
    for name in known:  # one by one, so that an error can name its field
        try:
            alone = {each: fields[each] for each in ("name", name) if each in fields}
            msgspec.convert(alone, TemplateBody)
        except msgspec.ValidationError as error:
            raise AgisterError(f"{name}: {error}", field=name) from None
    return msgspec.convert(fields, TemplateBody)


def _replace(home: Path, old: Template, body: TemplateBody, revision: str | None) -> Template:
    data = _encoded(body)
    if _revision_of(data) != old.revision:  # or it is a request sent again, which loses nothing
        _require_revision(old, revision)
    _refuse_redaction_marks(old, body)
    return _write(home, old.id, data)


def _require_revision(template: Template, seen: str | None) -> None:
    if seen is not None and seen != template.revision:
        cause = "the template has changed since you read it, so nothing was done"
        raise AgisterError(cause, "look at it again", field="revision", category="conflict")


def _revision_of(data: bytes) -> str:
    return hex_of(digest(data))[:12]


def _refuse_redaction_marks(old: Template, new: TemplateBody) -> None:
    """Refuse a redacted template that is sent back as it came, as it would overwrite secrets."""
    for name in ("name", *RunBody.__struct_fields__):
        was, now = (msgspec.json.encode(getattr(t, name) or None).decode() for t in (old, new))
        if now.count(MARK) > was.count(MARK):
            raise AgisterError(f"{name} holds {MARK}; send the secret itself again", field=name)


def delete_template(home: Path, template_id: str, revision: str | None = None) -> None:
    with _write_lock:
        _require_revision(get_template(home, template_id), revision)
        try:
            _path_of(home, template_id).unlink(missing_ok=True)
        except OSError as error:
            raise _unwritable(home, error) from None


def run_body(template: Template, variables: dict[str, str], revision: str | None = None) -> RunBody:
    _require_revision(template, revision)
    if template.status != "ok":
        raise _unusable(template)
    try:
        return msgspec.convert(filled(set_up_of(template), variables), RunBody)
    except msgspec.ValidationError as error:
        raise AgisterError(f"the values make no valid run: {error}", field="variables") from None


def _path_of(home: Path, template_id: str) -> Path:
    path = home / f"templates/{template_id}.json"
    if _ID.fullmatch(template_id) and path.is_file():
        return path
    message = f"there is no template {shorten(template_id, 60)!r}"
    fix = "give an id from the list of templates"
    raise AgisterError(message, fix, field="template_id", category="not_found")


def _read(path: Path) -> Template:
    known: dict[str, Any] = {"id": path.stem}
    try:
        data = read_limited(path, MAX_INPUT)
        known["revision"] = _revision_of(data)
        version = msgspec.json.decode(data, type=_TemplateHeader).format
        if version > FORMAT:
            cause = f"{path} has format {version}, and this version reads {FORMAT}"
            return Template(**known, status="newer", problem=f"{cause}; upgrade Agister")
        file = msgspec.json.decode(data, type=_TemplateFile)
        set_up = set_up_of(file.run)
        fields: dict[str, Any] = set_up | {"name": file.name, "description": file.description}
        return Template(**known, variables=list(variable_uses(set_up)), **fields)
    except _UNUSABLE as error:
        message = f"{path} cannot be read ({one_line(str(error))}); mend the file, or delete it"
        return Template(**known, status="unreadable", problem=message)


def _encoded(body: TemplateBody) -> bytes:
    if not body.name.strip():
        raise AgisterError("the name is blank; give the template one", field="name")
    if not (body.workflow or body.reuse or body.topic):
        message = "a template needs something to run; name a workflow, or a council's topic"
        raise AgisterError(message, field="workflow")
    run = set_up_of(body)
    if is_deeper_than(run, 64):
        raise AgisterError("a param is nested too deeply; flatten it", field="params")
    stored = {"format": FORMAT, "name": body.name, "description": body.description, "run": run}
    return msgspec.json.format(msgspec.json.encode(stored)) + b"\n"


def _write(home: Path, template_id: str, data: bytes) -> Template:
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
