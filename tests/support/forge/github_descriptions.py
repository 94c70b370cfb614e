"""Hold requests and replies against GitHub's published descriptions of its API."""

import json
from functools import cache

import jsonschema_rs

from support.forge.installed import installed

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


class NotAsDescribed(AssertionError):
    pass


@cache
def rest_description():
    return json.loads(installed("rest.json").read_bytes())


@cache
def graphql_schema():
    from graphql import build_client_schema

    description = json.loads(installed("graphql.json").read_bytes())
    for kind in description["__schema"]["types"]:
        for field in kind["fields"] or ():
            # GitHub calls it an Int, but answers with more than GraphQL's 32 bits.
            if field["name"] == "databaseId" and field["type"]["name"] == "Int":
                field["type"]["name"] = "BigInt"
    return build_client_schema(description, assume_valid=True)


@cache
def operation(line):
    method, path = line.replace("*", "").split()
    return plain(rest_description()["paths"][path][method.lower()])


@cache
def referred(reference):
    _, _, kind, name = reference.split("/")
    return plain(rest_description()["components"][kind][name])


def plain(node):
    """Return a part of the description with references resolved, and `nullable` as JSON Schema."""
    if isinstance(node, list):
        return [plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return referred(node["$ref"])
    node = {key: plain(value) for key, value in node.items() if key not in ("example", "examples")}
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


def check_request(line, request):
    described = operation(line)
    parameters = {
        p["name"]: p["schema"] for p in described.get("parameters", ()) if p["in"] == "query"
    }
    for name, text in request.query.items():
        if name not in parameters:
            raise NotAsDescribed(f"{line} has no parameter {name}")
        is_json = parameters[name].get("type") in ("integer", "boolean")
        check(parameters[name], json.loads(text) if is_json else text, f"{line}?{name}")
    if "requestBody" in described:
        schema = described["requestBody"]["content"]["application/json"]["schema"]
        check(schema, request.json, f"the request {line}")
        completed(schema, request.json, f"the request {line}")
    elif request.body:
        raise NotAsDescribed(f"{line} takes no body")


def checked_reply(line, status, body):
    """Return the body with a blank for each required field that the mock has no use for."""
    responses = operation(line)["responses"]
    if str(status) in responses:
        content = responses[str(status)].get("content", {})
        schema = content.get("application/json", {}).get("schema")
    elif status >= 400:  # the description leaves out the errors that any operation can give
        schema = referred("#/components/schemas/basic-error")
    else:
        raise NotAsDescribed(f"{line} does not answer {status}")
    if schema is None or (status >= 400 and isinstance(body, bytes)):
        return body
    if status < 400:
        body = completed(schema, body, f"the reply to {line}")
    check(schema, body, f"the reply to {line}")
    return body


def check(schema, value, where):
    for error in jsonschema_rs.Draft4Validator(schema, validate_formats=False).iter_errors(value):
        raise NotAsDescribed(f"{where}, at {error.instance_path}: {error.message[:500]}")


def completed(schema, value, where):
    """Add the missing required fields, and refuse a field that is not described."""
    if "properties" not in schema and (choices := schema.get("anyOf") or schema.get("oneOf")):
        kind = {dict: "object", list: "array"}.get(type(value))
        return completed(
            next((c for c in choices if c.get("type") == kind), choices[0]), value, where
        )
    if isinstance(value, list):
        return [completed(schema.get("items", {}), item, where) for item in value]
    if not isinstance(value, dict) or not (fields := schema.get("properties")):
        return value
    if unknown := value.keys() - fields.keys():
        raise NotAsDescribed(f"{where} has no field {sorted(unknown)}")
    value = {name: blank(fields.get(name, {})) for name in schema.get("required", ())} | value
    return {name: completed(fields.get(name, {}), item, where) for name, item in value.items()}


def blank(schema):
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return blank(choices[-1])
    return schema["enum"][0] if "enum" in schema else BLANKS.get(schema.get("type"))
