"""The optimizers of a recipe, and which weights each one trains at which rate."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from harness.training.recipe import Recipe

_LANGUAGE_WEIGHT = re.compile(r"\b(language_model|text_model|lm_head)\.")
_TOKEN_TABLE = re.compile(r"\b(embed_tokens|lm_head|position_embedding)")

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ_TERMS = 5, (3.4445, -4.775, 2.0315)
_ADAMW_STEP_SIZE = 0.2  # The usual root mean square of AdamW's update. With it, both optimizers take one rate.


class Muon(torch.optim.Optimizer):
    """Jordan et al.'s Muon: momentum whose update of a matrix is orthogonalised.

    `torch.optim.Muon` does the same in bfloat16, which is about ten times slower on a CPU without that type.
    """

    def __init__(self, weights: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _ADAMW_STEP_SIZE * max(weight.shape) ** 0.5)


class Optimizers:
    """The optimizers for those of a model's weights that require gradients: one for each algorithm and rate."""

    def __init__(self, model: Any, recipe: Recipe) -> None:
        self.weights: dict[str, torch.Tensor] = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        groups: dict[tuple[bool, float], dict[str, torch.Tensor]] = {}
        for name, weight in self.weights.items():
            is_muon = recipe.optimizer == "muon" and _is_hidden_matrix(name, weight)
            groups.setdefault((is_muon, _peak_rate(name, recipe)), {})[name] = weight
        self._optimizers = [
            (
                list(weights),
                Muon(weights.values(), rate, recipe.weight_decay)
                if is_muon
                else torch.optim.AdamW(weights.values(), rate, weight_decay=recipe.weight_decay),
            )
            for (is_muon, rate), weights in groups.items()
        ]

    def step(self, share_of_peak: float) -> None:
        """Update the weights from their gradients, and clear those."""
        for _, optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * share_of_peak
            optimizer.step()
            optimizer.zero_grad()

    def state(self) -> dict[str, torch.Tensor]:
        """The trained weights and the optimizers' state, as tensors for a checkpoint."""
        return {
            f"{name}:{kind}": tensor.detach().contiguous()
            for names, optimizer in self._optimizers
            for name in names
            for kind, tensor in {"weight": self.weights[name], **optimizer.state[self.weights[name]]}.items()
        }

    @torch.no_grad()
    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Load what `state` gave."""
        by_name: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in state.items():
            name, _, kind = key.rpartition(":")
            by_name.setdefault(name, {})[kind] = tensor
        for name, weight in self.weights.items():
            weight.copy_(by_name[name].pop("weight"))
        for names, optimizer in self._optimizers:
            moments = {number: by_name[name] for number, name in enumerate(names)}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values brought near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_TERMS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def _is_hidden_matrix(name: str, weight: torch.Tensor) -> bool:
    return weight.ndim == 2 and not _TOKEN_TABLE.search(name)


def _peak_rate(weight_name: str, recipe: Recipe) -> float:
    if "trainable_tokens" in weight_name:
        return recipe.token_learning_rate or recipe.learning_rate
    if _LANGUAGE_WEIGHT.search(weight_name):
        return recipe.learning_rate
    return recipe.vision_learning_rate or recipe.learning_rate
