"""A whole training run, from a recipe to its output folder."""

import hashlib
import logging
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from harness.models.hf.checkpoint import Checkpoint, find_checkpoint
from harness.models.hf.machine import is_out_of_memory
from harness.training.chats import as_jsonl
from harness.training.demonstrations import fingerprint
from harness.training.loading import (
    KNOWN_SIZES,
    check_base,
    check_device,
    compute_dtype,
    load_for_training,
    save_merged,
)
from harness.training.loop import DistributedState, TrainingLoop, score_held_out
from harness.training.output_folder import OutputFolder
from harness.training.recipe import Recipe
from harness.training.record import TrainingRecord, evaluation_command, held_out_table
from harness.training.synthesis import TrainingData, prepare_data
from harness.utils.errors import UsageError

logger = logging.getLogger(__name__)


def fine_tune(recipe: Recipe, *, check_machine: bool = True) -> None:
    """Train what a recipe describes, or resume it. Cheap steps come first, so a mistake shows before the download."""
    folder, processes = OutputFolder(recipe), DistributedState()
    with folder.locked() if processes.is_main else nullcontext():
        earlier = folder.earlier_run()
        base = _find_base(recipe, processes, check_machine=check_machine and not folder.is_finished)
        data = prepare_data(recipe, base.family().video)
        record = TrainingRecord(
            recipe=recipe.settings(),
            base=base.identity(),
            data_sha256=hashlib.sha256(as_jsonl(data.training) + fingerprint(data.demonstrations)).hexdigest(),
            samples=len(data.mixed),
            dtype=compute_dtype(recipe, processes.device),
        )
        if earlier:
            _check_same_run(earlier, record, folder)
            record = earlier
        if folder.is_finished:
            logger.info("%s is already trained.", folder.path)
        else:
            _train_within_memory(recipe, base, data, record, folder, processes)
        processes.destroy()
        if processes.is_main:
            if recipe.merge and recipe.lora_rank and not folder.merged.exists():
                _merge(base, folder)
            summary = [
                held_out_table(record),
                f"Saved in {folder.path}. To evaluate it:\n    {evaluation_command(recipe)}",
            ]
            print(*filter(None, summary), sep="\n\n", flush=True)


def _find_base(recipe: Recipe, processes: DistributedState, *, check_machine: bool) -> Checkpoint:
    size = KNOWN_SIZES.get(recipe.base_model)
    if check_machine and size:
        check_device(size, recipe, processes.device)
    base = find_checkpoint(recipe.base_model, recipe.revision)
    if base.is_adapter:
        raise recipe.error("base_model", "This is an adapter. Run its training again with --merge, and name merged/.")
    if check_machine:
        check_base(base, recipe, processes.device)
    return base


def _check_same_run(earlier: TrainingRecord, now: TrainingRecord, folder: OutputFolder) -> None:
    if earlier.base != now.base:
        hint = " (--revision names a commit)" if "revision" in earlier.base else ""
        raise folder.conflict(f"the base model was {earlier.base}, not {now.base}{hint}")
    if earlier.data_sha256 != now.data_sha256:
        raise folder.conflict("the samples have changed since")
    if earlier.dtype != now.dtype and not folder.is_finished:
        raise folder.conflict(f"it computed in {earlier.dtype}, and this machine would in {now.dtype}")


def _train_within_memory(
    recipe: Recipe,
    base: Checkpoint,
    data: TrainingData,
    record: TrainingRecord,
    folder: OutputFolder,
    processes: DistributedState,
) -> None:
    try:
        _train(recipe, base, data, record, folder, processes)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        if recipe.micro_batch_size:
            raise recipe.error("micro_batch_size", "Out of memory. Lower this, or set it to null.") from error
        raise UsageError(
            "Out of memory. Samples go through the model one at a time, so a smaller batch won't help. Keep "
            "load_in_4bit and gradient_checkpointing on, sample fewer frames with --video, or use a smaller model."
        ) from error


def _train(
    recipe: Recipe,
    base: Checkpoint,
    data: TrainingData,
    record: TrainingRecord,
    folder: OutputFolder,
    processes: DistributedState,
) -> None:
    if processes.is_main:
        folder.write_data(data.training)
    model, encoder = load_for_training(base, recipe, processes.device, data.mixed)
    for sample in data.mixed:
        if not sample.videos:  # Find a bad sample now. With videos, that would take as long as an epoch.
            encoder.encode(sample)
    loop = TrainingLoop(model, encoder, data.mixed, recipe, processes)
    if done := len(record.losses):
        logger.info("Resuming after step %d of %d.", done, loop.steps)
        loop.restore(folder.load_checkpoint())
    else:
        record.before = score_held_out(model, encoder, data.held_out, processes, "Held out, before")
    steps = tqdm(
        range(done, loop.steps), "Training", loop.steps, initial=done, unit="step", disable=not processes.is_main
    )
    for step in steps:
        record.losses.append(loop.step(step))
        steps.set_postfix(loss=f"{record.losses[-1]:.4f}", refresh=False)
        if processes.is_main and ((step + 1) % recipe.save_steps == 0 or step + 1 == loop.steps):
            folder.save_checkpoint(record, loop.state())
    record.after = score_held_out(model, encoder, data.held_out, processes, "Held out, after")
    if processes.is_main:
        folder.finish(record, model, encoder.processor)


def _merge(base: Checkpoint, folder: OutputFolder) -> None:
    with TemporaryDirectory(prefix=".partial-", dir=folder.path) as scratch:
        merged = Path(scratch, "merged")
        save_merged(base, find_checkpoint(str(folder.path)), merged)
        folder.write_notes(merged)
        merged.rename(folder.merged)
    logger.info("Saved the merged model in %s.", folder.merged)
