"""Names to import paths, so that nothing is imported until it is used."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from harness.api.errors import UsageError, unknown_name


@dataclass(frozen=True)
class Registry:
    kind: str
    targets: dict[str, str]

    def get(self, name: str) -> Any:
        if name not in self.targets:
            raise UsageError(unknown_name(self.kind, name, self.targets))
        return resolve_name(self.targets[name])


MODELS = Registry(
    "model",
    {
        "anthropic": "harness.models.api.anthropic_model:AnthropicModel",
        "gemini": "harness.models.api.gemini_model:GeminiModel",
        "hf": "harness.models.hf.model:HFModel",
        "openai": "harness.models.api.openai_model:OpenAIModel",
        "oracle": "harness.models.baselines:OracleBaseline",
        "random": "harness.models.baselines:RandomBaseline",
    },
)
SOURCES = Registry(
    "doc_source type",
    {
        "puzzles": "harness.sources.puzzles:PuzzleSource",
        "shell_game": "harness.sources.shell_game:ShellGameSource",
    },
)
ENVIRONMENTS = Registry("environment type", {"hidden_rule": "harness.envs.puzzles.environment:HiddenRuleEnvironment"})
RENDERERS = Registry(
    "renderer",
    {
        "puzzle": "harness.renderers.puzzles.picture:render_board",
        "shell_game": "harness.renderers.shell_game.renderer:ShellGameRenderer",
    },
)
