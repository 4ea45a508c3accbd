"""Recipes: the settings of a training run, from YAML files and flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from harness.config.catalog import YAML_SUFFIXES, merge_includes
from harness.config.node import ConfigNode, Place, listed
from harness.config.schema import check_schema
from harness.config.yaml_file import load_yaml
from harness.media.sampling import VideoSettings
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path, written_path

DEFAULT_RECIPE = "sgcot"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What to train, on which data, and how. schemas/recipe.schema.json describes each field."""

    spec: ConfigNode
    """The fields below as they were read, with the file or flag that each came from."""

    base_model: str
    revision: str | None
    output_dir: str
    merge: bool
    samples: Mapping[str, int]
    task_overrides: Mapping[str, object]
    prompt: str
    video: VideoSettings | None
    text_share: float | None
    max_clock_start: float | None
    reply: str
    jitter: int
    round_to: int | None
    track_points: Sequence[int] | None
    arcs: Sequence[str]
    allow_evaluation_arcs: bool
    data: str | None
    demonstrations: Sequence[str]
    held_out: int
    loss_after: str | None
    end_token: bool
    kl_weight: float | None
    load_in_4bit: bool
    dtype: Literal["auto", "bfloat16", "float32"]
    processor_kwargs: Mapping[str, object]
    lora_targets: Sequence[str]
    lora_rank: int | None
    lora_alpha: int
    lora_dropout: float
    epochs: int
    max_steps: int | None
    batch_size: int
    micro_batch_size: int | None
    optimizer: Literal["muon"] | None
    learning_rate: float
    vision_learning_rate: float | None
    token_learning_rate: float | None
    schedule: Literal["cosine", "linear", "constant"]
    warmup: float
    weight_decay: float
    max_grad_norm: float
    seed: int
    gradient_checkpointing: bool
    save_steps: int

    def settings(self) -> dict[str, object]:
        """Every key, as a recipe file would hold it."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "spec"}

    def error(self, key: str, problem: str) -> UsageError:
        """An error about `key` that names the file or flag where it was set."""
        return self.spec.error([key], problem)


class _InputPaths(TypedDict):
    """The keys of a recipe that can name a file or a folder to read."""

    samples: dict[str, int]
    arcs: list[str]
    data: str | None
    demonstrations: list[str]
    base_model: NotRequired[str]
    revision: NotRequired[None]


def load_recipe(name: str = DEFAULT_RECIPE, flags: Mapping[str, object] | None = None) -> Recipe:
    """Load a shipped recipe by name, or a file by its path. Flags override it, and `sgcot` fills in what is left."""
    flags = dict(flags or {})
    from_flags = ConfigNode(flags, {(): Place("flags"), **{(key,): Place(f"--{key}") for key in flags}})
    spec = load_yaml(SHIPPED[DEFAULT_RECIPE])
    for layer in (merge_includes(load_yaml(_find(name)), load_yaml), from_flags):
        check_schema(layer, "recipe")
        if layer.data.get("base_model", spec.data["base_model"]) != spec.data["base_model"]:
            spec = spec.replace(("revision",), None, layer.place("base_model"))
        spec = layer.over(spec)
    values = dict(spec.data)
    values.update(_absolute_paths(spec))
    recipe = Recipe(spec=spec, **values)
    _check_samples(recipe)
    _check_weights(recipe)
    return recipe


def _check_samples(recipe: Recipe) -> None:
    """Refuse values for the samples that are each valid, but contradict one another."""
    if recipe.arcs and recipe.data:
        raise recipe.error("arcs", "Arcs are for synthesised samples, which `data` replaces. Remove one of the two.")
    if recipe.arcs and recipe.video:
        raise recipe.error("arcs", "A track that is joined from arcs isn't the video's own. Remove arcs or video.")
    if recipe.text_share and not recipe.video:
        raise recipe.error("text_share", "Without `video`, every sample is text only already. Set this to null.")
    for key in ("text_share", "max_clock_start", "track_points"):
        if recipe.data and getattr(recipe, key):
            raise recipe.error(key, "This is for synthesised samples, which `data` replaces. Set it to null.")


def _check_weights(recipe: Recipe) -> None:
    """Refuse values that contradict the choice between an adapter and training every weight."""
    if recipe.lora_rank is None and recipe.load_in_4bit:
        raise recipe.error("lora_rank", "Quantised weights can't be trained. Give a rank, or load_in_4bit: false.")
    if recipe.lora_rank is None and recipe.dtype == "bfloat16":
        raise recipe.error("dtype", "Weights in bfloat16 would round small updates away. Use float32, or a lora_rank.")
    if recipe.lora_rank and recipe.vision_learning_rate:
        raise recipe.error(
            "vision_learning_rate", "An adapter leaves the vision layers frozen. Set this or lora_rank to null."
        )
    for key in ("token_learning_rate", "kl_weight"):
        if recipe.lora_rank is None and getattr(recipe, key):
            raise recipe.error(key, "This needs an adapter. Set it to null, or give a lora_rank.")


def _find(name: str) -> Path:
    if name in SHIPPED:
        return SHIPPED[name]
    path = user_path(name)
    if path.suffix.lower() in YAML_SUFFIXES or path.is_file():
        return path
    raise UsageError(f"--recipe: {unknown_name('recipe', name, SHIPPED)} Or give a YAML file.")


def _absolute_paths(spec: ConfigNode) -> _InputPaths:
    """Resolve each input path from the file that names it, so that the saved recipe works from any folder."""

    def path(key: str, value: str) -> Path:
        return written_path(spec.place(key).folder, value)

    def task(name: str) -> str:
        return str(path("samples", name)) if Path(name).suffix.lower() in YAML_SUFFIXES else name

    paths: _InputPaths = {
        "samples": {task(name): count for name, count in spec.data["samples"].items()},
        "arcs": [str(path("arcs", name)) for name in listed(spec.data["arcs"])],
        "data": spec.data["data"] and str(path("data", spec.data["data"])),
        "demonstrations": [str(path("demonstrations", name)) for name in listed(spec.data["demonstrations"])],
    }
    if (base := path("base_model", spec.data["base_model"])).is_dir():
        paths |= {"base_model": str(base), "revision": None}
    return paths
