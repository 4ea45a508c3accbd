"""llama.cpp's server, for one request after another. It takes no video, so frames go as pictures after their times."""

import io
import json
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import PIL.Image
import psutil
from job import JOB, read_video, timed


def picture(png: bytes) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(png).decode()}"}}


def parts_for(part: dict[str, Any]) -> list[dict[str, Any]]:
    if part["type"] != "video":
        return [picture(Path(part["url"]).read_bytes()) if part["type"] == "image" else part]
    parts = []
    for seconds, pixels in zip(part["url"]["times"], read_video(part["url"])["videos"][0], strict=True):
        PIL.Image.fromarray(pixels).save(png := io.BytesIO(), "PNG", compress_level=1)
        parts += [{"type": "text", "text": f"Frame at {seconds:.2f} s:"}, picture(png.getvalue())]
    return parts


def answer(client: httpx2.Client, request: dict[str, Any]) -> tuple[str, int, int]:
    messages = [
        {"role": message["role"], "content": [sent for part in message["content"] for sent in parts_for(part)]}
        for message in request["chat"]
    ]
    body = {"messages": messages, "temperature": 0, "max_tokens": request["settings"]["max_gen_toks"]}
    reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
    usage = reply["usage"]
    return reply["choices"][0]["message"]["content"].strip(), usage["prompt_tokens"], usage["completion_tokens"]


def wait_for(server: subprocess.Popen[bytes], client: httpx2.Client) -> None:
    while server.poll() is None:
        with suppress(httpx2.TransportError):
            if client.get("/health").is_success:
                return
        time.sleep(0.2)
    raise SystemExit("llama-server stopped.")


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    weights, projector = JOB["gguf"]
    flags = ["--model", weights, "--mmproj", projector, "--parallel", "1"]
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None)
    with subprocess.Popen(["llama-server", *flags, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            wait_for(server, client)
            before = sum(psutil.Process(server.pid).cpu_times()[:2])
            with timed() as result:
                result["replies"] = [answer(client, request) for request in JOB["requests"]]
            result["cpu_seconds"] += sum(psutil.Process(server.pid).cpu_times()[:2]) - before
        finally:
            server.terminate()
    Path("result.json").write_text(json.dumps(result))
