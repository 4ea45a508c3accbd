"""Each provider's documented rules and formats. They are written out here, so that a wrong preset breaks them."""

import base64
import io
import re
from dataclasses import dataclass, field
from email import message_from_bytes
from types import SimpleNamespace
from urllib.parse import parse_qsl

import av
import PIL.Image

from tests.models.api.server import KEY, RefusalError, Response

INPUT_TOKENS, ANSWER_TOKENS, THINKING_TOKENS = 1000, 20, 300


def demand(condition, message, status=400):
    if not condition:
        raise RefusalError(status, message)


def open_picture(data, media_type):
    picture = PIL.Image.open(io.BytesIO(base64.urlsafe_b64decode(data)))
    demand(picture.get_format_mimetype() == media_type, "The image is not of its stated type.")
    return picture


def open_clip(content, fps):
    with av.open(io.BytesIO(content)) as container:
        return SimpleNamespace(content=content, seconds=container.duration / av.time_base, fps=fps)


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


@dataclass
class Compatible:
    """Chat Completions. `seen` holds the newest request's texts, pictures and clips, in order."""

    key_variable: str = "OPENAI_API_KEY"
    path: str = "/v1"
    needs_key: bool = True
    takes_video: bool = False
    fps_inside: tuple | None = None
    fps_beside: tuple | None = None
    shortest_clip: float = 0
    longest_video_url: float = float("inf")
    most_images: float = float("inf")
    own_fields: tuple = ()
    takes_temperature: bool = True
    reasoning_key: str = "reasoning_content"
    counts_thinking_apart: bool = False
    bare_video: bool = False
    cap_field: str | None = None
    served: str | None = None
    """The model that it names in replies, if not the one that it was asked for."""
    seen: list = field(default_factory=list)

    def admit(self, call):
        demand(call.path.partition("?")[0] == f"{self.path}/chat/completions", "No such path.", 404)
        key = call.headers["authorization"]
        demand(key == f"Bearer {KEY}" or not self.needs_key, f"Incorrect API key provided: {key}", 401)
        body = call.body
        common = {"model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "seed", "stream"}
        unknown = body.keys() - common - {"stream_options", "reasoning_effort", *self.own_fields}
        demand(not unknown and None not in body.values(), f"Unrecognized request argument: {unknown}")
        demand(not self.cap_field or {key for key in body if key.startswith("max")} <= {self.cap_field}, "Bad cap.")
        demand(0 <= body.get("seed", 0) < 2**31, "The seed is out of range.")
        demand(body.get("stream") or "stream_options" not in body, "stream_options needs stream.")
        if is_o_series := re.match(r"o\d", body["model"]):
            demand("max_tokens" not in body, "Unsupported parameter: 'max_tokens'.")
        if is_o_series or not self.takes_temperature:
            demand(body.get("temperature", 1) == 1, "Unsupported value: 'temperature' does not support this value.")
        if body["model"].startswith("qvq") or body.get("enable_thinking"):
            demand(body.get("stream"), "This model only supports stream mode.")
        self.seen = [item for message in body["messages"] for item in self._read(message)]
        demand(sum(isinstance(item, PIL.Image.Image) for item in self.seen) <= self.most_images, "Too many images.")

    def _read(self, message):
        if isinstance(message["content"], str):
            return [message["content"]]
        demand(message["role"] == "user", "Only the user's content may be a list.")
        return [part["text"] if part["type"] == "text" else self._media(part) for part in message["content"]]

    def _media(self, part):
        address = part[part["type"]]
        if part["type"] == "image_url":
            media_type, data = re.fullmatch("data:(.+?);base64,(.+)", address["url"]).groups()
            return open_picture(data, media_type)
        demand(self.takes_video and part["type"] == "video_url", "Invalid content type.")
        for holder, bounds in ((address, self.fps_inside), (part, self.fps_beside)):
            demand("fps" not in holder or (bounds and bounds[0] <= holder["fps"] <= bounds[1]), "Bad fps.")
        clip = open_clip(self._video(address["url"]), address.get("fps", part.get("fps")))
        demand(clip.seconds >= self.shortest_clip, "The video file is too short.")
        return clip

    def _video(self, url):
        prefix, _, data = url.rpartition(",")
        demand(re.fullmatch("" if self.bare_video else "data:video/.+;base64", prefix), "Invalid video URL.")
        demand(len(data) <= self.longest_video_url, "The video is too large.")
        return base64.b64decode(data)

    def respond(self, call, answer):
        served = self.served or call.body["model"]
        reason = {"filtered": "content_filter"}.get(answer.ending, answer.ending)
        thinking = THINKING_TOKENS * bool(answer.thinking)
        usage = answer.has_usage and {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": ANSWER_TOKENS + thinking * (not self.counts_thinking_apart),
            "total_tokens": INPUT_TOKENS + ANSWER_TOKENS + thinking,
        }
        if not call.body.get("stream"):
            message = {"role": "assistant", "content": answer.text, self.reasoning_key: answer.thinking or None}
            choice = {"index": 0, "message": message, "finish_reason": reason}
            return Response({"model": served, "choices": [choice], "usage": usage or None})
        deltas = [{"content": None, self.reasoning_key: half} for half in halves(answer.thinking)]
        deltas += [{"content": half} for half in halves(answer.text)]
        chunks = [{"model": served, "choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
        chunks.append({"choices": [{"delta": {}, "finish_reason": reason}]})
        if usage and call.body.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        return Response([*chunks, "[DONE]"])


@dataclass
class DashScope(Compatible):
    """It also grants forms for uploads, and plays the bucket that takes them unless `bucket` is another."""

    bucket: str | None = None
    grants_uploads: bool = True
    stored: dict = field(default_factory=dict)

    def admit(self, call):
        if call.path.startswith("/api/v1/uploads"):
            demand(self.grants_uploads, "No such path.", 404)
            demand(call.headers["authorization"] == f"Bearer {KEY}", "Invalid API-key provided.", 401)
            query = dict(parse_qsl(call.path.partition("?")[2]))
            demand(query["action"] == "getPolicy", "Unknown action.")
            form = {"policy": "p", "signature": "s", "oss_access_key_id": "i", "upload_dir": query["model"]}
            form |= {"x_oss_object_acl": "private", "x_oss_forbid_overwrite": "true"}
            return Response({"data": form | {"upload_host": self.bucket or f"http://{call.headers['host']}"}})
        if call.path == "/":
            form = message_from_bytes(f"Content-Type: {call.headers['content-type']}\n\n".encode() + call.content)
            fields = {
                part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
                for part in form.get_payload()
            }
            signed = [fields[name] for name in ("policy", "Signature", "OSSAccessKeyId", "x-oss-object-acl")]
            demand(signed == [b"p", b"s", b"i", b"private"] and list(fields)[-1] == "file", "AccessDenied", 403)
            self.stored[f"oss://{fields['key'].decode()}"] = fields["file"]
            return Response("")
        if b"oss://" in call.content:
            demand(call.headers["x-dashscope-ossresourceresolve"] == "enable", "The URL is not valid.")
            demand(f"oss://{call.body['model']}/".encode() in call.content, "The file is another model's.")
        return super().admit(call)

    def _video(self, url):
        return self.stored.get(url) or super()._video(url)


def ernie(key_variable, path):
    return Compatible(key_variable, path, takes_video=True, fps_inside=(0.2, 5), cap_field="max_completion_tokens")


class Anthropic:
    key_variable, path = "ANTHROPIC_API_KEY", ""
    served = None

    def admit(self, call):
        demand(call.path == "/v1/messages", "No such path.", 404)
        key = call.headers["x-api-key"] or call.headers["authorization"].removeprefix("Bearer ")
        demand(key == KEY, f"invalid x-api-key {key}", 401)
        demand(call.headers["anthropic-version"], "anthropic-version: header is required")
        body = call.body
        known = {"model", "messages", "max_tokens", "system", "stream", "temperature", "top_p", "top_k", "thinking"}
        demand(body.keys() <= known and body.get("max_tokens"), "Extra inputs are not permitted.")
        demand(body.get("stream"), "Streaming is required for long requests.")
        if "thinking" in body:
            demand(body["max_tokens"] > body["thinking"]["budget_tokens"], "max_tokens must exceed budget_tokens.")
            demand(body.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled.")
        demand({message["role"] for message in body["messages"]} <= {"user", "assistant"}, "Unexpected role.")
        blocks = [*body.get("system", []), *(block for message in body["messages"] for block in message["content"])]
        demand(sum(block["type"] == "image" for block in blocks) <= 100, "Too many images.")
        self.seen = [self._read(block) for block in blocks]

    def _read(self, block):
        if block["type"] == "text":
            demand(block["text"].strip(), "Text content blocks must contain non-whitespace text.")
            return block["text"]
        return open_picture(block["source"]["data"], block["source"]["media_type"])

    def respond(self, call, answer):
        served = self.served or call.body["model"]
        reason = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}.get(answer.ending)
        first = {"input_tokens": INPUT_TOKENS - 100, "cache_read_input_tokens": 100, "output_tokens": 1}
        last = {"input_tokens": None, "output_tokens": ANSWER_TOKENS + THINKING_TOKENS * bool(answer.thinking)}
        events = [{"type": "message_start", "message": {"model": served, "usage": first if answer.has_usage else {}}}]
        for kind, words in (("thinking", answer.thinking), ("text", answer.text)):
            if words:
                deltas = [{"type": f"{kind}_delta", kind: half} for half in halves(words)]
                events.append({"type": "content_block_start", "content_block": {"type": kind, kind: ""}})
                events += [{"type": "content_block_delta", "delta": delta} for delta in deltas]
                events += [{"type": "ping"}, {"type": "content_block_stop"}]
        events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": last})
        return Response([*events, {"type": "message_stop"}])


class Gemini:
    key_variable, path = "GEMINI_API_KEY", ""
    served = None

    def __init__(self):
        self.uploads, self.is_processed = [], False
        self.final_state, self.expiry = "ACTIVE", "2999-01-01T00:00:00Z"

    def admit(self, call):
        if call.path == "/upload-here":
            self.uploads.append(call.content)
            return Response({"file": self._file("PROCESSING")}, headers={"x-goog-upload-status": "final"})
        demand(call.headers["x-goog-api-key"] == KEY, f"API key not valid: {call.headers['x-goog-api-key']}")
        if call.path == "/upload/v1beta/files":
            return Response({}, headers={"x-goog-upload-url": f"http://{call.headers['host']}/upload-here"})
        if call.path == "/v1beta/files/clip":
            self.is_processed = True
            return Response(self._file(self.final_state))
        demand(re.fullmatch(r"/v1beta/models/[\w.-]+:generateContent", call.path), f"No {call.path}.", 404)
        body = _camel_case(call.body)
        demand(body.keys() <= {"contents", "systemInstruction", "generationConfig", "continuationToken"}, "Unknown.")
        known = {"temperature", "topP", "topK", "seed", "maxOutputTokens", "thinkingConfig"}
        demand(body["generationConfig"].keys() <= known, "Unknown name in generationConfig.")
        demand(body["generationConfig"].get("seed", 0) < 2**31, "The seed is no int32.")
        demand({content["role"] for content in body["contents"]} <= {"user", "model"}, "Use a valid role.")
        contents = [body.get("systemInstruction", {"parts": []}), *body["contents"]]
        self.seen = [self._read(part) for content in contents for part in content["parts"]]
        return None

    def _file(self, state):
        return {"name": "files/clip", "uri": "uploaded:clip", "state": state, "expirationTime": self.expiry}

    def _read(self, part):
        if "text" in part:
            return part["text"]
        if "fileData" in part:
            demand(self.is_processed and part["fileData"]["fileUri"] == "uploaded:clip", "The file is not ACTIVE.")
            content = self.uploads[-1]
        elif part["inlineData"]["mimeType"].startswith("image/"):
            return open_picture(part["inlineData"]["data"], part["inlineData"]["mimeType"])
        else:
            content = base64.urlsafe_b64decode(part["inlineData"]["data"])
        fps = part.get("videoMetadata", {}).get("fps", 1)
        demand(0 < fps <= 24, "Bad fps.")
        demand(part.get("mediaProcessing") == "STATIC", "The model would choose its own frames.")
        return open_clip(content, fps)

    def respond(self, call, answer):
        served = self.served or re.search("models/(.+):", call.path)[1]
        reason = {"stop": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}.get(answer.ending)
        parts = [{"text": half, "thought": True} for half in halves(answer.thinking)]
        parts += [{"text": half} for half in halves(answer.text)]
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": ANSWER_TOKENS}
        usage |= {"thoughtsTokenCount": THINKING_TOKENS} if answer.thinking else {}
        candidate = {"content": {"role": "model", **({"parts": parts} if parts else {})}, "finishReason": reason}
        counts = {"usageMetadata": usage} if answer.has_usage else {}
        return Response({"candidates": [candidate], "modelVersion": served, **counts})


def _camel_case(value):
    """Google's JSON takes either spelling of a field."""
    if isinstance(value, dict):
        return {re.sub("_(.)", lambda found: found[1].upper(), key): _camel_case(item) for key, item in value.items()}
    return [_camel_case(item) for item in value] if isinstance(value, list) else value


# By the URL that each is reached at.
PROVIDERS = {
    "https://api.openai.com/v1": lambda: Compatible(most_images=1500),
    "https://api.anthropic.com": Anthropic,
    "https://generativelanguage.googleapis.com": Gemini,
    "https://dashscope.aliyuncs.com/compatible-mode/v1": lambda: DashScope(
        "DASHSCOPE_API_KEY",
        "/compatible-mode/v1",
        takes_video=True,
        fps_beside=(0.1, 10),
        shortest_clip=2,
        longest_video_url=10**7,
        own_fields=("enable_thinking",),
    ),
    "https://ark.cn-beijing.volces.com/api/v3": lambda: Compatible(
        "ARK_API_KEY", "/api/v3", takes_video=True, fps_inside=(0.2, 5), own_fields=("thinking",)
    ),
    "https://api.moonshot.ai/v1": lambda: Compatible("MOONSHOT_API_KEY", takes_video=True, takes_temperature=False),
    "https://api.z.ai/api/paas/v4": lambda: Compatible(
        "ZAI_API_KEY", "/api/paas/v4", takes_video=True, bare_video=True, most_images=50
    ),
    "https://qianfan.baidubce.com/v2": lambda: ernie("QIANFAN_API_KEY", "/v2"),
    "https://aistudio.baidu.com/llm/lmapi/v3": lambda: ernie("AI_STUDIO_API_KEY", "/llm/lmapi/v3"),
    "https://api.x.ai/v1": lambda: Compatible("XAI_API_KEY", counts_thinking_apart=True),
    "https://openrouter.ai/api/v1": lambda: Compatible("OPENROUTER_API_KEY", "/api/v1", reasoning_key="reasoning"),
    "http://localhost:8000/v1": lambda: Compatible("VLLM_API_KEY", needs_key=False, reasoning_key="reasoning"),
    "http://localhost:8080/v1": lambda: Compatible("LLAMA_API_KEY", needs_key=False),
}
