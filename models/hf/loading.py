"""Loading a checkpoint's processor and weights, and refusing whatever would be silently ignored."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    BitsAndBytesConfig,
)

from harness.models.hf.caches import Caches, why_uncacheable
from harness.models.hf.checkpoint import Checkpoint, Weights
from harness.models.hf.engine import HFEngine
from harness.models.hf.inputs import ContextFitter, PromptEncoder
from harness.models.hf.likelihoods import ContinuationScorer
from harness.models.hf.machine import (
    available_accelerator,
    check_machine,
    choose_device,
    compute_dtype,
    is_out_of_memory,
)
from harness.models.hf.settings import LANGUAGE_LAYERS, Family, HFOptions, OptionError, find_family
from harness.models.hf.text import TextEncoder
from harness.utils.errors import UsageError, install_line, unknown_name

_CONTEXT_IF_UNSTATED = 131_072
# Vision towers are small and suffer most from quantisation. Some cast their input to the weights' dtype, and crash.
_OUTSIDE_THE_LANGUAGE_MODEL = rf"(?!{LANGUAGE_LAYERS}).*"

logger = logging.getLogger(__name__)


def load_engine(weights: Weights, options: HFOptions) -> HFEngine:
    """Load a model with its processor and adapter. Cheap steps come first, so a mistake shows before the download."""
    device = None if options.device_map else choose_device(options.device)
    config = load_config(weights.base, options)
    family = find_family(config.model_type)
    encoder = load_encoder(weights.base, family, options)
    adapter = None
    if weights.adapter:
        from harness.models.hf.adapters import Adapter

        adapter = Adapter(weights.adapter)
    if not options.skip_machine_check:
        check_machine(weights.base, config, options, device)
    place = device or options.device_map
    dtype = compute_dtype(options, config.dtype, device or available_accelerator() or torch.device("cpu"))
    logger.info("Loading %s on %s, with dtype %s.", weights.base.source, place, dtype or "auto")
    base = _load_model(weights.base, dtype, place, options)
    model = adapter.attach(base, family) if adapter else base
    return build_engine(model.eval(), base, encoder, options)


def build_engine(model: Any, base: Any, encoder: PromptEncoder, options: HFOptions, may_cache: bool = True) -> HFEngine:
    """The engine of a loaded model. `base` is the transformers model inside peft's wrapper, or else `model` itself."""
    context = context_length(base.config)
    fitter = ContextFitter(encoder, context, may_thin=options.too_long != "refuse")
    has_caches = may_cache and not isinstance(encoder, TextEncoder)
    caches = _caches(base, encoder.processor, encoder.family, options.cache_gb) if has_caches else None
    return HFEngine(model, encoder, fitter, ContinuationScorer(model, base, encoder, fitter, options), caches)


def load_config(checkpoint: Checkpoint, options: HFOptions) -> Any:
    """A checkpoint's transformers config."""
    return _load(AutoConfig, checkpoint, options)


def context_length(config: Any) -> int:
    """The most tokens that a model with this transformers config holds."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or _CONTEXT_IF_UNSTATED


def load_encoder(checkpoint: Checkpoint, family: Family, options: HFOptions) -> PromptEncoder:
    """The encoder of a checkpoint, around its processor or, for a text-only model, its tokenizer."""
    if checkpoint.is_text_only():
        return text_encoder(_load(AutoTokenizer, checkpoint, options), checkpoint.source, family, options)
    return media_encoder(_load(AutoProcessor, checkpoint, options), checkpoint.source, family, options)


def text_encoder(tokenizer: Any, model_name: str, family: Family, options: HFOptions) -> PromptEncoder:
    """The encoder of a text-only model. Raises `UsageError` if the options don't suit it."""
    # Where a folder has no tokenizer's files, transformers makes one that knows only its control tokens.
    if not tokenizer.encode("text", add_special_tokens=False):
        raise UsageError(f"{model_name} has no tokenizer. Save one into its folder with save_pretrained.")
    if options.processor_kwargs:
        raise OptionError("processor_kwargs", f"{model_name} reads only text, and has no processor. Remove this key.")
    if options.apply_chat_template and not tokenizer.chat_template:
        raise OptionError("apply_chat_template", f"{model_name} has no chat template. Remove this key.")
    uses_template = bool(tokenizer.chat_template) and options.apply_chat_template is not False
    return TextEncoder(tokenizer, {}, family, uses_template)


def media_encoder(processor: Any, model_name: str, family: Family, options: HFOptions) -> PromptEncoder:
    """The encoder of a vision-language model. Raises `UsageError` if the processor or the options don't suit one."""
    if not hasattr(processor, "image_processor") or not processor.chat_template:
        raise UsageError(f"{model_name} has no image processor or no chat template. Use an instruction-tuned VLM.")
    if options.apply_chat_template is False:
        problem = f"{model_name} needs its template for media and for replies. Remove this key."
        raise OptionError("apply_chat_template", f"{problem} The log-likelihoods of text alone don't use it anyway.")
    _check_processor_kwargs(processor, options.processor_kwargs)
    return PromptEncoder(processor, options.processor_kwargs, family)


def _load_model(checkpoint: Checkpoint, dtype: torch.dtype | None, place: object, options: HFOptions) -> Any:
    text_only = checkpoint.is_text_only()
    quantisation = {"quantization_config": _nf4(dtype, text_only)} if options.load_in_4bit else {}
    model, report = _load(
        AutoModelForCausalLM if text_only else AutoModelForImageTextToText,
        checkpoint,
        options,
        dtype=dtype or "auto",
        device_map=place,
        use_safetensors=True,  # The older format is a pickle.
        output_loading_info=True,
        **quantisation,
    )
    if missing := sorted(report["missing_keys"]):
        raise UsageError(
            f"{checkpoint.source} lacks {len(missing)} of its model's weights, such as {missing[0]}, "
            "and they would be random. Save or download it again."
        )
    if options.load_in_4bit and not any(type(module).__name__ == "Linear4bit" for module in model.modules()):
        raise OptionError("load_in_4bit", f"No layer of {checkpoint.source} was quantised. Remove this key.")
    return model


def _caches(model: Any, processor: Any, family: Family, gigabytes: float) -> Caches | None:
    if not gigabytes:
        return None
    if family.caching is None:
        reason: str | None = "they were never tested on its family"
    elif (reason := why_uncacheable(model, family.caching)) is None:
        return Caches(model, processor, family.caching, gigabytes)
    logger.info("This model runs without caches and continuous batching, since %s.", reason)
    return None


def _nf4(dtype: torch.dtype | None, text_only: bool = False) -> Any:
    """QLoRA's quantisation, so that an adapter meets the weights that it was trained on."""
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
        llm_int8_skip_modules=None if text_only else [_OUTSIDE_THE_LANGUAGE_MODEL],  # By default, the output layer.
    )


def _load(auto_class: Any, checkpoint: Checkpoint, options: HFOptions, **arguments: Any) -> Any:
    try:
        return auto_class.from_pretrained(
            checkpoint.source, revision=checkpoint.commit, trust_remote_code=options.trust_remote_code, **arguments
        )
    except Exception as error:  # Each model family and file format has exceptions of its own.
        reason = str(error).strip().partition("\n")[0][:400]
        kind = "a causal language model" if checkpoint.is_text_only() else "an image-text-to-text model"
        raise UsageError(f"Can't load {checkpoint.source} as {kind}: {reason}{_hint(error)}") from error


def _hint(error: Exception) -> str:
    if is_out_of_memory(error):
        return "\nTry dtype=bfloat16, load_in_4bit=true or device_map=auto in --model_args."
    if "trust_remote_code" in str(error):
        return "\nIf you trust that code, add trust_remote_code=true to --model_args."
    if isinstance(error, ImportError):
        return f"\nInstall what it names. The supported families need only:\n    {install_line('hf')}"
    return ""


def _check_processor_kwargs(processor: Any, given: Mapping[str, object]) -> None:
    """Refuse a key that the processor doesn't know, which transformers would only log."""
    declared = processor.valid_processor_kwargs.__annotations__
    tables = [declared["images_kwargs"], declared["videos_kwargs"], declared["text_kwargs"]]
    tables += [getattr(getattr(processor, part, None), "valid_kwargs", None) for part in processor.get_attributes()]
    known = {*declared, *(key for table in tables for key in getattr(table, "__annotations__", ()))}
    for key in given.keys() - known:
        raise OptionError("processor_kwargs", unknown_name("key", key, known))
