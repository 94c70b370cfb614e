"""Build a request from what a caller gave, and reject what could not be recorded."""

import json
import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from agister.common.durations import parse_duration
from agister.common.errors import AgisterError
from agister.common.sizes import MAX_REQUEST, MAX_SUBJECT, TooLarge, measure, require_within
from agister.common.text import shorten, suggest
from agister.record.request import Request
from agister.settings.json_schemas import depth_of

_LONGEST_MARK = 1000
_MOST_MARKS = 1000
_MOST_PARAM_ITEMS = 2_000_000
_DEEPEST_PARAM = 200
_TEXT, _SWITCH = ((str,), "text"), ((bool,), "True or False")
_PATH = (str, os.PathLike), "a path"
_OPTIONS: dict[str, tuple[tuple[type, ...], str]] = {
    "text": ((Mapping,), "a mapping of names to text"),
    "dir": _PATH,
    "timeout": ((int, float, str), "a number of seconds, or a duration such as '10m'"),
    "max_cost_usd": ((int, float), "a number of dollars"),
    "agent": ((str, Mapping), "an agent's name, or a mapping of nodes to agents"),
    "reuse": ((str, os.PathLike), "a run's id or folder"),
    **dict.fromkeys(("fail_if", "settings_from", "continue_run", "goal", "answers"), _TEXT),
    "label": _TEXT,
    "tags": ((list, tuple), "a list of text"),
    "metadata": ((Mapping,), "a mapping of names to text"),
    **dict.fromkeys(("allow_dirty", "wait", "rewind", "dry_run"), _SWITCH),
}


def make_request(
    workflow: str,
    params: Mapping[str, Any],
    *,
    text: Mapping[str, str] | None = None,
    dir: str | os.PathLike[str] | None = None,
    timeout: float | str | None = None,
    max_cost_usd: float | None = None,
    agent: str | Mapping[str, str] | None = None,
    **others: Any,
) -> Request:
    named = {"text": text, "dir": dir, "timeout": timeout, "max_cost_usd": max_cost_usd}
    for name, value in {**named, "agent": agent, **others}.items():
        _check_option(name, value)
    text = text or {}
    _check_params(workflow, params, text)
    others |= checked_marks(*(others.get(name) for name in ("label", "tags", "metadata")))
    seconds, max_cost_usd = checked_limits(timeout, max_cost_usd)
    reuse = others["reuse"] = None if others.get("reuse") is None else str(others["reuse"])
    if reuse is None and not workflow:
        raise AgisterError("name the WORKFLOW; see `agister run --help`")
    if reuse is None and others.get("rewind"):
        raise AgisterError("--rewind drops what a reused run's later steps made; give --reuse too")
    if reuse is not None and others.get("continue_run") is not None:
        raise AgisterError("--reuse and --continue cannot be combined; give one of them")
    request = Request(
        workflow=workflow,
        params={name: _as_json(name, value) for name, value in {**params, **text}.items()},
        text_params=list(text),
        cwd=str(Path.cwd()),
        dir=None if dir is None else str(Path(dir).absolute()),
        timeout=seconds,
        max_cost_usd=max_cost_usd,
        agents={"*": agent} if isinstance(agent, str) else dict(agent or {}),
        **others,
    )
    try:
        return msgspec.convert(msgspec.to_builtins(request), Request)
    except (TypeError, msgspec.ValidationError) as error:
        raise AgisterError(f"an option has the wrong type: {error}") from None
    except UnicodeEncodeError:
        return request  # a path that is not UTF-8, which the log can spell out


def _check_option(name: str, value: Any) -> None:
    if name not in _OPTIONS:
        raise AgisterError(f"there is no option {name!r}; {suggest(name, _OPTIONS)}")
    types, wanted = _OPTIONS[name]
    fits = bool in types if isinstance(value, bool) else isinstance(value, types)
    if fits and isinstance(value, Mapping):
        fits = all(isinstance(part, str) for pair in value.items() for part in pair)
    if value is not None and not fits:
        raise AgisterError(f"the option {name} must be {wanted}, not {reprlib.repr(value)}")
    if name not in ("text", "label", "tags", "metadata"):  # these have limits of their own
        require_within(f"the option {name}", str(value), MAX_SUBJECT)


def _check_params(workflow: Any, params: Any, text: Mapping[str, str]) -> None:
    if not isinstance(workflow, str):
        raise AgisterError(f"the workflow must be a name, not {reprlib.repr(workflow)}")
    require_within("the workflow's name", workflow, MAX_SUBJECT)
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise AgisterError("params must be a mapping of names to values")
    for name in params.keys() & text.keys():
        raise AgisterError(f"{name} is given both as a param and as text; give it once")
    items, characters = measure({**params, **text}, _MOST_PARAM_ITEMS)
    if items > _MOST_PARAM_ITEMS:
        raise AgisterError(
            f"the params are over the limit of {_MOST_PARAM_ITEMS:,} items; give fewer"
        )
    if characters > MAX_REQUEST:
        raise AgisterError(f"the text of all params {TooLarge(MAX_REQUEST)}")


def checked_marks(
    label: str | None, tags: Iterable[str] | None, metadata: Mapping[str, str] | None
) -> dict[str, Any]:
    """What a caller marks a run with, to find it by later, as fields of a request."""
    tags, metadata = list(tags or ()), dict(metadata or {})
    if max(len(tags), len(metadata)) > _MOST_MARKS:
        said = f"a run's tags, or its metadata entries, are over the limit of {_MOST_MARKS:,}"
        raise AgisterError(f"{said}; give fewer")
    if not all(isinstance(tag, str) and tag.strip() for tag in tags):
        raise AgisterError("a tag (--tag) must be text, and not empty")
    if any(not name.strip() or "=" in name for name in metadata):
        raise AgisterError("a name in the metadata (--metadata) cannot be empty, or hold =")
    for text in (label or "", *tags, *metadata, *metadata.values()):
        if len(text) > _LONGEST_MARK:
            said = f"a label, tag or metadata entry has {_LONGEST_MARK:,} characters at most"
            raise AgisterError(f"{said}; shorten {shorten(text, 30)!r}")
    return {"label": label or None, "tags": list(dict.fromkeys(tags)), "metadata": metadata}


def checked_limits(
    timeout: float | str | None, max_cost_usd: float | None
) -> tuple[float | None, float | None]:
    if max_cost_usd is not None and not 0 < max_cost_usd < float("inf"):
        said = "the run's cost limit (--max-cost) must be a number of dollars above zero"
        raise AgisterError(f"{said}, not {max_cost_usd:g}")
    return None if timeout is None else _seconds(timeout), max_cost_usd


def _as_json(name: str, value: Any) -> Any:
    if depth_of(value) > _DEEPEST_PARAM:
        said = f"the param {name} is over the limit of {_DEEPEST_PARAM} levels"
        raise AgisterError(f"{said}; flatten it")
    try:
        return json.loads(
            json.dumps(value, ensure_ascii=False, allow_nan=False, default=os.fspath).encode()
        )
    except UnicodeEncodeError:
        raise AgisterError(f"the param {name} is not UTF-8 text; convert it") from None
    except (TypeError, ValueError):
        raise AgisterError(f"the param {name} must be text, a path or a JSON value") from None


def _seconds(timeout: float | str) -> float:
    try:
        seconds = parse_duration(timeout) if isinstance(timeout, str) else float(timeout)
    except ValueError as error:
        raise AgisterError(f"the run's time limit (--timeout): {error}") from None
    if not 0 < seconds < float("inf"):
        raise AgisterError(
            f"the run's time limit (--timeout) must be longer than zero, not {timeout}"
        )
    return seconds
