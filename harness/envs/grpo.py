"""`GRPOTasks`: single-turn tasks as the data set and the reward functions that TRL's `GRPOTrainer` takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack, get_args

import PIL.Image
from cachetools import LRUCache
from datasets import IterableDataset

from harness.api.messages import Reply, before_stop, opens_thinking
from harness.config.node import listed
from harness.envs.draws import Draws, DrawSettings, Split
from harness.envs.rollout import ChatMessage, Rollout, check_reward
from harness.task.episode import Episode
from harness.utils.errors import UsageError, unknown_name

Completion = str | Sequence[Mapping[str, Any]]
"""Text or, for a prompt of chat messages, a list with the assistant's message."""

_KEPT_SCORES = 4096


class DrawId(TypedDict):
    """Which episode a row is. The reward draws it again from this, so no row holds an answer."""

    task: str
    split: Split
    draw: int


class Row(DrawId):
    """A row of the data set. Each `{"type": "image"}` of `prompt` stands for the next of `images`."""

    prompt: list[Mapping[str, object]]
    images: list[PIL.Image.Image]
    doc_hash: str


class GRPOTasks:
    """One or more single-turn tasks, as a data set and reward functions for TRL's `GRPOTrainer`."""

    def __init__(
        self,
        tasks: str | Path | Sequence[str | Path],
        processor: Any = None,
        *,
        end_tokens: int | Sequence[int] | None = None,
        metric: str | None = None,
        **settings: Unpack[DrawSettings],
    ) -> None:
        """`tasks` are as in `--tasks`. `metric` and `settings` are as in `make_env`, and hold for all of them.

        `processor` is the model's processor or tokenizer. TRL's text of a completion lacks the special tokens, and
        doesn't say whether it was cut off, so the reward reads its tokens. A completion was cut off unless its last
        token is one of `end_tokens`, which by default are all the special tokens.
        """
        if "split" in settings:
            raise UsageError('split: Give it to the data set, as in `dataset(split="test")`.')
        if not (names := list(map(str, listed(tasks)))):
            raise UsageError("tasks: Name at least one task.")
        self._decoder = None if processor is None else _Decoder(processor, end_tokens)
        self._metric = metric
        self._draws = {
            split: {draws.task.name: draws for draws in Draws.of_each(names, {**settings, "split": split})}
            for split in get_args(Split)
        }
        self._scores: LRUCache[tuple[object, ...], dict[str, float]] = LRUCache(_KEPT_SCORES)
        for task in (draws.task for draws in self._draws["test"].values()):
            check_reward(task, metric)
            if not task.is_single_turn:
                raise UsageError(
                    f"{task.name} may take several turns, and GRPOTrainer gives one reply. Use make_env instead. If "
                    "its environment always ends after one reply, set `is_single_turn = True` in that class."
                )

    def dataset(self, split: Split = "train") -> IterableDataset:
        """Endless training rows, from each task in turn. With "test", each document of the evaluation once."""
        if split not in self._draws:
            raise UsageError(unknown_name("split", split, self._draws))
        for draws in self._draws[split].values():  # Finds a task's errors now, and not in the middle of training.
            self._rollout(draws.episode(0))
        sizes = {name: len(draws.task.doc_ids()) for name, draws in self._draws[split].items()}
        ids = IterableDataset.from_generator(_draw_ids, gen_kwargs={"sizes": sizes, "split": split})
        return _LazyRows(ids, self)

    def reward(self, part: str = "outcome") -> "Reward":
        """The reward function for the task's score, or for another of the `reward_parts` that `make_env` gives."""
        if part not in ("outcome", "format"):
            rollouts = [self._rollout(draws.episode(0)) for draws in self._draws["test"].values()]
            for rollout in rollouts:
                rollout.step("")
            known = {name for rollout in rollouts for name in rollout.reward_parts()}
            if part not in known:
                raise UsageError(unknown_name("part of the reward", part, known))
        return Reward(self, part)

    def _row(self, draw_id: DrawId) -> Row:
        episode = self._draws[draw_id["split"]][draw_id["task"]].episode(draw_id["draw"])
        messages = self._rollout(episode).messages()
        images = [part["image"] for message in messages for part in message["content"] if part["type"] == "image"]
        prompt = [_without_images(message) if images else _as_text(message) for message in messages]
        return {**draw_id, "prompt": prompt, "images": images, "doc_hash": episode.doc_hash}

    def _score(
        self, task: str, split: Split, draw: int, doc_hash: str, completion: Completion, ids: Sequence[int] | None
    ) -> dict[str, float]:
        """The parts of one completion's reward. They are kept, since each part's function asks for them."""
        if ids is not None and self._decoder is None:
            raise UsageError("Give GRPOTasks the model's `processor`, or it can't tell which completions were cut off.")
        reply = _text_of(completion) if ids is None else tuple(ids)
        if (key := (task, split, draw, doc_hash, reply)) not in self._scores:
            episode = self._draws[split][task].episode(draw) if task in self._draws[split] else None
            if episode is None or episode.doc_hash != doc_hash:
                raise UsageError(
                    f"Draw {draw} of {task} is from other settings or data. Use this GRPOTasks' dataset()."
                )
            rollout = self._rollout(episode)
            if isinstance(reply, str):
                rollout.step(reply)
            else:
                assert self._decoder is not None
                rollout.step_verbatim(self._decoder.reply(reply, episode.task.generation_kwargs))
            self._scores[key] = rollout.reward_parts()
        return self._scores[key]

    def _rollout(self, episode: Episode) -> Rollout:
        rollout = Rollout(episode, self._metric)
        if (requests := len(episode.transcript)) > 1:
            task = episode.task
            setting = '"repeats": 1' if task.config.repeats > 1 else '"choices.rotate": False'
            raise UsageError(
                f"{task.name} scores {requests} replies together, and GRPOTrainer rewards each one alone. "
                + (f"Pass set={{{setting}}}." if task.is_question else "Use make_env instead.")
            )
        return rollout


class Reward:
    """A reward function of `GRPOTasks`. TRL logs it under the name of its part."""

    def __init__(self, tasks: GRPOTasks, part: str) -> None:
        self._tasks, self.__name__ = tasks, part

    def __call__(
        self,
        completions: Sequence[Completion],
        *,
        task: Sequence[str],
        split: Sequence[Split],
        draw: Sequence[int],
        doc_hash: Sequence[str],
        completion_ids: Sequence[Sequence[int]] | None = None,
        **_: object,
    ) -> list[float | None]:
        """Score completions, given the columns of their rows. None stands for a task that doesn't have this part.

        Without `completion_ids`, each completion is taken as a whole reply.
        """
        ids = [None] * len(completions) if completion_ids is None else completion_ids
        rows = zip(task, split, draw, doc_hash, completions, ids, strict=True)
        return [self._tasks._score(*row).get(self.__name__) for row in rows]


class _LazyRows(IterableDataset):  # type: ignore[misc]
    """Rows that are shuffled before they are made. TRL shuffles in a buffer of 1,000, too many videos to hold."""

    def __init__(self, ids: IterableDataset, tasks: GRPOTasks) -> None:
        self.__dict__.update(vars(ids.map(tasks._row)))
        self._ids, self._tasks = ids, tasks

    def shuffle(self, *args: Any, **kwargs: Any) -> Self:
        return type(self)(self._ids.shuffle(*args, **kwargs), self._tasks)


@dataclass(frozen=True)
class _Decoder:
    """Turns a completion's tokens into the reply that `--model hf` would give for them."""

    processor: Any
    end_tokens: int | Sequence[int] | None

    def __post_init__(self) -> None:
        if not hasattr(self._tokenizer, "decode"):
            raise UsageError(f"processor: Give a processor or a tokenizer, not a {type(self.processor).__name__}.")

    def reply(self, ids: Sequence[int], rules: Mapping[str, Any]) -> Reply:
        ids = list(ids[: rules["max_gen_toks"]])
        has_ended = bool(ids) and ids[-1] in self._end_tokens
        text = self._tokenizer.decode(
            ids[:-1] if has_ended else ids, skip_special_tokens=False, clean_up_tokenization_spaces=False
        )
        # A stop rule doesn't count inside thinking, which the chat template may have opened.
        tags = rules.get("thinking_tags", ())
        opening = opens_thinking(self._prompt, tags)
        if (stopped := before_stop(opening + text, rules["until"], rules.get("stop_after"), tags)) is not None:
            return Reply(stopped.removeprefix(opening).strip())
        return Reply(text.strip(), finish_reason="stop" if has_ended else "length")

    @property
    def _tokenizer(self) -> Any:
        return getattr(self.processor, "tokenizer", self.processor)

    @cached_property
    def _end_tokens(self) -> set[int]:
        if self.end_tokens is not None:
            return {*listed(self.end_tokens), self._tokenizer.eos_token_id}
        return {number for number, token in self._tokenizer.added_tokens_decoder.items() if token.special}

    @cached_property
    def _prompt(self) -> str:
        """A short prompt, which ends as all do."""
        content = "Which?" if self.processor is self._tokenizer else [{"type": "text", "text": "Which?"}]
        messages = [{"role": "user", "content": content}]
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))


def _draw_ids(sizes: Mapping[str, int], split: Split) -> Iterator[DrawId]:
    for draw in count() if split == "train" else range(max(sizes.values())):
        for task, size in sizes.items():
            if split == "train" or draw < size:
                yield {"task": task, "split": split, "draw": draw}


def _without_images(message: ChatMessage) -> Mapping[str, object]:
    content = [{"type": "image"} if part["type"] == "image" else part for part in message["content"]]
    return {"role": message["role"], "content": content}


def _as_text(message: ChatMessage) -> Mapping[str, object]:
    """The chat templates of text-only models take no lists of parts."""
    text = "".join(part["text"] for part in message["content"] if part["type"] == "text")
    return {"role": message["role"], "content": text}


def _text_of(completion: Completion) -> str:
    return completion if isinstance(completion, str) else completion[-1].get("content") or ""
