"""Build a request from a caller's options, and reject what could not be recorded."""

import json
import os
import reprlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from agister.common.durations import parse_duration
from agister.common.errors import AgisterError, BadValue, Fix
from agister.common.jsonvalues import MAX_DEPTH, is_deeper_than
from agister.common.size_limits import MAX_REQUEST, MAX_SUBJECT, TooLarge, measure, require_within
from agister.common.text import is_model_name, shorten, suggest
from agister.record.request import Request

_MAX_MARK_LENGTH = 1000
_MAX_MARKS = 1000
_MAX_PARAM_ITEMS = 2_000_000


class RunOptions(Struct, kw_only=True):
    """What a caller may ask of a run. An option reaches the field of `Request` with its name."""

    text: dict[str, str] = {}
    dir: str | None = None
    timeout: float | str | None = None
    max_cost_usd: float | None = None
    allow_dirty: bool = False
    wait: bool = False
    worktree: bool = False
    sandbox: bool = False
    agent: str | dict[str, str] = {}
    model: str | dict[str, str] = {}
    fail_if: str | None = None
    settings_from: str | None = None
    continue_run: str | None = None
    goal: str | None = None
    answers: str | None = None
    reuse: str | None = None
    rewind: bool = False
    dry_run: bool = False
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}


def options_of(parsed: object) -> dict[str, Any]:
    """Pick the run options out of parsed arguments or a request body, by their names."""
    return {name: getattr(parsed, name, None) for name in RunOptions.__struct_fields__}


def make_request(workflow: str, params: Mapping[str, Any], **options: Any) -> Request:
    """Check a request. `options` are fields of `RunOptions`, and None means the default."""
    run = _checked_options(options)
    _check_params(workflow, params, run.text)
    fields = structs.asdict(run) | checked_marks(run.label, run.tags, run.metadata)
    fields["timeout"], _ = checked_limits(run.timeout, run.max_cost_usd)
    fields["dir"] = None if run.dir is None else str(Path(run.dir).absolute())
    del fields["text"], fields["agent"], fields["model"]
    _check_reuse(workflow, run)
    return Request(
        workflow=workflow,
        params={name: _as_json(name, value) for name, value in {**params, **run.text}.items()},
        text_params=list(run.text),
        cwd=str(Path.cwd()),
        agents={"*": run.agent} if isinstance(run.agent, str) else dict(run.agent),
        models=_checked_models(run.model),
        **fields,
    )


def following_images(request: Request, piped: Collection[str] = ()) -> Request:
    """Mark the params as the caller's own words, so that their links to images are followed.

    A pipe often brings a stranger's words, such as an issue's, so its links stay in the worktree.
    """
    reach = {name: "worktree" if name in piped else "anywhere" for name in request.params}
    return structs.replace(request, image_params=reach)


def confine_files(request: Request, directory: Path) -> Request:
    """Return the request as made in `directory`, by one who may read only its worktree."""
    request = following_images(request, request.params)
    return structs.replace(request, cwd=str(directory), dir=None, confined=True)


def _checked_options(options: Mapping[str, Any]) -> RunOptions:
    known, checked = RunOptions.__struct_fields__, {}
    for name, value in options.items():
        if name not in known:
            raise AgisterError(f"there is no option {name!r}", suggest(name, known), field=name)
        if value is None:
            continue
        is_path = name in ("dir", "reuse") and isinstance(value, os.PathLike)
        checked[name] = os.fspath(value) if is_path else value
        try:
            with suppress(UnicodeEncodeError):  # text that is not UTF-8, which the log spells out
                checked[name] = getattr(msgspec.convert({name: checked[name]}, RunOptions), name)
        except msgspec.ValidationError as error:
            cause = f"the option {name} cannot be {reprlib.repr(value)}: {error}"
            raise AgisterError(cause, field=name) from None
        if name not in ("text", "label", "tags", "metadata"):  # these have limits of their own
            require_within(f"the option {name}", str(value), MAX_SUBJECT)
    return RunOptions(**checked)


def _checked_models(model: str | dict[str, str]) -> dict[str, str]:
    models = {"*": model} if isinstance(model, str) else dict(model)
    for name in models.values():
        if not is_model_name(name):
            cause = f"{shorten(name, 80)!r} cannot name a model"
            raise AgisterError(cause, Fix("change {option}", "model"), field="model")
    return models


def _check_reuse(workflow: str, run: RunOptions) -> None:
    if run.reuse is None and not workflow:
        raise AgisterError("name the WORKFLOW", "see `agister run --help`", field="workflow")
    if run.reuse is None and run.rewind:
        cause = "a rewind drops what a reused run's later steps made"
        raise AgisterError(cause, Fix("give {option} too", "reuse"), field="rewind")
    if run.reuse is not None and run.continue_run is not None:
        fixes = Fix("leave out {option}", "reuse"), Fix("leave out {option}", "continue")
        raise AgisterError("reusing a run and continuing one cannot be combined", *fixes)


def _check_params(workflow: Any, params: Any, text: Mapping[str, str]) -> None:
    if not isinstance(workflow, str):
        raise AgisterError(f"the workflow must be a name, not {reprlib.repr(workflow)}")
    require_within("the workflow's name", workflow, MAX_SUBJECT)
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise AgisterError("params must be a mapping of names to values")
    if twice := params.keys() & text.keys():
        cause = f"{min(twice)} is given both as a param and as text"
        raise AgisterError(cause, "give it once", field=f"params.{min(twice)}")
    items, characters = measure({**params, **text}, _MAX_PARAM_ITEMS)
    if items > _MAX_PARAM_ITEMS:
        cause = f"the params are over the limit of {_MAX_PARAM_ITEMS:,} items"
        raise AgisterError(cause, "give fewer", field="params")
    if characters > MAX_REQUEST:
        raise AgisterError(f"the text of all params {TooLarge(MAX_REQUEST)}", field="params")


def checked_marks(
    label: str | None, tags: Iterable[str] | None, metadata: Mapping[str, str] | None
) -> dict[str, Any]:
    """Check what a run is marked with, to be found by later. Return fields of a request."""
    tags, metadata = list(tags or ()), dict(metadata or {})
    if max(len(tags), len(metadata)) > _MAX_MARKS:
        cause = f"a run's tags, or its metadata entries, are over the limit of {_MAX_MARKS:,}"
        field = "tags" if len(tags) > _MAX_MARKS else "metadata"
        raise AgisterError(cause, "give fewer", field=field)
    if not all(isinstance(tag, str) and tag.strip() for tag in tags):
        fix = Fix("change {option}", "tag")
        raise AgisterError("a tag must be text, and not empty", fix, field="tags")
    if any(not name.strip() or "=" in name for name in metadata):
        cause = "a name in the metadata cannot be empty, or hold ="
        raise AgisterError(cause, Fix("change {option}", "metadata"), field="metadata")
    texts = {"label": [label or ""], "tags": tags, "metadata": [*metadata, *metadata.values()]}
    for field, marks in texts.items():
        longest = max(marks, key=len, default="")
        if len(longest) > _MAX_MARK_LENGTH:
            cause = f"a label, tag or metadata entry has {_MAX_MARK_LENGTH:,} characters at most"
            raise AgisterError(cause, f"shorten {shorten(longest, 30)!r}", field=field)
    return {"label": label or None, "tags": list(dict.fromkeys(tags)), "metadata": metadata}


def checked_limits(
    timeout: float | str | None, max_cost_usd: float | None
) -> tuple[float | None, float | None]:
    """Return a run's limits in seconds and dollars."""
    if max_cost_usd is not None and not 0 < max_cost_usd < float("inf"):
        cause = f"the run's cost limit must be a number of dollars above zero, not {max_cost_usd:g}"
        raise AgisterError(cause, Fix("change {option}", "max_cost"), field="max_cost_usd")
    if timeout is None:
        return None, max_cost_usd
    try:
        seconds = parse_duration(timeout) if isinstance(timeout, str) else float(timeout)
    except BadValue as error:
        cause, fix = f"the run's time limit: {error.cause}", "write the timeout like 90s or 1h30m"
        raise AgisterError(cause, fix, field="timeout") from None
    if not 0 < seconds < float("inf"):
        cause = f"the run's time limit must be longer than zero, not {seconds:g}"
        raise AgisterError(cause, Fix("change {option}", "timeout"), field="timeout")
    return seconds, max_cost_usd


def _as_json(name: str, value: Any) -> Any:
    param, field = f"the param {name}", f"params.{name}"
    if is_deeper_than(value, MAX_DEPTH):
        cause = f"{param} is over the limit of {MAX_DEPTH} levels"
        raise AgisterError(cause, "flatten it", field=field)
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=os.fspath)
        return json.loads(text.encode())
    except UnicodeEncodeError:
        raise AgisterError(f"{param} is not UTF-8 text", "convert it", field=field) from None
    except (TypeError, ValueError):
        raise AgisterError(f"{param} must be text, a path or a JSON value", field=field) from None
