"""How well a model does on samples that it was not trained on."""

from collections.abc import Sequence
from typing import Any

import torch
from tqdm import tqdm

from harness.training.chats import Sample
from harness.training.masking import Masker
from harness.training.record import Figures
from harness.training.team import Team


@torch.no_grad()
def check(model: Any, masker: Masker, samples: Sequence[Sample], team: Team, title: str) -> Figures | None:
    """One pass over a sample tells all that: decoding follows the right tokens for as long as each is the likeliest."""
    if not samples:
        return None
    model.eval()
    sums = torch.zeros(4)
    for sample in tqdm(team.share(samples), title, unit="sample", disable=not team.is_leader):
        encoded = masker.encode(sample)
        logits, targets = encoded.logits(model).cpu(), encoded.targets.tolist()
        is_exact = logits.argmax(dim=-1).tolist() == targets
        is_preferred = all(_beats(logits, targets, masker.split(rival)[1]) for rival in sample.rivals)
        sums += torch.tensor([encoded.summed_loss(logits).item(), len(targets), is_exact, is_preferred])
    loss, tokens, exact, preferred = team.total(sums).tolist()
    has_options = all(sample.rivals for sample in samples)
    return Figures(
        samples=len(samples), loss=loss / tokens, exact=int(exact), preferred=int(preferred) if has_options else None
    )


def _beats(logits: torch.Tensor, right: Sequence[int], wrong: Sequence[int]) -> bool:
    forks = (row[ours] > row[theirs] for row, ours, theirs in zip(logits, right, wrong, strict=False) if ours != theirs)
    return bool(next(forks, False))
