"""A Chat Completions endpoint on loopback that costs next to nothing. python server.py LATENCY FAULT_RATE QUORUM

It prints its port, and serves until its standard input closes. Question number N is answered wrongly if 3 divides N.
`GET /tally` gives what it has done since the last one. It answers nothing until QUORUM requests have waited at once.
"""

import asyncio
import json
import re
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random
from typing import Any

_NUMBER = re.compile(rb"Question number (\d+)")
_ASKED_AT_THE_END = 4096


def response(status: int, content: object) -> bytes:
    body = json.dumps(content).encode()
    return b"HTTP/1.1 %d -\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (
        status,
        len(body),
        body,
    )


FAULTS = {
    "429": response(429, {"error": {"message": "Rate limit reached"}}),
    "500": response(500, {"error": {"message": "Server error"}}),
    "503": response(503, {"error": {"message": "Overloaded"}}),
    "error in a 200": response(200, {"error": {"message": "Upstream failed", "code": 502}}),
    "cut body": response(200, {"choices": [{"message": {"content": "A"}, "finish_reason": "stop"}]})[:-20],
    "hang-up": b"",
}


class Endpoint:
    def __init__(self, latency: float, fault_rate: float, quorum: float) -> None:
        self._quorum, self._has_quorum = quorum, asyncio.Event()
        self._latency, self._fault_rate, self._random = latency, fault_rate, Random(0)
        self._waiting = 0
        self._start_tally()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"content-length: *(\d+)", head, re.IGNORECASE)
                body = await reader.readexactly(int(length[1]) if length else 0)
                message = self._tally() if head.startswith(b"GET /tally") else await self._answer(body)
                writer.write(message)
                if message in (FAULTS["cut body"], FAULTS["hang-up"]):
                    break
        writer.close()

    async def _answer(self, body: bytes) -> bytes:
        asked = _NUMBER.search(body[-_ASKED_AT_THE_END:])
        self._first = self._first or time.time()
        self._counts["pictures"] += body.count(b"data:image/jpeg")
        self._waiting += 1
        self._counts["most_at_once"] = max(self._counts["most_at_once"], self._waiting)
        if self._waiting >= self._quorum:
            self._has_quorum.set()
        await self._has_quorum.wait()
        await asyncio.sleep(self._latency)
        self._waiting -= 1
        self._last = time.time()
        if self._random.random() < self._fault_rate:
            self._counts["faults"] += 1
            return self._random.choice(list(FAULTS.values()))
        self._counts["answers"] += 1
        number, serial = int(asked[1]) if asked else -1, f"{self._last:.6f}-{self._counts['answers']}"
        self._serials[number].append(serial)
        message = {"role": "assistant", "content": "A" if number % 3 else "B"}
        completion = {
            "id": serial,
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "system_fingerprint": serial,
        }
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        usage = {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": 21}
        return response(200, completion | {"choices": choices, "usage": usage})

    def _tally(self) -> bytes:
        tally: dict[str, Any] = {**self._counts, "busy_seconds": self._last - self._first, "serials": self._serials}
        self._start_tally()
        return response(200, tally)

    def _start_tally(self) -> None:
        self._counts = Counter(answers=0, faults=0, pictures=0, most_at_once=0)
        self._serials: dict[int, list[str]] = defaultdict(list)
        self._first = self._last = 0.0


async def main(*settings: float) -> None:
    server = await asyncio.start_server(Endpoint(*settings).serve, "127.0.0.1", 0, backlog=4096, limit=2**23)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(*map(float, sys.argv[1:])))
