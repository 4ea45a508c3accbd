"""The machine that a model runs on: its device and dtype, and whether the weights fit its memory and disk.

The fit is checked before the weights are downloaded. Training checks it with the same functions.
"""

import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import psutil  # type: ignore[import-untyped]
import torch
from accelerate.utils import get_int_from_env, parse_flag_from_env
from accelerate.utils.memory import should_reduce_batch_size
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from harness.models.hf.checkpoint import Checkpoint
from harness.models.hf.settings import LANGUAGE_LAYERS, HFOptions, is_text_only
from harness.utils.errors import UsageError

GIB = 2**30

_NF4_BYTES = 0.52  # With its scales.
_WORKING_SHARE = 0.2  # A setting is only advised if it leaves this much, beside the weights, for the requests.
_FLOAT_TYPES = {"F32": torch.float32, "BF16": torch.bfloat16, "F16": torch.float16}
_HUB_SECONDS = 10
_LOCAL_SIZE_VARIABLES = ("LOCAL_WORLD_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")

logger = logging.getLogger(__name__)


class ParameterCount(NamedTuple):
    """The number of parameters of a model."""

    quantisable: int
    """The parameters in the linear layers of the language model. Fused experts are not among them."""
    total: int

    def weight_bytes(self, dtype: torch.dtype, load_in_4bit: bool) -> float:
        """The memory that the weights take."""
        in_4bit = self.quantisable if load_in_4bit else 0
        return in_4bit * _NF4_BYTES + (self.total - in_4bit) * dtype.itemsize


class WeightFiles(NamedTuple):
    """What the headers of a checkpoint's safetensors files say."""

    dtype: torch.dtype | None
    """The dtype of most of the weights, or None if they are stored quantised."""
    total_bytes: int
    need_download: bool


class DeviceMemory(NamedTuple):
    """The memory of a device, in bytes."""

    available: int
    total: int
    swap: int
    processes: int
    """How many of a launcher's processes use it."""

    @property
    def free(self) -> float:
        """The memory for each process. `available` is not divided, since it already excludes those that have loaded."""
        return min(self.available, self.total / self.processes)


def choose_device(name: str | None) -> torch.device:
    """This process's device. Unless `name` has an index, a launcher's processes take the accelerators in turn.

    The launcher's variables are read without joining a process group.
    """
    accelerator = available_accelerator()
    if name is None:
        name = accelerator.type if accelerator and not parse_flag_from_env("ACCELERATE_USE_CPU") else "cpu"
    try:
        device = torch.device(name)
        if accelerator and device.type == accelerator.type and (count := torch.accelerator.device_count()) > 1:
            if device.index is None:
                device = torch.device(device.type, max(int(os.environ.get("LOCAL_RANK", "0")), 0) % count)
            torch.accelerator.set_device_index(device)  # Or every process would also take memory on the first.
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"--device: Can't use {name!r}: {reason}\nLeave it out to use what there is.") from error


def available_accelerator() -> torch.device | None:
    """This machine's accelerator, or None if it has only CPUs."""
    return torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None


def has_bfloat16(device: torch.device) -> bool:
    """Whether a device computes in bfloat16 natively. Emulated, as on most CPUs, it is far slower than float32."""
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def compute_dtype(options: HFOptions, stored: torch.dtype | None, device: torch.device) -> torch.dtype | None:
    """The dtype that the model computes in. None leaves it to the weights' files.

    4-bit layers are unpacked for each use, so float32 only slows them down. They get bfloat16, as in training.
    """
    if options.dtype != "auto":
        chosen: torch.dtype = getattr(torch, options.dtype)
        return chosen
    is_wide = stored in (None, torch.float32)
    return torch.bfloat16 if options.load_in_4bit and is_wide and has_bfloat16(device) else stored


def is_out_of_memory(error: Exception) -> bool:
    """Whether an error says that the memory of the machine or of a device ran out."""
    return isinstance(error, MemoryError) or should_reduce_batch_size(error) or "out of memory" in str(error)


def check_machine(checkpoint: Checkpoint, config: Any, options: HFOptions, device: torch.device | None) -> None:
    """Warn if the weights won't fit, or raise `UsageError` if that is certain and spares a download.

    `device` is None under `device_map`.
    """
    files = weight_files(checkpoint)
    problems = []
    if disk := disk_shortage(checkpoint, files):
        problems.append(f"{disk}. Free some space, or set HF_HOME to a folder on another disk.")
    memory = _memory_shortage(config, files, options, device)
    if memory:
        problems.append(memory.text)
    if files and files.need_download and (disk or (memory and memory.is_certain)):
        raise UsageError(
            f"{checkpoint.source} won't fit on this machine, so its weights were not downloaded.\n"
            + "\n".join(problems)
            + "\nTo try anyway, add skip_machine_check=true to --model_args."
        )
    if problems:
        logger.warning("%s may not fit on this machine. %s", checkpoint.source, " ".join(problems))


def count_parameters(config: Any, trust_remote_code: bool = False) -> ParameterCount:
    """Count a model's parameters from its config. Raises `ValueError` unless `hf` can run such a model."""
    text_only = is_text_only(config.to_dict())
    with torch.device("meta"):
        auto_class = AutoModelForCausalLM if text_only else AutoModelForImageTextToText
        model = auto_class.from_config(deepcopy(config), trust_remote_code=trust_remote_code)
    in_language_model = (module for name, module in model.named_modules() if re.match(LANGUAGE_LAYERS, name))
    layers = model.base_model.modules() if text_only else in_language_model
    return ParameterCount(
        sum(layer.weight.numel() for layer in layers if type(layer) is torch.nn.Linear), model.num_parameters()
    )


def weight_files(checkpoint: Checkpoint) -> WeightFiles | None:
    """Read the headers of a checkpoint's weights, from its folder or else from the Hub. None if neither works."""
    from huggingface_hub import get_local_safetensors_metadata, get_safetensors_metadata

    local = remote = None
    # The Hub's errors and its HTTP client's have no common base. Loading will report a real fault.
    with suppress(Exception):
        local = get_local_safetensors_metadata(checkpoint.folder)
    if local is None and checkpoint.commit:
        with suppress(Exception):
            remote = get_safetensors_metadata(checkpoint.source, revision=checkpoint.commit, timeout=_HUB_SECONDS)
    headers = local or remote
    if headers is None or not headers.parameter_count:
        return None
    commonest, _ = max(headers.parameter_count.items(), key=lambda item: item[1])
    spans = (tensor.data_offsets for file in headers.files_metadata.values() for tensor in file.tensors.values())
    return WeightFiles(_FLOAT_TYPES.get(commonest), sum(end - start for start, end in spans), local is None)


def disk_shortage(checkpoint: Checkpoint, files: WeightFiles | None) -> str | None:
    """Why the download can't fit on the disk, as a sentence without its full stop. None if it may fit."""
    if files is None or not files.need_download:
        return None
    needed = files.total_bytes
    # Any cached file of the repository may be a part: one of another revision, or one that another process is fetching.
    for blob in checkpoint.folder.parent.parent.glob("blobs/*"):
        with suppress(OSError):
            needed -= blob.stat().st_size
    if needed <= (free := shutil.disk_usage(checkpoint.folder).free):
        return None
    return f"The download is at least {needed / GIB:.1f} GiB, and the disk of HF_HOME has {free / GIB:.1f} GiB free"


def device_memory(device: torch.device) -> DeviceMemory:
    """The memory of a CUDA GPU or, for any other device, that of the machine."""
    processes = max(get_int_from_env(_LOCAL_SIZE_VARIABLES, 1), 1)
    if device.type == "cuda":
        available, total = torch.cuda.mem_get_info(device)
        return DeviceMemory(available, total, 0, max(processes // max(torch.cuda.device_count(), 1), 1))
    memory = psutil.virtual_memory()
    total = min([memory.total, *_cgroup_limits()])
    return DeviceMemory(min(memory.available, total), total, psutil.swap_memory().total, processes)


def spare_memory(device: torch.device) -> float:
    """The bytes that this process can still take. Free memory alone doesn't show how much of a limit is used."""
    memory = device_memory(device)
    used = torch.cuda.memory_reserved(device) if device.type == "cuda" else psutil.Process().memory_info().rss
    return float(min(memory.available, memory.total / memory.processes - used))


def _cgroup_limits() -> Iterator[int]:
    """The memory limits that a container or a job scheduler sets on this process's cgroup or its ancestors."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            group, file = Path(name.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # There is no such file, or it says "max".
                    yield int((_CGROUP_ROOT / controllers / folder / file).read_text())


class _OptionChange(TypedDict, total=False):
    dtype: str
    load_in_4bit: bool
    device_map: str


class _Shortage(NamedTuple):
    text: str
    is_certain: bool


@dataclass(frozen=True)
class _WeightMemory:
    """The memory that a model's weights take under each setting."""

    size: ParameterCount
    stored_dtype: torch.dtype
    quantised_bytes: int | None
    """The size of its files, if they hold quantised weights. No setting changes that."""

    def dtype(self, options: HFOptions, device: torch.device) -> torch.dtype:
        return compute_dtype(options, self.stored_dtype, device) or self.stored_dtype

    def bytes(self, options: HFOptions, device: torch.device) -> float:
        return self.quantised_bytes or self.size.weight_bytes(self.dtype(options, device), options.load_in_4bit)


def _memory_shortage(
    config: Any, files: WeightFiles | None, options: HFOptions, device: torch.device | None
) -> _Shortage | None:
    devices = [device] if device else _all_gpus() or [torch.device("cpu")]
    # With `device_map`, an accelerator of another make would pass for no accelerator.
    kind = (device or available_accelerator() or devices[0]).type
    weights = _weight_memory(config, files, options) if kind in ("cpu", "cuda", "mps") else None
    if weights is None:
        return None
    first, memories = devices[0], list(map(device_memory, devices))
    dtype, needed = weights.dtype(options, first), weights.bytes(options, first)
    # On a CPU, weights that need no conversion are mapped from their files. Processes share them, and the system can
    # page them out, which is slow but works.
    is_mapped = kind == "cpu" and (files is None or files.dtype in (dtype, None))
    private = needed if not is_mapped else weights.size.quantisable * _NF4_BYTES * options.load_in_4bit
    free = sum(memory.free for memory in memories)
    if private <= free and needed <= sum(memory.available for memory in memories):
        return None
    form = "" if weights.quantised_bytes else f" in {'4 bits and ' * options.load_in_4bit}{dtype}".replace("torch.", "")
    where = "the GPUs have" if len(devices) > 1 else f"{first if kind == 'cuda' else 'the machine'} has"
    share = f" for each of {memories[0].processes} processes" if memories[0].processes > 1 else ""
    text = (
        f"Its weights take {needed / GIB:.1f} GiB of memory{form}, and {where} {free / GIB:.1f} GiB free{share}. "
        + _fitting_settings(weights, options, devices, memories)
    )
    # `device_map` moves the rest to the CPU and the disk. macOS and Windows grow their swap, even for a GPU.
    can_spill = device is None or sys.platform != "linux"
    return _Shortage(text, is_certain=not can_spill and private > memories[0].total + memories[0].swap)


def _weight_memory(config: Any, files: WeightFiles | None, options: HFOptions) -> _WeightMemory | None:
    """The memory that the weights take, or None if it can't be known."""
    stored_dtype = config.dtype or (files and files.dtype)
    is_quantised = any(getattr(part, "quantization_config", None) for part in (config, config.get_text_config()))
    if is_quantised:
        return files and _WeightMemory(ParameterCount(0, 0), stored_dtype or torch.float16, files.total_bytes)
    if stored_dtype:
        with suppress(Exception):  # Not every model can be built without its weights. Loading will report a real fault.
            return _WeightMemory(count_parameters(config, options.trust_remote_code), stored_dtype, None)
    return None


def _fitting_settings(
    weights: _WeightMemory, options: HFOptions, devices: Sequence[torch.device], memories: Sequence[DeviceMemory]
) -> str:
    """Advice on the settings that would fit, starting with the one that changes the replies least."""
    device, free, processes = devices[0], sum(memory.free for memory in memories), memories[0].processes
    half = "float16" if device.type == "cuda" and not has_bfloat16(device) else "bfloat16"
    in_half: _OptionChange = {"dtype": half} if weights.dtype(options, device).itemsize > 2 else {}
    changes: list[_OptionChange] = [{}, in_half, {"load_in_4bit": True, **in_half}]
    places: list[tuple[_OptionChange, float]] = [({}, free)]
    if device.type == "cuda" and not options.device_map and len(gpus := _all_gpus()) > 1:
        # Asking each GPU for its free memory would take some of it.
        places.append(({"device_map": "auto"}, sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)))
    advice = []
    for place, room in places:
        for change in changes:
            needed = weights.bytes(replace(options, **change), device)
            if needed * (1 + _WORKING_SHARE) <= room:
                setting = ",".join(f"{key}={str(value).lower()}" for key, value in (change | place).items())
                how = " in one process, without --device" if place else ""
                advice.append(f"{setting} in --model_args{how} ({needed / GIB:.1f} GiB)")
                break
    if processes > 1 and weights.bytes(options, device) * (1 + _WORKING_SHARE) <= memories[0].available:
        advice.append("fewer processes")
    if advice:
        return f"It would fit with {', or with '.join(advice)}."
    least = weights.bytes(replace(options, **changes[-1]), device)
    return f"No setting leaves room to run it: the smallest takes {least / GIB:.1f} GiB. Use a smaller model."


def _all_gpus() -> list[torch.device]:
    return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
