"""A Messages API server on loopback whose answers come from the test."""

from __future__ import annotations

import itertools
import json
import queue
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .waiting import TIMEOUT, wait_until

Json = dict[str, Any]

# The arguments of a call of AskUserQuestion.
_OPTIONS = [{"label": label, "description": label} for label in "AB"]
QUESTION: Json = {
    "questions": [
        {"question": "Which?", "header": "Pick", "options": _OPTIONS, "multiSelect": False}
    ]
}

_OK: Json = {"type": "text", "text": "ok"}
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


@dataclass(frozen=True)
class Usage:
    """The token counters of one response, or a sum of them."""

    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int
    cache_read_input_tokens: int


@dataclass(frozen=True)
class Response:
    """One response that the model served."""

    id: str
    model: str
    blocks: list[Json]
    usage: Usage


@dataclass(frozen=True)
class Refusal:
    """An error that the API answers with."""

    message: str
    status: int
    retry_after: int | None


class Agent:
    """The model's side of one conversation. Each method waits for the client's next request."""

    def __init__(self, name: str) -> None:
        self.name = name
        # The text that routes a conversation here, when its first prompt holds it.
        self.mark = f"@@{name}@@"
        self.served: list[Response] = []
        # If it is set, each response has these counters.
        self.fixed_usage: Usage | None = None
        # Set this if it is offered as few tools as the client's side requests are.
        self.has_few_tools = False
        self._requests: queue.Queue[_Exchange] = queue.Queue()
        self._open: _Exchange | None = None

    def usage(self) -> Usage:
        """The sum of the counters in `served`."""
        rows = [asdict(response.usage) for response in self.served]
        return Usage(**{key: sum(row[key] for row in rows) for key in Usage.__annotations__})

    def has_request(self) -> bool:
        """Whether the client is waiting for an answer now."""
        return self._open is not None or not self._requests.empty()

    def request(self, timeout: float = TIMEOUT) -> Json:
        """The request that awaits an answer."""
        return self._exchange(timeout).request

    def heard(self, timeout: float = TIMEOUT) -> str:
        """All that the client told the model since its last answer."""
        messages = reversed(self.request(timeout)["messages"])
        new = list(itertools.takewhile(lambda message: message["role"] != "assistant", messages))
        return "\n".join(_text(message["content"]) for message in reversed(new))

    def hear(self, text: str) -> str:
        """End turns until one brings `text`, and return all that was heard on the way."""
        heard = [self.heard()]
        while text not in heard[-1]:
            self.say()
            heard.append(self.heard())
        return "\n".join(heard)

    def tools(self) -> dict[str, Json]:
        """The tools on offer, by name."""
        return {tool["name"]: tool for tool in self.request().get("tools", [])}

    def say(self, text: str = "ok") -> None:
        """End the turn."""
        self._reply({"type": "text", "text": text})

    def fail(self, message: str, status: int = 400, retry_after: int | None = None) -> None:
        """Refuse the request, as the API does a bad one, or with that status."""
        exchange, self._open = self._exchange(TIMEOUT), None
        exchange.slot.put(Refusal(message, status, retry_after))

    def fail_until(self, message: str, is_over: Callable[[], object], status: int = 400) -> None:
        """Refuse every request until then. Recent releases try a refused one again."""
        wait_until(
            lambda: is_over() or (self.has_request() and self.fail(message, status)), "a failure"
        )

    def abandon(self) -> None:
        """Leave a request that the client has given up unanswered."""
        self._exchange(TIMEOUT)
        self._open = None

    def start_call(self, tool: str, /, **arguments: Any) -> None:
        """Call a tool without waiting, for calls that need approval or end the process."""
        self._reply({"type": "tool_use", "name": tool, "input": arguments})

    def start_calls(self, *calls: tuple[str, Json], thinking: str = "") -> None:
        """Call several tools in one response, without waiting."""
        thoughts = [{"type": "thinking", "thinking": thinking}] if thinking else []
        self._reply(*thoughts, *({"type": "tool_use", "name": n, "input": i} for n, i in calls))

    def call(self, tool: str, /, **arguments: Any) -> str:
        """Call a tool and return its result."""
        self.start_call(tool, **arguments)
        return self.heard().split("<system-reminder>")[0].strip()

    def send(self, to: str, message: str | Json) -> str:
        """Call SendMessage and return its result."""
        return self.call("SendMessage", **self.send_arguments(to, message))

    def approve_shutdown(self) -> None:
        """Wait for a shutdown request, and agree to it. A process of its own then exits."""
        request_id = re.findall(r"shutdown-\d+@[\w-]+", self.hear("shutdown_request"))[-1]
        answer = {"type": "shutdown_response", "request_id": request_id, "approve": True}
        self.start_call("SendMessage", **self.send_arguments("team-lead", answer))

    def send_arguments(self, to: str, message: str | Json) -> Json:
        """SendMessage's arguments as this release spells them."""
        if "to" in self.tools()["SendMessage"]["input_schema"]["properties"]:
            return {"to": to, "message": message, "summary": "note"}
        if isinstance(message, str):
            return {"type": "message", "recipient": to, "content": message, "summary": "note"}
        renamed = {"reason": "content", "feedback": "content"}
        return {"recipient": to, **{renamed.get(key, key): value for key, value in message.items()}}

    def _exchange(self, timeout: float) -> _Exchange:
        if self._open is None:
            try:
                self._open = self._requests.get(timeout=timeout)
            except queue.Empty:
                raise TimeoutError(f"{self.name} sent no request in {timeout:g} s") from None
        return self._open

    def _reply(self, *blocks: Json) -> None:
        exchange, self._open = self._exchange(TIMEOUT), None
        self.served.append(exchange.answer(list(blocks), self.fixed_usage))


class _Exchange:
    """A request, and the slot in which its handler waits for the response."""

    def __init__(self, number: int, request: Json) -> None:
        self.number, self.request = number, request
        self.slot: queue.Queue[Response | Refusal | None] = queue.Queue()

    def answer(self, blocks: list[Json], usage: Usage | None = None) -> Response:
        # No two responses or counters are alike, so a wrong sum cannot match by luck.
        n = self.number
        usage = usage or Usage(1000 + 11 * n, 200 + 7 * n, 30 + 3 * n, 4000 + 13 * n)
        response = Response(f"msg_{n}", self.request["model"], blocks, usage)
        self.slot.put(response)
        return response


class Model(ThreadingHTTPServer):
    """Routes each request to the agent whose mark opens the conversation.

    Everything else (titles, suggestions, unmarked agents) gets "ok".
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._agents: dict[str, Agent] = {}
        self._exchanges: list[_Exchange] = []
        self._numbers = itertools.count()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def agent(self, name: str) -> Agent:
        """The script for the conversation whose first prompt holds `@@name@@`."""
        return self._agents.setdefault(name, Agent(name))

    def close(self) -> None:
        """Stop serving, and drop the requests that were never answered."""
        self.shutdown()
        for exchange in self._exchanges:
            exchange.slot.put(None)
        self.server_close()

    def respond(self, request: Json) -> Response | Refusal | None:
        """Block until the test answers. None means that it ended first."""
        exchange = _Exchange(next(self._numbers), request)
        self._exchanges.append(exchange)
        if agent := self._route(request):
            agent._requests.put(exchange)
        else:
            exchange.answer([_OK])
        return exchange.slot.get()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # The client hangs up in mid-response when it exits.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def _route(self, request: Json) -> Agent | None:
        messages = request["messages"]
        # The client's side requests repeat the conversation, mark included.
        tools = len(request.get("tools", []))
        if "SUGGESTION MODE" in _text(messages[-1]["content"]):
            return None
        opening = "".join(_text(m["content"]) for m in messages[:2] if m["role"] != "assistant")
        # A workflow's agent is also told its lead's prompt, so the latest script comes first.
        agents = reversed(list(self._agents.values()))
        fitting = (it for it in agents if tools > (0 if it.has_few_tools else 3))
        return next((agent for agent in fitting if agent.mark in opening), None)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Model

    def do_GET(self) -> None:
        self._write("{}")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])) or "{}")
        if "count_tokens" in self.path or "messages" not in request:
            self._write('{"input_tokens": 10}')
        elif isinstance(response := self.server.respond(request), Refusal):
            error = {"type": _ERROR_TYPES[response.status], "message": response.message}
            body = json.dumps({"type": "error", "error": error})
            self._write(body, status=response.status, retry_after=response.retry_after)
        elif response:
            self._write(_event_stream(response), "text/event-stream")
        else:
            self.close_connection = True

    def log_message(self, *_: Any) -> None:
        pass

    def _write(
        self,
        body: str,
        kind: str = "application/json",
        status: int = 200,
        retry_after: int | None = None,
    ) -> None:
        data = body.encode()
        self.send_response(status)
        self.send_header("content-type", kind)
        if retry_after:
            self.send_header("retry-after", str(retry_after))
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content") or "") for block in content)


def _block_events(index: int, block: Json, response_id: str) -> list[Json]:
    if (kind := block["type"]) == "tool_use":
        start = {**block, "id": f"toolu_{response_id}" + "_" * index, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    else:
        # A block can come with the pieces in which its text is to be sent.
        pieces, start = block.get("pieces", [block[kind]]), {"type": kind, kind: ""}
        deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces]
    if kind == "thinking":
        deltas.append({"type": "signature_delta", "signature": "c2lnbmVk"})
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def _event_stream(response: Response) -> str:
    stop_reason = "tool_use" if response.blocks[-1]["type"] == "tool_use" else "end_turn"
    # As with the real API, the output count is final only in `message_delta`.
    message = {
        "id": response.id,
        "type": "message",
        "role": "assistant",
        "model": response.model,
        "content": [],
        "stop_reason": None,
        "usage": {**asdict(response.usage), "output_tokens": 1},
    }
    output = {"output_tokens": response.usage.output_tokens}
    events: list[Json] = [
        {"type": "message_start", "message": message},
        *(event for it in enumerate(response.blocks) for event in _block_events(*it, response.id)),
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": output},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
