"""Uploading video files that are too large to send inline, to Gemini's or DashScope's storage."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from harness.models.api.endpoint import Endpoint, Provider, find_endpoint
from harness.models.api.errors import RequestError, TransientError
from harness.models.api.prompt import VideoFile
from harness.models.api.responses import first_object
from harness.models.api.retries import Retrier

if TYPE_CHECKING:
    from google import genai
    from google.genai import types


POLL_SECONDS = 1.0
"""How often Gemini is asked whether it has processed an upload."""

_EXPIRY_MARGIN = timedelta(hours=1)  # A file that Gemini will delete sooner is uploaded again.
_KEPT_SECONDS = 47 * 3600  # An hour less than DashScope keeps a file.
_POLICY_FIELDS = {
    "OSSAccessKeyId": "oss_access_key_id",
    "Signature": "signature",
    "policy": "policy",
    "x-oss-object-acl": "x_oss_object_acl",
    "x-oss-forbid-overwrite": "x_oss_forbid_overwrite",
}


class GeminiUploads:
    """Uploads to Gemini's Files API. Each clip is uploaded once, and Google deletes it when it expires."""

    def __init__(self, retrier: Retrier) -> None:
        self._retrier = retrier
        self._files: dict[str, types.File] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def address(self, client: "genai.Client", clip: VideoFile) -> str:
        """The clip's URI, once it is uploaded and Google has processed it."""
        async with self._locks[clip.sha256]:
            self._retrier.limiter.check_open()
            file = self._files.get(clip.sha256)
            if file is None or (file.expiration_time and file.expiration_time < datetime.now(UTC) + _EXPIRY_MARGIN):
                with clip.path.open("rb") as content:  # Given a path, the SDK would send its name too.
                    file = await client.aio.files.upload(file=content, config={"mime_type": clip.media_type})
                self._files[clip.sha256] = file
            while file.state == "PROCESSING":
                await self._retrier.limiter.sleep(POLL_SECONDS)
                file = self._files[clip.sha256] = await client.aio.files.get(name=str(file.name))
        if file.state != "ACTIVE" or not file.uri:
            raise RequestError(f"Gemini couldn't process {clip.path}: {file.error and file.error.message}")
        self._retrier.limiter.check_open()
        return file.uri


class DashScopeUploads:
    """Uploads to DashScope's temporary storage. It grants a signed form, which is posted with the file to a bucket."""

    HEADERS: Mapping[str, str] = {"X-DashScope-OssResourceResolve": "enable"}
    """The headers that a request needs if it holds an uploaded clip's address."""

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint = endpoint
        self._model = model
        self._uploaded: dict[str, tuple[str, float]] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def address(self, get_json: Callable[[str, dict[str, str]], Awaitable[object]], clip: VideoFile) -> str:
        """The clip's `oss://` URL. `get_json` takes a URL and its query, and sends the key."""
        async with self._locks[clip.sha256]:
            address, expiry = self._uploaded.get(clip.sha256, ("", 0.0))
            if expiry <= time.time():
                with _as_request_error(clip):
                    url = urljoin(self._endpoint.root, "/api/v1/uploads")
                    granted = await get_json(url, {"action": "getPolicy", "model": self._model})
                    address = await self._upload(first_object(first_object(granted).get("data")), clip)
                self._uploaded[clip.sha256] = address, time.time() + _KEPT_SECONDS
        return address

    async def _upload(self, policy: Mapping[str, object], clip: VideoFile) -> str:
        from harness.models.api.transport import HttpClient

        if missing := {"upload_host", "upload_dir", *_POLICY_FIELDS.values()} - policy.keys():
            raise RequestError(f"The upload form has no {min(missing)}.")
        host = str(policy["upload_host"])
        bucket = find_endpoint(Provider(host, "", key_variables={}), host, api_key=None, api_key_env=None)
        if urlsplit(bucket.url).scheme != "https" and not (bucket.is_loopback and self._endpoint.is_loopback):
            raise RequestError("The upload form names a host without TLS.")
        name = f"{clip.sha256}{clip.path.suffix.lower()}"  # A file's own name may give its answer away.
        key = f"{policy['upload_dir']}/{name}"
        form = {field: policy[source] for field, source in _POLICY_FIELDS.items()}
        form |= {"key": key, "success_action_status": "200", "x-oss-content-type": clip.media_type}
        with clip.path.open("rb") as content:
            await HttpClient(bucket).post(bucket.url, data=form, files={"file": (name, content)})
        return f"oss://{key}"


@contextmanager
def _as_request_error(clip: VideoFile) -> Iterator[None]:
    """Make a failed upload fail its own request only. It is no refusal, and smaller clips can still be sent."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, RequestError) else error  # The SDK wraps it.
        if isinstance(cause, TransientError) or not isinstance(cause, RequestError):
            raise
        raise RequestError(
            f"Couldn't upload {clip.path.name}. DashScope documents uploads for Beijing only: elsewhere, add "
            f"video_mode=frames to --model_args, or upload_over_mb=null if the server takes it inline. {cause}"
        ) from None
