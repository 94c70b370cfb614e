"""Agents on a mock web that answer over A2A."""

import json

CARD = "/.well-known/agent-card.json"


def mock_agent(web, path, *replies, at=None):
    """Serve an agent of protocol 0.3 that gives these replies in turn, and then the last again."""
    web.serve(
        path + CARD, {"name": "Mock", "url": at or web.url + path, "protocolVersion": "0.3.0"}
    )
    left = list(replies)

    def answer(asked):
        reply = left.pop(0) if len(left) > 1 else left[0]
        body = {"jsonrpc": "2.0", "id": json.loads(asked.body)["id"], "result": reply}
        return 200, {"Content-Type": "application/json"}, json.dumps(body).encode()

    web.routes[path] = answer
    return web.url + path


def message(text):
    parts = [{"kind": "text", "text": text}]
    return {"kind": "message", "messageId": "r", "role": "agent", "parts": parts}


def task(state, text=None):
    status = {"state": state, "message": text and message(text)}
    return {"kind": "task", "id": "t1", "contextId": "c1", "status": status}
