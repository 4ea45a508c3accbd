"""Train a vision-language model on a task with TRL's GRPOTrainer, and plot its reward."""

import argparse
from pathlib import Path

import pandas as pd
from transformers import AutoProcessor
from trl import GRPOConfig, GRPOTrainer

import harness

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("output", type=Path)
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

processor = AutoProcessor.from_pretrained(args.model, padding_side="left")
tasks = harness.GRPOTasks(Path(__file__).with_name("tallest_bar.yaml"), processor, seed=args.seed)
config = GRPOConfig(
    args.output,
    max_steps=args.steps,  # The data set has no end.
    max_completion_length=4,
    per_device_train_batch_size=64,
    num_generations=4,
    learning_rate=1e-4,
    entropy_coef=0.1,  # Without it, the model stops trying some of the answers.
    reward_weights=[1, 0],  # The format is only logged.
    logging_steps=min(args.steps, 10),
    seed=args.seed,
    use_cpu=True,
    bf16=False,
    activation_checkpointing=False,
)
trainer = GRPOTrainer(
    args.model,
    reward_funcs=[tasks.reward("outcome"), tasks.reward("format")],
    train_dataset=tasks.dataset(),
    processing_class=processor,
    args=config,
)
trainer.train()
trainer.save_model()

names = {"rewards/outcome/mean": "Outcome: the right bar", "rewards/format/mean": "Format: any bar"}
log = pd.DataFrame(trainer.state.log_history).set_index("step")[list(names)].dropna().rename(columns=names)
axes = log.plot(xlabel="Step", ylabel="Mean reward", ylim=(0, 1.02), figsize=(6, 3.2))
axes.axhline(0.25, color="grey", linestyle="--", label="Chance")
axes.legend()
axes.figure.savefig(args.output / "reward.png", dpi=150, bbox_inches="tight")
