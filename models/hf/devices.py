"""Choosing this process's device from the launcher's variables, without joining a process group."""

import os

import torch
from accelerate.utils import parse_flag_from_env

from harness.api.errors import UsageError


def choose_device(name: str | None) -> torch.device:
    """Where `name` gives no number, the processes of a machine take its accelerators in turn."""
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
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
