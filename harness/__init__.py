"""Evaluate vision-language models on declarative tasks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.envs.grpo import GRPOTasks
    from harness.envs.gymnasium_env import make_env
    from harness.envs.openenv_app import make_openenv_app
    from harness.envs.pettingzoo_env import make_pettingzoo_env
    from harness.results.wide import make_table
    from harness.run.callback import EvaluationCallback
    from harness.run.evaluate import simple_evaluate
    from harness.scoring.actions import read_action
    from harness.task.conformance import check_environment

__version__ = "0.1.0"
__all__ = [
    "EvaluationCallback",
    "GRPOTasks",
    "check_environment",
    "make_env",
    "make_openenv_app",
    "make_pettingzoo_env",
    "make_table",
    "read_action",
    "simple_evaluate",
]

_MODULES = {
    "EvaluationCallback": "run.callback",
    "GRPOTasks": "envs.grpo",
    "check_environment": "task.conformance",
    "make_env": "envs.gymnasium_env",
    "make_openenv_app": "envs.openenv_app",
    "make_pettingzoo_env": "envs.pettingzoo_env",
    "make_table": "results.wide",
    "read_action": "scoring.actions",
    "simple_evaluate": "run.evaluate",
}
_EXTRAS = {
    "EvaluationCallback": ("hf", "torch", "transformers", "accelerate"),
    "make_openenv_app": ("openenv", "openenv"),
    "make_pettingzoo_env": ("games", "pettingzoo"),
}
"""The extra that a name needs, and its modules."""


def __getattr__(name: str) -> Any:
    # Lazy, so that `harness --help` starts at once.
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    if name in _EXTRAS:
        from harness.utils.errors import require

        require(*_EXTRAS[name])
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)
