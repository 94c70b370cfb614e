"""The page of HTTP routes, from the OpenAPI document that `agister serve` gives."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from tools.reference.markdown import prose, table

Json = dict[str, Any]
_API = "/api/v1"
_INTRODUCTION = f"""\
Every route under `{_API}`, with what it takes and answers. [The HTTP API](http-api.md) covers the
token, errors and how the routes behave. `GET {_API}/openapi.json` also has each field of each
answer."""
_ALWAYS = {"400", "401", "403", "413", "422"}


def blocks() -> Iterator[str]:
    document = _openapi()
    schemas = document["components"]["schemas"]
    yield from ("# HTTP routes", _INTRODUCTION)
    yield f"Any route can also answer {', '.join(sorted(_ALWAYS))}."
    for path, methods in sorted(document["paths"].items()):
        for method, operation in sorted(methods.items()):
            route = f"{method.upper()} {path.removeprefix(_API)}"
            if not operation.get("description"):
                raise SystemExit(f"{route} has no description; give its handler a docstring")
            yield f"## `{route}`"
            yield from _operation(operation, schemas)


def _openapi() -> Json:
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "agister", "--home", home, "serve", "--port", "0"]
        env = os.environ | {"AGISTER_TOKEN": os.urandom(16).hex()}
        with subprocess.Popen(
            command, cwd=home, env=env, text=True, stdout=subprocess.PIPE
        ) as server:
            try:
                assert server.stdout
                port = urlsplit(server.stdout.readline()).port
                if port is None:
                    raise SystemExit("`agister serve` did not start, so its routes are unknown")
                connection = HTTPConnection("127.0.0.1", port, timeout=60)
                headers = {"Authorization": f"Bearer {env['AGISTER_TOKEN']}"}
                connection.request("GET", f"{_API}/openapi.json", headers=headers)
                document: Json = json.load(connection.getresponse())
                connection.close()
                return document
            finally:
                server.terminate()


def _operation(operation: Json, schemas: Json) -> Iterator[str]:
    yield prose(operation["description"])
    rows = [
        _input(parameter["name"], parameter["in"], parameter["schema"], parameter["required"])
        for parameter in operation.get("parameters", [])
        if parameter["in"] != "path"
    ]
    body = _struct(operation.get("requestBody", {}), schemas)
    for name, field in body.get("properties", {}).items():
        rows.append(_input(name, "body", field, name in body.get("required", [])))
    if rows:
        yield table(["Takes", "In", "Type", "Default"], rows)
    answers = []
    for status, response in sorted(operation["responses"].items()):
        if status.startswith("2"):
            fields = _struct(response, schemas).get("properties", {})
            content = ", ".join(f"`{name}`" for name in fields or response.get("content", {}))
            answers.append(f"Answers {status} with {content or 'no body'}.")
    errors = sorted(s for s in operation["responses"] if s[0] != "2" and s not in _ALWAYS)
    if errors:
        answers.append(f"Errors: {', '.join(errors)}.")
    yield " ".join(answers)


def _struct(message: Json, schemas: Json) -> Json:
    """The schema of the JSON object that a request or a response carries, or {}."""
    schema = message.get("content", {}).get("application/json", {}).get("schema", {})
    for choice in schema.get("oneOf", [schema]):
        if "$ref" in choice:
            struct: Json = schemas[choice["$ref"].rpartition("/")[2]]
            return struct
    return {}


def _input(name: str, place: str, schema: Json, required: bool) -> list[str]:
    default = "" if schema.get("default") is None else f"`{json.dumps(schema['default'])}`"
    return [f"`{name}`", place, _type(schema), "required" if required else default]


def _type(schema: Json) -> str:
    """The type in words. Choices are sorted, as their order in a union varies with Python."""
    if "oneOf" in schema:
        return " or ".join(sorted({_type(choice) for choice in schema["oneOf"]} - {"null"}))
    if "enum" in schema:
        return ", ".join(sorted(f"`{word}`" for word in schema["enum"] if word is not None))
    kind = schema.get("type", "object" if "$ref" in schema else "any")
    if isinstance(kind, list):
        return " or ".join(sorted(set(kind) - {"null"}))
    if kind == "array":
        return f"list of {_type(schema.get('items', {}))}"
    if "minimum" in schema and "maximum" in schema:
        return f"{kind}, {schema['minimum']:,.0f} to {schema['maximum']:,.0f}"
    return str(kind)
