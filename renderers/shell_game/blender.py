"""Finding Blender, running it as a worker process, and the requests that the worker takes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TypedDict, cast

from harness.utils.errors import SampleError, UsageError, install_line
from harness.utils.files import user_path

_OLDEST_VERSION = (4, 3)
_PYTHONS_WITH_BPY = ((3, 11), (3, 13))
_SYSTEM_PACKAGES = "libgl1 libice6 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1"
_OWN_BLENDER = "install Blender {}.{} or later from blender.org and set HARNESS_BLENDER to its program".format(
    *_OLDEST_VERSION
)
_GREETING = "harness worker: "
_SECONDS_TO_QUIT = 2
# The package is imported by its folder, since the Python inside a Blender program has no harness.
_BOOTSTRAP = (
    f"import sys; sys.path.insert(0, {str(Path(__file__).parent.parent)!a}); "
    f"from shell_game.bpy_worker import serve; serve({_GREETING!r})"
)
_passed: set[tuple[object, ...]] = set()

_Triple = tuple[float, float, float]


class CameraSpec(TypedDict):
    """A `Camera`, as the worker needs it. Angles are in degrees, and the last three are in pixels."""

    position: _Triple
    elevation: float
    bearing: float
    pan: float
    focal_length: float
    width: int
    height: int


class LookSpec(TypedDict):
    """A `Look`, with each name replaced by its value."""

    table: tuple[str, _Triple]
    table_angle: int
    trim: _Triple
    finish: tuple[float, float]
    light: _Triple
    brightness: float
    light_tilt: int
    light_bearing: int


class SceneRequest(TypedDict):
    """The first request to a worker: what all its shots share.

    The reply is a line of JSON: why `object_file` can't be used, or else null.
    """

    game: str
    scale: float
    look: LookSpec
    sizes: Mapping[str, Mapping[str, float]]
    """The dimensions of each kind of prop."""
    object_file: str | None
    """A glTF file whose object takes the place of the cup."""
    use_gpu: bool


class PropSpec(TypedDict):
    """A `Prop`, as the worker needs it."""

    kind: str
    x: float
    y: float
    z: float
    turn: float
    colour: _Triple | None
    """None for a clear cup."""
    banded: bool
    """Whether a cup has painted bands."""
    visible: bool
    prints: list[str]
    """The picture files of a card's front and back. Empty for a blank card."""


class ShotRequest(TypedDict):
    """A `Shot`, as the worker needs it. The reply is its pixels, as float32 RGBA."""

    camera: CameraSpec
    box: Sequence[int]
    zoom: float
    samples: int
    denoise: bool
    table: bool
    even_light: bool
    props: list[PropSpec]


class Blender:
    """A running Blender worker. It ends when its input closes, so it outlives this process by one picture at most."""

    def __init__(self, needs_denoiser: bool) -> None:
        command = _command()
        self._program = "bpy" if command[0] == sys.executable else command[0]
        with ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile())
            try:
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, start_new_session=True
                )
            except OSError as error:
                raise UsageError(f"Can't run {self._program}: {error.strerror}. To render, {_OWN_BLENDER}.") from error
            self._requests = cast(IO[bytes], self._process.stdin)
            self._replies = cast(IO[bytes], self._process.stdout)
            resources.callback(self._stop)
            self._check_greeting(needs_denoiser)
            self._resources = resources.pop_all()

    def set_up(self, request: SceneRequest) -> str | None:
        """Have the worker build its scene. If the scene's glTF file can't be used, this gives the reason."""
        self._send(request)
        if not (reply := self._replies.readline()):
            raise self._stopped()
        return cast(str | None, json.loads(reply))

    def ask(self, request: ShotRequest, reply_size: int) -> bytes:
        """Send a request, and read a reply of `reply_size` bytes."""
        self._send(request)
        reply = self._replies.read(reply_size)
        if len(reply) < reply_size:
            raise self._stopped()
        return reply

    def close(self) -> None:
        self._resources.close()

    def _send(self, request: SceneRequest | ShotRequest) -> None:
        with suppress(BrokenPipeError):  # The missing reply reports it.
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()

    def _check_greeting(self, needs_denoiser: bool) -> None:
        greeting = next((line for line in self._replies if line.startswith(_GREETING.encode())), None)
        if greeting is None:
            raise UsageError(self._explain_failed_start())
        facts = json.loads(greeting[len(_GREETING) :])
        found = f"{self._program} is Blender {'.'.join(map(str, facts['version']))}"
        if tuple(facts["version"]) < _OLDEST_VERSION:
            raise UsageError(f"{found}, which is too old. {_hint()}")
        if needs_denoiser and not facts["denoiser"]:
            raise UsageError(f"{found}, built without the denoiser that `quality: full` needs. {_hint()}")

    def _stopped(self) -> SampleError:
        hint = "\nIf it was using a GPU, set HARNESS_BLENDER_DEVICE=cpu." if may_use_gpu() else ""
        return SampleError(f"Blender stopped while rendering. {self._exit_report()}{hint}")

    def _explain_failed_start(self) -> str:
        report = self._exit_report()
        if library := re.search(r"(\S+): cannot open shared object file", report):
            return (
                f"Blender needs the system library {library[1]}. On Debian or Ubuntu, install all that it needs with:\n"
                f"    sudo apt-get install -y {_SYSTEM_PACKAGES}"
            )
        return f"{self._program} did not start as Blender. {report}\n{_hint()}"

    def _exit_report(self) -> str:
        """Stop the worker, and give its exit status and the end of its log."""
        self._stop()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()[-8:]
        return "\n    ".join([f"Its exit status was {self._process.returncode}.", *lines])

    def _stop(self) -> None:
        """Give the worker time to quit by itself, since it then removes its temporary files."""
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_QUIT)
        finally:
            self._process.kill()
            self._process.wait()


def check_blender(needs_denoiser: bool) -> None:
    """Raise `UsageError` with a hint unless Blender works. Starting it takes a second, so a success is remembered."""
    if (trial := (*_command(), needs_denoiser)) not in _passed:
        Blender(needs_denoiser).close()
        _passed.add(trial)


def may_use_gpu() -> bool:
    """Whether Blender should render on a GPU if it finds one.

    The device is in no cache key, and neither is Blender's version. Both change only the noise, and a cached video
    must stay in use, because journals know it by the hash of its bytes.
    """
    device = os.environ.get("HARNESS_BLENDER_DEVICE") or "auto"
    if device.lower() not in ("auto", "cpu"):
        raise UsageError(f"HARNESS_BLENDER_DEVICE is {device!r}. Set it to cpu, or unset it to use any GPU.")
    return device.lower() == "auto"


def _command() -> list[str]:
    if chosen := os.environ.get("HARNESS_BLENDER"):
        program = shutil.which(user_path(chosen))
        if program is None:
            raise UsageError(f"HARNESS_BLENDER is {chosen!r}, which is not a program. Correct it or unset it.")
    elif find_spec("bpy"):
        return [sys.executable, "-P", "-c", _BOOTSTRAP]
    elif (program := shutil.which("blender")) is None:
        raise UsageError(f"Shell game videos are rendered by Blender, which is not installed. {_hint()}")
    return [program, "--background", "--factory-startup", "--python-exit-code", "1", "--python-expr", _BOOTSTRAP]


def _hint() -> str:
    if sys.version_info[:2] not in _PYTHONS_WITH_BPY:
        return f"Blender's Python package exists only for Python 3.11 and 3.13. Use one of those, or {_OWN_BLENDER}."
    unset = ", and unset HARNESS_BLENDER" if os.environ.get("HARNESS_BLENDER") else ""
    return f"Either {_OWN_BLENDER}, or install its Python package{unset}:\n    {install_line('blender')}"
