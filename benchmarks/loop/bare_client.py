"""The least that a client can do: post each question, and print the score. python bare_client.py FILE URL AT_ONCE"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(questions: str, url: str, at_once: str) -> None:
    rows = [json.loads(line) for line in Path(questions).read_text().splitlines()]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=int(at_once))) as session:

        async def is_right(row: dict[str, str]) -> bool:
            body = {"model": "m", "messages": [{"role": "user", "content": row["question"]}], "max_tokens": 16}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                return (await response.json())["choices"][0]["message"]["content"] == row["answer"]

        print(sum(await asyncio.gather(*map(is_right, rows))) / len(rows))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
