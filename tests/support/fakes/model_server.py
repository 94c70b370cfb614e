"""A scripted model on 127.0.0.1, which speaks the Anthropic, OpenAI and Gemini dialects.

A reply is {"text": ...}, {"tool": name, "input": ...}, or {"status": 429}, which is never used up.
A text may have a "stop", the dialect's word for why it ended. A status may have its own "error"
object, and with "once" it is used up.
"""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

USAGE = {"input": 1000, "cached": 300, "output": 50}  # of every reply; input leaves out cached
ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


class Request(NamedTuple):
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def anthropic_events(reply, model):
    usage = {
        "input_tokens": USAGE["input"],
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": USAGE["cached"],
        "output_tokens": USAGE["output"],
    }
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    message |= {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    if "tool" in reply:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": reply["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply["text"]}
    reason = reply.get("stop", "tool_use" if "tool" in reply else "end_turn")
    stop = {"stop_reason": reason, "stop_sequence": None}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(reply, model):
    call = {"id": new_id("fc"), "call_id": new_id("call"), "name": reply.get("tool")}
    call |= {"namespace": reply["namespace"]} if "namespace" in reply else {}
    if "tool" not in reply:
        content = [{"type": "output_text", "text": reply["text"], "annotations": []}]
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
    elif isinstance(reply["input"], str):
        item = {"type": "custom_tool_call", **call, "input": reply["input"]}
    else:
        item = {"type": "function_call", **call, "arguments": json.dumps(reply["input"])}
    usage = {
        "input_tokens": USAGE["input"] + USAGE["cached"],
        "input_tokens_details": {"cached_tokens": USAGE["cached"]},
        "output_tokens": USAGE["output"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": sum(USAGE.values()),
    }
    response = {"id": new_id("resp"), "object": "response", "model": model}
    done = {"status": "completed", "output": [item], "usage": usage}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | done}


def chat_events(reply, model):
    head = {
        "id": new_id("chatcmpl"),
        "object": "chat.completion.chunk",
        "created": 1,
        "model": model,
    }
    delta = {"role": "assistant", "content": reply.get("text", "")}
    if "tool" in reply:
        function = {"name": reply["tool"], "arguments": json.dumps(reply["input"])}
        delta["tool_calls"] = [
            {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        ]
    prompt = USAGE["input"] + USAGE["cached"]
    usage = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": USAGE["cached"]},
        "completion_tokens": USAGE["output"],
        "total_tokens": prompt + USAGE["output"],
    }
    finish = reply.get("stop", "tool_calls" if "tool" in reply else "stop")
    yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


def chat_completion(events):
    first, last = events
    choice = {
        "index": 0,
        "message": first["choices"][0]["delta"],
        "finish_reason": last["choices"][0]["finish_reason"],
    }
    return last | {"object": "chat.completion", "choices": [choice]}


def gemini_events(reply, model):
    called = "tool" in reply and {"functionCall": {"name": reply["tool"], "args": reply["input"]}}
    prompt = USAGE["input"] + USAGE["cached"]
    usage = {
        "promptTokenCount": prompt,
        "cachedContentTokenCount": USAGE["cached"],
        "candidatesTokenCount": USAGE["output"],
        "totalTokenCount": prompt + USAGE["output"],
    }
    content = {"role": "model", "parts": [called or {"text": reply["text"]}]}
    yield {
        "candidates": [{"content": content, "finishReason": reply.get("stop", "STOP"), "index": 0}],
        "usageMetadata": usage,
    }


DIALECTS = {
    "/v1/chat/completions": chat_events,
    ":streamGenerateContent": gemini_events,
    "/v1/messages": anthropic_events,
    "/v1/responses": responses_events,
    "/invoke-with-response-stream": anthropic_events,  # Bedrock, which can read only the errors
}


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answered = 0
        self._scripts = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies, when=""):
        """Queue replies for requests that hold `when`. The longest such text takes a request."""
        self._scripts.setdefault(when, []).extend(replies)

    @property
    def tokens(self):
        return {name: count * self.answered for name, count in USAGE.items()}

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            fitting = [when for when in self._scripts if when in request.text]
            replies = self._scripts.get(max(fitting, key=len, default=None)) or [{"status": 400}]
            if "status" in replies[0]:
                return replies.pop(0) if replies[0].get("once") else replies[0]
            self.answered += 1
            return replies.pop(0)

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Codex's WebSocket client reads no older answer

    def log_message(self, *args):
        pass

    def do_GET(self):
        # 426 sends Codex from its WebSocket straight to HTTP.
        self.send(426 if self.headers.get("upgrade") else 404)

    do_HEAD = do_CONNECT = do_GET

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        dialect = next((speak for end, speak in DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            return self.send(404)
        request = Request({k.lower(): v for k, v in self.headers.items()}, json.loads(data))
        reply = self.server.reply_to(request)
        if status := reply.get("status"):
            error = {"type": ERRORS.get(status), "code": status, "message": f"scripted {status}"}
            error = reply.get("error", error)
            return self.send(status, json.dumps({"type": "error", "error": error}))
        events = list(dialect(reply, request.body.get("model", "mock")))
        if dialect is chat_events and not request.body.get("stream"):
            return self.send(200, json.dumps(chat_completion(events)))
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(
            f"{name}data: {json.dumps(e)}\n\n" for name, e in zip(names, events, strict=True)
        )
        stream += "data: [DONE]\n\n" if dialect is chat_events else ""
        return self.send(200, stream, "text/event-stream")

    def send(self, status, body="", kind="application/json"):
        with suppress(ConnectionError):  # the client was ended
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body.encode())))
            self.send_header("connection", "close")
            self.end_headers()
            self.wfile.write(body.encode())
