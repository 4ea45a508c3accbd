"""`TaskConfig` and `GroupConfig`: the one declaration of every key of a task file.

A key is a field. Its annotation gives its type, its traits and any constraint on its value, and its docstring is the
help that editors show. The JSON Schemas of task files are generated from this module.

To add a key, add a field, run `make schemas`, and read it as `task.config.your_key`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, NewType, NotRequired, Required, Self, TypedDict

from harness.api.source import Doc
from harness.config.node import ConfigNode, KeyPath

DEFAULT_FEWSHOT_SEED = 1234
MEAN_OVER_REPEATS = "mean_over_repeats"
PASS_AT_K = "pass_at_k"

FunctionName = NewType("FunctionName", str)
"""The text `!function module.name`."""


class Trait(Enum):
    """What the rest of the harness must know about a task key.

    A key with no trait is treated with the most caution: it may change the requests, runs that differ in it are not
    ranked together, and it can't be changed when saved replies are scored again.
    """

    NOT_IN_REQUESTS = auto()
    """It changes no request, so it is left out of `Task.settings_key`."""
    NOT_COMPARED = auto()
    """Runs that differ only in it are still ranked together."""
    RESCORABLE = auto()
    """`harness score --set` may change it."""
    NOT_REPLAYED = auto()
    """Its work is in the saved documents and prompts, so scoring them again doesn't need its `!function`."""
    TEMPLATE = auto()
    """Its texts are Jinja templates."""
    COLUMN = auto()
    """Its texts may be the bare names of columns."""
    FUNCTION = auto()
    """Its value may be a `!function`."""
    QUESTION_ONLY = auto()
    """A task with an `environment` must not have it."""
    SOURCE = auto()
    """It gives the documents. A task has exactly one such key."""
    SOURCE_OPTION = auto()
    """It says which documents the source gives."""
    PREPARES = auto()
    """It filters or changes the documents once they are loaded."""
    NOT_LM_EVAL = auto()
    """A task that has it was not written for lm-eval, so it gets no warning about lm-eval's defaults."""
    NULL_REMOVES = auto()
    """A null takes back the value that an included file gave."""
    NULL_ALLOWED = auto()
    """A null is a valid value, and is saved as such. For other keys, None only means that the key is absent."""


class Constraint:
    """JSON Schema keywords that a type can't express, such as `Constraint(minimum=1)`."""

    def __init__(self, **keywords: object) -> None:
        self.keywords = keywords


_OPEN = Constraint(additionalProperties=True)
_NOT_EMPTY = Constraint(minLength=1)
_ONE_OR_MORE = Constraint(minItems=1)
_ONE_CHARACTER = Constraint(minLength=1, maxLength=1)
_NAME = Constraint(
    pattern=r"^\w[\w.+-]{0,119}$", errorMessage="Expected a name of up to 120 letters, digits, and the signs _ . + -"
)
_USE_TEMPLATES = Constraint(
    errorMessage="This lm-eval key is not supported. Use Jinja templates, filter_list and metric_list."
)

_TokenCap = Annotated[int | None, Constraint(minimum=1)]
_Tag = Annotated[str, Constraint(pattern=r"\S", errorMessage='Expected a tag as text, in quotes, such as "[PLAN]".')]
_TagPair = Annotated[
    Sequence[_Tag],
    Constraint(minItems=2, maxItems=2, errorMessage='Expected pairs of tags, such as [["<plan>", "</plan>"]].'),
]


class DatasetKwargs(TypedDict, total=False):
    """The value of `dataset_kwargs`. Other keys go to `datasets.load_dataset`."""

    data_files: str | Sequence[Any] | Mapping[str, object]
    """The files or patterns of each split, as in `{test: clips.csv}`."""
    data_dir: str
    """The folder that holds the files."""
    sep: Annotated[str, _ONE_CHARACTER]
    """Another name for `delimiter`."""
    delimiter: Annotated[str, _ONE_CHARACTER]
    """The character between a CSV file's cells.

    By default, harness detects a comma, a semicolon, a tab or a bar, and reads Excel's `sep=` line.
    """
    encoding: str
    """The encoding of a CSV or JSON file, such as `cp1251`. UTF-8, UTF-16 and UTF-32 need no setting.

    harness detects Windows-1252 with the `chardetng` library, and warns with the first doubtful word. Check that word.
    A Polish, Czech or Turkish file with only a few dozen accents often passes for Windows-1252, and so can any Mac
    Roman file. Text that looks like another code page, or mixes two, is an error.
    """
    field: str
    """The key of a JSON file that holds the rows."""
    key_columns: Annotated[Sequence[Annotated[str, _NOT_EMPTY]], Constraint(minItems=1, uniqueItems=True)]
    """For a JSON file of objects keyed by id: the column that gets each level's key, outermost first.

    The last key may hold a row, a list of rows, or a plain value. With `[video]`, `{"v1": 3}` gives the columns `video`
    and `value`. A single level of rows needs no setting: each key becomes the column `id`, unless the row has one.
    """


class MediaConfig(TypedDict, total=False):
    """The value of `media`."""

    repo: Annotated[str, Constraint(pattern=r"^[\w.-]+/[\w.-]+$", errorMessage="Expected a Hub id, as in org/name.")]
    """The Hub data set that holds the media. The default is `dataset_path`."""
    revision: Annotated[str, _NOT_EMPTY]
    """Its branch, tag or commit. If the table is in the same repository, the default is the table's revision."""
    path: Annotated[str | None, _NOT_EMPTY]
    """A local copy to use instead of the Hub: a clone with its archives, or a folder of unpacked files.

    The questions are read from the clone too, if its folder has the repository's name or the Hub can't be reached.
    """
    archives: Sequence[Annotated[str, _NOT_EMPTY]]
    """Patterns of the zips and tars to search, such as `videos*.zip`. By default, all are searched."""
    folders: Annotated[Sequence[str], _ONE_OR_MORE]
    """Folders to put before a document's path, tried in order. "" tries the path alone."""
    extensions: Sequence[Annotated[str, Constraint(pattern=r"^\.\w+$", errorMessage="Expected one such as .mkv.")]]
    """File extensions to try in order, if the name is not found as it is."""


class SourceConfig(TypedDict):
    """The value of `doc_source`."""

    type: str
    """The name of a source, or a `!function` that names its class. The other keys are the source's settings.

    These generate documents: `shell_game`, `puzzles`, `game_episodes`, `game_states` and `seeds`. These read published
    data: `vetbench`, `perception_test`, `vsbench` and `vre_published`.
    """


class EnvironmentConfig(TypedDict):
    """The value of `environment`."""

    type: str
    """The name of an environment, or a `!function` that names its class. The other keys are its settings.

    harness has `gymnasium`, `hidden_rule`, `game_decision`, `game_reasoning`, `game_perception`, `vsbench_reasoning`
    and `vsbench_perception`.
    """


class ChoicesConfig(TypedDict, total=False):
    """The value of `choices`."""

    drop_empty: bool
    """Leave out empty options. A target's letter or index refers to the list before they were left out."""
    lettered: bool
    """The options already have labels, such as "A." or "(1)". harness removes them.

    The options may be a list, such as `["A. red", "B. blue"]`, or one text, such as `Which? (A) red (B) blue`. From a
    text, templates get the question as `stem`, and the lines below the last option as `after_options`. With `rotate`,
    the text's column then holds only the stem.

    A label is `(A)`, `[A]`, `A)`, `A.`, `A:` or `A -`, in either case, or its full-width form. Numbers from 0 or 1 work
    too, but a text that has both kinds is split at the letters. A word may come first, as in `Option 1:`. If each
    option starts a line, this may be any word. Otherwise it must be option, choice, caption, sentence, statement,
    description, answer, image, video or clip.

    Labels that repeat, skip one, or can't be told from the options are an error.
    """
    target: Literal["index", "index_from_1", "letter", "text"]
    """How the targets name an option. `index` counts from 0. By default, harness detects this.

    You must set it in two cases:

    - A target could mean two options, as `1` does among `["1", "2", "3"]`.
    - No index in the whole column is 0, and one equals the number of options. `--limit` doesn't change this check.

    If no index is 0 and none is too large, harness counts from 0 and warns. With `text`, an empty target matches an
    empty option.
    """
    rotate: bool
    """Ask each question once with each option first, and add the metric `circular`.

    The question still counts as one sample. Each metric is averaged over the rotations. `circular` is 1 if the first
    metric was 1 in every rotation. List `circular` first to make it the task's score.

    With n options, chance is 1/n for the average and 1/nⁿ for `circular`. A model that always picks the same text gets
    1/n on both. Don't rotate options such as "both A and B". It is an error if the prompt doesn't change with the
    options.
    """


class ClipConfig(TypedDict, total=False):
    """The value of `clip`."""

    start: str | float
    """Where the clip starts. The default, also for an empty value, is the video's start.

    A start outside the video fails the sample.
    """
    end: str | float
    """Where the clip ends. The default, also for an empty value, is the video's end.

    An end up to 2 s after the video's end is read as the video's end. A later one fails the sample.
    """


class VideoConfig(TypedDict, total=False):
    """The value of `video`."""

    fps: Annotated[float | None, Constraint(exclusiveMinimum=0, maximum=1000)]
    """Take a frame every 1/fps seconds, and the last frame."""
    max_frames: Annotated[int | None, Constraint(minimum=1)]
    """The most frames to take. If `fps` gives more, this many are spread evenly from the first frame to the last."""
    pick: Literal["nearest", "playing", "linspace"]
    """Which frame to take at each sampling time. The default is `nearest`.

    - `nearest`: the nearest frame. The model is told that frame's own time. No frame is taken twice, and
      `max_frames: 1` takes the middle frame.
    - `playing`: the frame on the screen at each sampling time, and at the clip's very end. The model is told the
      sampling times. A frame can repeat.
    - `linspace`: `min(max_frames, floor(duration * fps))` evenly spaced frame indices, rounded down, as in lmms-eval's
      `read_video`. No frame is taken twice, although lmms-eval's `load_video_decord` repeats frames of a short clip.
    """
    max_pixels: Annotated[int | None, Constraint(minimum=1)]
    """The most pixels in one frame. Larger frames are scaled down (bicubic), and keep their aspect ratio.

    The samples file records the size as `scaled_to`, and `--dry_run` uses it to count tokens.
    """
    total_pixels: Annotated[int | None, Constraint(minimum=1)]
    """The most pixels in all the sampled frames of one video together. More frames thus mean smaller frames."""
    decoder: Literal["pyav", "decord"]
    """The library that decodes the frames. The default is `pyav`.

    `decord` needs the extra of that name, and makes `linspace` the default `pick`. Use it only if you need decord's own
    colour conversion. In our tests, `pick: linspace` alone gives the same pixels for ordinary 8-bit video, and is
    faster.

    decord2 3.4's `get_batch` returns wrong frames for some files. So harness steps from each key frame instead, and
    compares every frame with PyAV's. The sample fails if the two differ clearly, or if they count different numbers of
    frames, as in a trimmed MP4. In a nearly still scene, this check can miss a wrong frame.
    """
    control: Literal["first_frame", "last_frame", "shuffled", None]
    """Hide the motion on purpose: send only one frame, or the sampled frames in a seeded random order."""
    folder_fps: Annotated[float | None, Constraint(minimum=0.001, maximum=1000)]
    """The frame rate of a video that is a folder of images, such as `1.jpg`, `2.jpg` and so on.

    The folder becomes one lossless video in the cache. The images are ordered by the numbers in their names, and are
    `1 / folder_fps` seconds apart even if numbers are missing. Hidden files, other kinds of file and images without a
    number are ignored. Two series in one folder are an error. An image of another size is fitted to the first, with
    black bars.
    """


class GenerationKwargs(TypedDict, total=False):
    """The value of `generation_kwargs`. Other keys go to the model, which may refuse them."""

    max_gen_toks: _TokenCap
    """The most tokens in a reply. A reply that reaches this cap is truncated, and counts as wrong.

    Unlike lm-eval, harness has no default cap of 256 tokens. A file that uses only lm-eval's keys, filters and metrics
    gets a warning if it sets no cap. Write `max_gen_toks: null` to confirm that you want none.
    """
    max_new_tokens: _TokenCap
    """Another name for max_gen_toks."""
    max_tokens: _TokenCap
    """Another name for max_gen_toks."""
    max_completion_tokens: _TokenCap
    """Another name for max_gen_toks."""
    until: Annotated[str | Sequence[Annotated[str, _NOT_EMPTY]], _NOT_EMPTY]
    """Stop strings. There are none by default.

    Unlike lm-eval, harness doesn't stop at a blank line. A file that uses only lm-eval's keys, filters and metrics gets
    a warning if it sets no stops. Write `until: []` to confirm that you want none.
    """
    stop_after: Annotated[str | None, _NOT_EMPTY]
    """A regular expression. The reply ends with its first match, which is kept."""
    thinking_tags: Sequence[_TagPair] | None
    """More pairs of tags that mark thinking, as in `[["<plan>", "</plan>"]]`.

    harness already knows `<think>`, `<thinking>`, `<thought>`, `<reasoning>`, `◁think▷`, `[THINK]`, `<seed:think>`,
    `<|begin_of_thought|>`, `<|START_THINKING|>`, and the channels `<|channel|>analysis` and `<|channel>thought`. These
    also count in upper, lower and title case. Everything up to the last closing tag is removed, and so is an unclosed
    block. If nothing follows the thinking, the text before it is the answer.

    The tags are not sent to the model, so saved replies are reused after you add some. A task with `until` or
    `stop_after` is the exception. There, a saved reply without the new closing tag may have been cut inside its
    thinking, so it is requested again.

    An older release may have cut a reply at `until` inside one of the known tags. Such a reply is reused as it is. Run
    with `--fresh` to request it again.
    """
    do_sample: bool
    """Whether to sample. By default, true if `temperature` is above 0."""
    temperature: Annotated[float, Constraint(minimum=0)]
    """The sampling temperature. 0 is greedy."""
    top_p: Annotated[float, Constraint(exclusiveMinimum=0, maximum=1)]
    """Sample from the likeliest tokens whose probabilities add up to this."""
    top_k: Annotated[int, Constraint(minimum=0)]
    """Sample from this many of the likeliest tokens."""
    min_p: Annotated[float, Constraint(minimum=0, maximum=1)]
    """Leave out tokens below this share of the likeliest one's probability."""
    repetition_penalty: Annotated[float, Constraint(exclusiveMinimum=0)]
    """Above 1, tokens that were used become less likely."""


class SubtitleWording(TypedDict, total=False):
    """The keys of `subtitles` that a prompt variant may change."""

    place: Annotated[Literal["before", "between"], Constraint(default="before")]
    """`before` puts all the subtitles after the video and before the question. `between` puts them among the frames.

    With `between`, the frames are sent as pictures, and each subtitle lasts at least 1 s. A subtitle follows the last
    frame at or before the middle of its time.
    """
    heading: str
    """A template for a line before the subtitles. It is left out if there is no text to put under it."""
    if_missing: str
    """The text to show if the subtitle file is absent or empty. The text may be empty too.

    Set it to allow such videos. The results count them, and the run warns.
    """


class SubtitlesConfig(SubtitleWording, total=False):
    """The value of `subtitles`."""

    file: Required[Annotated[str, _NOT_EMPTY]]
    """A column or a template that names the subtitle file. harness looks for it where it looks for the video.

    The file may be SRT, WebVTT or LongVideoBench's JSON, of up to 16 MiB. Styling is removed.
    """
    offset: str | float
    """Seconds to subtract from the file's times: a column, a template or a number. A `clip` needs no offset."""


class PromptVariant(TypedDict, total=False):
    """One entry of `prompts`."""

    system_instruction: str
    """Replaces the task's `system_instruction`. An empty text removes it."""
    subtitles: SubtitleWording
    """Changes single keys of the task's `subtitles`, if it has any."""
    description: str
    """Replaces the task's `description`."""
    doc_to_text: str
    """Replaces the task's `doc_to_text`."""
    environment: Mapping[str, object]
    """Changes single keys of the task's `environment`."""
    generation_kwargs: GenerationKwargs
    """Changes single keys of the task's `generation_kwargs`."""


class FewshotConfig(TypedDict, total=False):
    """The value of `fewshot_config`."""

    sampler: Literal["default", "first_n"]
    """`default` draws the examples at random, and `first_n` takes the first ones.

    The draws are those that lm-eval makes in one process. `--limit` and the number of processes don't change them.
    """
    seed: Annotated[int, Constraint(default=DEFAULT_FEWSHOT_SEED)]
    """The seed of the default sampler. `--seed` doesn't change it."""
    split: str | None
    """Replaces fewshot_split."""
    samples: Annotated[
        Sequence[Doc] | FunctionName,
        Constraint(errorMessage="Expected a list of documents, each a mapping of columns to values."),
    ]
    """The examples as a list of documents, or a `!function` without arguments that returns such a list.

    They are used as written, without `doc_filter` or `derived_columns`.
    """
    process_docs: FunctionName
    """Replaces the task's own, for the examples."""
    doc_to_text: str | None
    """Replaces the task's own, for the examples."""
    doc_to_target: str | int | Sequence[Any] | None
    """Replaces the task's own, for the examples."""
    doc_to_choice: str | Sequence[Any] | Mapping[str, object] | None
    """Replaces the task's own, for the examples."""
    gen_prefix: str | None
    """Replaces the task's own, for the examples."""
    target_delimiter: str
    """Replaces the task's own, for the examples."""
    fewshot_delimiter: str
    """Replaces the task's own, for the examples."""


class FilterStepConfig(TypedDict):
    """One step of a filter pipeline. Other keys are the filter's options."""

    function: str
    """The filter's name, such as `choice`, `number`, `json`, `regex` or `take_first`. Other keys are its settings.

    These filters of lm-eval work as they do there: `regex`, `regex_pos`, `remove_whitespace`, `lowercase`, `uppercase`,
    `map`, `format_span`, `multi_choice_regex`, `take_first`, `take_first_k` and `majority_vote`.

    A `!function` gets the step's other keys, and returns an object with `apply(resps, docs)`. Or write
    `function: custom` and a `!function` under `filter_fn`. That function gets `(resps, docs)` for one document at a
    time, and returns the filtered replies.
    """
    group_select: NotRequired[int]
    """For regex: which match, with -1 for the last."""
    when: NotRequired[str]
    """Run this step only on the documents for which this is true, as in `{{ kind == 'count' }}`.

    A document that skips the `choice` filter needs no options. It can't be guessed, so the task then has no chance
    level. A breakdown still has one if all its documents have options.
    """


class PipelineConfig(TypedDict):
    """One entry of `filter_list`."""

    name: Annotated[str, _NOT_EMPTY]
    """The pipeline's name, which is shown beside its scores."""
    filter: Annotated[Sequence[Annotated[FilterStepConfig, _OPEN]], _ONE_OR_MORE]
    """The steps, in order."""


class MetricConfig(TypedDict, total=False):
    """One entry of `metric_list`. Other keys are the metric's options."""

    metric: Required[str]
    """The metric's name, such as `exact_match`, `number_match` or `iou`. Other keys are its settings.

    lm-eval's `bleu`, `chrf`, `chrf++`, `ter`, `mcc` and `f1` are computed over all the answers together. `f1` needs
    targets that are 1 and 0, yes and no, or true and false. The first of each pair is the positive class, and any other
    answer is wrong. `f1` can't follow the `choice` filter.

    `mean_over_repeats`, `pass@4` and `pass_at_k` are for tasks with `repeats`.

    A `!function` gets `references=[target], predictions=[answer]` and the settings, or else the one argument
    `[target, answer]`. It returns the document's value.
    """
    name: Annotated[str, _NOT_EMPTY]
    """The name in the results. By default, the metric's name and any settings that set it apart, as in `iou@0.5`."""
    when: str
    """Score only the documents for which this is true.

    Entries with the same `name` form one metric, and the first entry that applies scores the document. The task's first
    metric must cover every document. Later metrics may cover only some.
    """
    aggregation: Annotated[str, Constraint(default="mean")]
    """How the documents' values become a score: `mean`, `nanmean`, `median`, or a `!function` of the list of values.

    Only a mean has an interval, a chance level, a test against chance and paired differences. `bleu`, `chrf`, `chrf++`,
    `ter`, `mcc` and `f1` have their own aggregation, which only a `!function` can replace.
    """
    macro_average: Annotated[str | Sequence[str], _NOT_EMPTY, Constraint(minItems=1, maxItems=4, uniqueItems=True)]
    """Score each value of this breakdown, and take their mean. With [outer, inner], the inner is averaged first."""
    macro_weights: Mapping[str, Annotated[float, Constraint(minimum=1e-9, maximum=1e9)]]
    """The weight of each value of the outermost breakdown of macro_average. They are scaled to sum to 1."""
    hf_evaluate: Annotated[
        Literal[False], Constraint(errorMessage="hf_evaluate is not supported. Call it from a !function.")
    ]
    """Not supported."""
    tolerance: Annotated[float, Constraint(minimum=0)]
    """For `number_match`: the allowed error, in the target's unit."""
    relative_tolerance: Annotated[float, Constraint(minimum=0)]
    """For `number_match`: the allowed error, as a share of the target. 0.05 is 5%."""
    higher_is_better: bool
    """False for a measure of error."""
    ignore_case: bool
    """Compare in lower case."""
    ignore_punctuation: bool
    """Compare without punctuation."""
    ignore_numbers: bool
    """Compare without digits."""
    regexes_to_ignore: Sequence[str]
    """Their matches are removed before comparing."""


class JudgeConfig(TypedDict, total=False):
    """The value of `judge`."""

    prompt: Required[str]
    """A template for the judge. It gets the columns, `reply` without its thinking, and `choices` as they were asked.

    A judge that grades also gets `target`. With `reads`, it gets neither `target` nor the target's column. Marks such
    as `<video>` in a reply get a space, so that they stay text.
    """
    reads: Literal["unparsed", "all"]
    """Make the judge extract the answer instead of grading. Without this key, it grades for the metric `judge`.

    `unparsed` sends it the replies in which the first filter finds no answer, and `all` sends it every reply. The
    judge's answer goes through the first filter, and into any submission file. Other filters get the model's own reply.
    If the judge says `NO ANSWER`, the reply is wrong.
    """
    grades: Annotated[Mapping[str, Annotated[float, Constraint(minimum=0, maximum=1)]], Constraint(minProperties=2)]
    """The verdicts that the judge chooses from, with their scores. Add more for partial credit.

    The default is `{correct: 1, incorrect: 0}`.
    """
    model: Annotated[str | None, _NOT_EMPTY]
    """The judge's model, as `--model` takes it. Leave it out of a task that you share.

    `--set judge.model=NAME` gives it, and changes only the tasks that have a judge. In a study or in `simple_evaluate`,
    give it under `set`.
    """
    model_args: Mapping[str, object]
    """The judge's arguments, as `--model_args` takes them."""
    gen_kwargs: GenerationKwargs
    """The judge's generation settings, which override its preset's. The default is greedy, up to 2,048 tokens."""


class SubmissionConfig(TypedDict, total=False):
    """The value of `submission`. With neither `id` nor `group_by`, the file is a list of the values."""

    file: Required[
        Annotated[
            str,
            Constraint(
                pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}\.json(?![\s\S])",
                errorMessage="Expected a name such as answers.json, of letters, digits and _ . + -, with no folder.",
            ),
        ]
    ]
    """The file's name. It is written under the run's output folder."""
    value: Required[str | Sequence[Any] | Mapping[str, object]]
    """A template, or a mapping or list of them. A single {{ expression }} keeps its type.

    They get the columns, and the answer as `prediction`: an option's letter, or the text of an open answer. An option
    is also given as `prediction_index`, from 0, and as `prediction_text`.
    """
    id: Annotated[str, _NOT_EMPTY]
    """A column or a template. The file is then an object from each id to its value."""
    group_by: Annotated[str, _NOT_EMPTY]
    """A column or a template. The file is then an object from each of these to a list of values."""
    unparsed: str | float | Sequence[Any] | Mapping[str, object] | None
    """Written in place of `value` where a reply has no answer. Without it, such a document is left out."""


class AggregateMetricConfig(TypedDict, total=False):
    """One entry of `aggregate_metric_list`."""

    metric: Required[str]
    """A metric that all the tasks have."""
    aggregation: Annotated[str, Constraint(enum=["mean"])]
    """Only `mean` is supported."""
    weight_by_size: Annotated[bool, Constraint(default=True)]
    """Weight each task by its number of documents. With false, all tasks count equally."""
    filter_list: str | Sequence[str]
    """The names of the pipelines to average. By default, every pipeline that all the tasks have."""
    higher_is_better: bool
    """False for a measure of error."""


# `from` is a keyword, so this one can't be written as a class.
ContrastConfig = TypedDict(
    "ContrastConfig",
    {
        "from": Annotated[str, Constraint(description="The task whose score is subtracted.")],
        "to": Annotated[str | float, Constraint(description="A task, or a fixed score.")],
        "metric": NotRequired[Annotated[str, Constraint(description="By default, the first of `from`.")]],
    },
)


class Metadata(TypedDict, total=False):
    """The value of `metadata`. Other keys are the author's notes."""

    version: float | str
    """Raise it whenever a change can move scores."""


@dataclass(frozen=True, kw_only=True)
class _Config:
    spec: ConfigNode = field(repr=False)
    """The same settings as they were written, with their places. Use it for error messages, hashes and saving."""

    @classmethod
    def from_spec(cls, spec: ConfigNode) -> Self:
        """Read the declared keys of `spec`, which the caller has checked against the schema."""
        names = _field_names(cls)
        return cls(spec=spec, **{names[key]: value for key, value in spec.data.items() if key in names})


@dataclass(frozen=True, kw_only=True)
class TaskConfig(_Config):
    """The keys of a task file. lm-eval's keys keep their meaning.

    A template is Jinja text with the document's columns as variables. An undefined name is an error, and so is printing
    an empty value. There are two extra filters: `regex_replace` and `lettered`. `lettered` writes a list as `(A) ...`
    lines, and `lettered('A. ')` as `A. ...` lines. Templates run in a sandbox, without access to Python or to your
    files. The sandbox doesn't limit the time that one regular expression takes.

    A template may write 1,000,000 characters, and make 1,000,000 calls and loop iterations. A macro call counts as 10.
    It may build values of 10,000,000 characters each, and 100,000,000 in all. Each item of a list or mapping counts as
    10 characters, plus its content. A product or a power may have 4,000 digits.

    Unlike in lm-eval, a single word or a near miss of a column's name is an error, not a constant. For a constant,
    write `"{{ 'yes' }}"`. These features of lm-eval are refused by name: `loglikelihood_rolling`, `class`,
    `use_prompt`, `unsafe_code`, `doc_to_audio`, `hf_evaluate`, `bypass`, `fewshot_indices`, sampler classes, and any
    aggregation of a group other than `mean`.

    For completion and checks in an editor with yaml-language-server, start the file with
    `# yaml-language-server: $schema=PATH/schemas/task_file.schema.json`, as `harness new` does. Add `!function` to the
    editor's `yaml.customTags`.
    """

    task: Annotated[str, _NAME, Trait.NOT_COMPARED] = ""
    """The name that --tasks selects."""
    task_alias: Annotated[
        str | None, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.RESCORABLE, Trait.NULL_REMOVES
    ] = None
    """The name shown in the table."""
    about: Annotated[str, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = ""
    """One line that `harness ls` shows. No model sees it, and a file that includes this one doesn't inherit it."""
    tag: Annotated[str | Sequence[str], Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = ()
    """One or more tags. Giving a tag to `--tasks` selects its tasks. A tag has no joint score."""
    include: str | Sequence[str] = ()
    """One or more files whose keys this file starts from. A key replaces the included one whole.

    Includes may be 16 files deep, and may not form a cycle. A file without a `task` or `group` key is not a task by
    itself, and serves only for this.
    """

    # The documents.
    dataset_path: Annotated[str | None, _NOT_EMPTY, Trait.SOURCE] = None
    """`csv`, `json`, a Hub data set or a folder. It is the `path` of `datasets.load_dataset`.

    A Hub data set, or a folder such as `DatasetDict.save_to_disk` writes, has the types that `datasets` gives it.

    A local CSV file may have up to 20 rows of titles and notes above its header. The header is the first row that names
    the most of the task's columns. Blank rows and repeated headers are skipped, and so are spaces before a cell. `007`,
    `true`, `None` and `NA` are text. A column becomes numbers only if that keeps every value as written, so `1,5` and
    `1.50` are text too.

    A row longer than the header, two columns with one name, a Markdown fence, and a spreadsheet's own file format are
    errors. So are these, which would change the score:

    - A row of totals: the last row, if its only text is a word such as `Total`, and one of its numbers is the sum of
      its column.
    - A row of units: the first row, if it has no digits and fills only columns of numbers.
    - A formula's error, such as `#DIV/0!`, among targets that are numbers.
    - A target such as `1.500` or `1,500` in a file with semicolons, unless another target shows whether it means 1500
      or 1.5. Set `thousands` or `decimal` in `dataset_kwargs`.

    A local JSON file holds a list of objects, one object on each line, or objects keyed by id. `NaN` is an empty value.
    So is `Infinity`, with a warning. Comments and trailing commas are errors. A repeated key is an error if the task
    reads it. Otherwise its last value counts, with a warning.

    A column's name may differ in case, and have spaces or hyphens for underscores. `{{ first_option }}` thus finds
    `First Option`, and the document gets both names. If two columns fit, neither is chosen.
    """
    dataset_name: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """The `name` of datasets.load_dataset: one configuration of the data set."""
    dataset_kwargs: Annotated[DatasetKwargs | None, _OPEN, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """Further arguments of `datasets.load_dataset`. Relative paths, also of media, start at the file with this key.

    harness reads local CSV and JSON files itself. Each of these options does what it names, and changes no other value:

    - `sep`, `delimiter`, `quotechar`, `escapechar`, `doublequote`, `quoting`, `skipinitialspace`: how a CSV file is
      split into cells.
    - `na_values`, `keep_default_na: true`: words that mean an empty cell, except in the target's column.
    - `keep_default_na: false`, `na_filter: false`: an empty cell is empty text, which a template may print.
    - `true_values`, `false_values`: a column of only these words becomes true and false, except the target's column.
    - `thousands`, `decimal`: a column of numbers with these marks becomes numbers.

    Options about loading, such as `cache_dir`, `token` and `trust_remote_code`, have no effect on a local file. With
    any other option, such as `skiprows`, `nrows` or `column_names`, `datasets` splits the file. It expects the header
    first, UTF-8 and commas, unless options say otherwise.

    `datasets` also reads compressed and remote files. CSV values are then the same as above. In JSON, it may turn `3`
    into `3.0` or a date into a time, and harness warns of that.
    """
    # A request holds the digests of its media, wherever they were found.
    media: Annotated[
        MediaConfig | None, Trait.SOURCE_OPTION, Trait.NOT_IN_REQUESTS, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES
    ] = None
    """Find media by name in a Hub repository or a local copy, loose or in archives. `{}` searches `dataset_path`.

    Leading folders don't matter: `data/a.mp4` finds `set/data/a.mp4`, or `a.mp4` in `data.zip`. A loose file at the
    exact path comes first, and `set/a.mp4` comes before `set/old/a.mp4`. Any other name that fits two different files
    stops the run.

    What is downloaded depends on how the media are stored:

    - Loose files: only the needed files, to `HF_HUB_CACHE`.
    - Zips: each zip's list of members, and then the needed members, to `HARNESS_CACHE`.
    - A tar, whole or split (`videos.tar.part.aa`): every member's header, in one request each, and then the needed
      members.
    - A compressed tar (`videos.tar.gz.00`): all of it, but only if a name is found nowhere else.
    """
    test_split: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """The split to score."""
    validation_split: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """The split to score if there is no `test_split`."""
    training_split: Annotated[str | None, Trait.NULL_ALLOWED] = None
    """The split that few-shot examples come from, if there is no `fewshot_split`."""
    fewshot_split: Annotated[str | None, Trait.NULL_ALLOWED] = None
    """The split that few-shot examples come from."""
    explode: Annotated[str | None, _NOT_EMPTY, Trait.PREPARES, Trait.COLUMN, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = (
        None
    )
    """A column of lists. Each item becomes a document, with the row's other columns and the item's own keys.

    It works on any table, after `process_docs` and before `doc_filter`. A row with an empty list gives no document.
    """
    doc_filter: Annotated[str | None, Trait.PREPARES, Trait.TEMPLATE, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = None
    """Keep only the documents for which this is true, as in `{{ kind == 'count' }}`.

    The kept documents are numbered from 0, and `--limit` counts them. A filter that keeps every document gets a
    warning. The filter reads every document, which unpacks any embedded media into the cache.

    With a `doc_source`, `harness validate` runs the source's own checks on the kept documents. With `process_docs`, it
    runs them on all documents.
    """
    derived_columns: Annotated[Mapping[str, str], Trait.PREPARES, Trait.TEMPLATE, Trait.NOT_LM_EVAL] = field(
        default_factory=dict
    )
    """Templates that add or replace columns, in order, after `doc_filter`.

    A template that is a single `{{ expression }}` keeps its type, so it can give a list or a number.
    """
    custom_dataset: Annotated[
        FunctionName | None, Trait.SOURCE, Trait.FUNCTION, Trait.NOT_REPLAYED, Trait.NULL_REMOVES
    ] = None
    """A `!function` that returns the splits by name. It gets `metadata` and `dataset_kwargs` as keyword arguments."""
    process_docs: Annotated[
        FunctionName | None, Trait.PREPARES, Trait.FUNCTION, Trait.NOT_REPLAYED, Trait.NULL_REMOVES
    ] = None
    """A `!function` that gets a `datasets.Dataset` and returns another. It runs before `doc_filter`.

    Images and videos are paths in that data set.
    """
    doc_source: Annotated[SourceConfig | None, _OPEN, Trait.SOURCE, Trait.NOT_LM_EVAL] = None
    """A generator of documents, in place of dataset_path."""

    # What is asked.
    environment: Annotated[EnvironmentConfig | None, _OPEN, Trait.RESCORABLE, Trait.NOT_LM_EVAL] = None
    """The rules of a task with several steps, in place of the `doc_to_*` keys."""
    system_instruction: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = ""
    """A column or a template, sent as a system message. An empty text sends none.

    For a local model without a system role, it starts the user's message.
    """
    subtitles: Annotated[
        SubtitlesConfig | None, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.NULL_REMOVES
    ] = None
    """Show the subtitles that are on the screen in the sampled frames.

    A subtitle is shown if a sampled frame falls in its time, `[start, end)`. The model must then get exactly those
    frames. So a provider is never sent the video file, and `hf` refuses a prompt that is too long instead of dropping
    frames. Subtitles are ordinary text, both in the samples file and for your own `Model`.
    """
    description: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NULL_REMOVES] = ""
    """A column or a template that starts the prompt, before any few-shot examples and `doc_to_text`."""
    doc_to_text: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.FUNCTION] = ""
    """The question: a column, a template, or a `!function` of the document."""
    doc_to_target: Annotated[
        str | int | Sequence[Any] | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.FUNCTION,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = None
    """The correct answer: a column, a template, a number, a list of accepted answers, or a `!function` of the document.

    With `doc_to_choice`, a target is an index from 0, a letter, or an option's text with or without its label. `true`
    and `false` also match the options `yes` and `no`. After the `choice` filter, the target is compared as a letter.
    Otherwise it is compared as the option's text. Unlike in lm-eval, spaces around a target are optional.

    A target may also start as one option does and add words, such as `Lifting a heavy box` for the option
    `Lifting the box`. That option is then correct, with a warning, unless the added words deny, compare or count. Any
    other target that fits no option is an error.

    A target on which no reply can score 1, such as `2 - 6` after the `number` filter, fails `harness validate`. A run
    only warns of it.
    """
    doc_to_choice: Annotated[
        str | Sequence[Any] | Mapping[str, object] | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.FUNCTION,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = None
    """The options, up to 26: a column, a template that gives a list, or a `!function` of the document.

    It may also be a list of constants or templates, or a mapping. A mapping gives its values, ordered by key if the
    keys are letters. In a CSV cell, write a JSON or Python list.

    A question with one option, an empty option or a repeated option is asked as written, with a warning. If the correct
    option appears twice, either is accepted.
    """
    choices: Annotated[ChoicesConfig | None, Trait.RESCORABLE, Trait.NOT_LM_EVAL] = None
    """How the options of `doc_to_choice` are read and asked.

    Templates get the options as `choices`. If a column has that name and the task lacks this key, they get the column
    instead.
    """
    clip: Annotated[ClipConfig | None, Trait.TEMPLATE, Trait.COLUMN] = None
    """The part of the video to show. Each time is a column, a template or a constant, in seconds or `[hh:]mm:ss`.

    harness cuts the clip out as a file of its own, so no model can get more of the video. The clip holds the frames
    that are on the screen in that time, and its times count from 0. It is H.264 at CRF 16, without sound. An odd width
    or height is stretched by one pixel.
    """
    doc_to_image: Annotated[
        str | Sequence[str] | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.FUNCTION,
        Trait.NULL_REMOVES,
    ] = None
    """The images: a column, a template, a list of these, or a `!function` of the document.

    Images go before the text, or to its `<image>` marks. They are given in the same ways as videos. An image may be in
    any format that Pillow reads, except PostScript. It is rotated by its EXIF tag and converted to RGB, with white
    behind anything transparent.
    """
    doc_to_video: Annotated[
        str | Sequence[str] | None, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.FUNCTION, Trait.NOT_LM_EVAL
    ] = None
    """The videos: a column, a template, a list of these, or a `!function` of the document.

    Videos go before the text, or to its `<video>` marks. Each value is one of these:

    - A path, such as `clips/door.mp4`. It may have spaces, accents in either Unicode form, backslashes, `~`, and the
      quotes of Windows' "Copy as path". URLs are refused.
    - A path into a zip: `clips.zip/door.mp4` or `zip://door.mp4::clips.zip`. The member must be stored or deflated, and
      not encrypted. Above 256 MiB, it may be at most 100 times its packed size.
    - A `datasets` Video or Image column, of bytes or paths. Neither torchcodec nor decord is needed.
    - Base64 or a `data:` URI, or a list of them. The samples file holds a digest in its place. For a cell over 1 MB,
      name the column without `{{ }}`.
    - A folder of images, with `video.folder_fps`.

    A video may be MP4, MOV, WebM, Matroska, AVI, GIF, APNG, MPEG, FLV, Ogg or ASF. Odd sizes and single frames are
    fine. Rotation and non-square pixels are applied, but HDR is not tone-mapped. A provider that takes the file itself
    decodes it in its own way.
    """
    numbered_marks: Annotated[bool, Trait.QUESTION_ONLY, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = True
    """Put each image or video after its first numbered mark: `<image 2>`, `<image_2>` or `<image2>`.

    The mark stays in the text as a label, also in options. A picture's number is the one that ends its column's name,
    or else its place in the list. A picture without a mark goes first. A mark without a picture gets a warning.

    With false, the marks are plain text and all the pictures go first. The first release did that, so false also reuses
    the replies that it saved.
    """
    video: VideoConfig = field(default_factory=VideoConfig)
    """How frames are sampled. With neither `fps` nor `max_frames`, 32 frames are spread over the clip.

    Each frame's time is its own timestamp, so a variable frame rate or a wrong frame count in the header does no harm.
    For H.264, HEVC, VP9 and AV1 in MP4, MOV, MKV or WebM, harness reads these times from the container, and checks each
    decoded frame against them. Other files, and any that fail the check, are decoded whole.
    """
    prompts: Annotated[Mapping[str, PromptVariant], Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.NOT_LM_EVAL] = (
        field(default_factory=dict)
    )
    """Named variants of the prompt, chosen with --prompt."""
    output_type: Annotated[
        Literal["generate_until", "multiple_choice", "loglikelihood"],
        Constraint(
            errorMessage="Expected generate_until, multiple_choice or loglikelihood. "
            "loglikelihood_rolling is not supported."
        ),
    ] = "generate_until"
    """What to score: a generated reply, the likeliest option of `doc_to_choice`, or the target's log-likelihood.

    The last two need a model that gives log-likelihoods, such as `--model hf`.
    """
    num_fewshot: Annotated[int | None, Constraint(minimum=0, maximum=1000), Trait.NULL_ALLOWED] = None
    """The number of solved examples before each question.

    They go between `description` and the question, in the one user message. Each has its media, its text,
    `target_delimiter`, its answer and `fewshot_delimiter`. An option is shown as a letter if the task has the `choice`
    filter, and otherwise as its text.

    They come from the first of these that exists: `fewshot_split`, `fewshot_config.samples`, `training_split`,
    `validation_split`, and the scored documents.

    A question is never its own example, nor is a document with the same text, options and media paths. lm-eval leaves
    out only an equal document, and only if `fewshot_split` is `test_split`.
    """
    fewshot_config: Annotated[FewshotConfig, Trait.NOT_REPLAYED, Trait.NULL_REMOVES] = field(
        default_factory=FewshotConfig
    )
    """Where the examples come from, and the keys in which they differ from the question."""
    target_delimiter: str = " "
    """The text between an example and its answer. With `multiple_choice`, also between the question and each option."""
    fewshot_delimiter: str = "\n\n"
    """The text after each few-shot example."""
    gen_prefix: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NULL_REMOVES] = ""
    """Text that ends the user's message. In lm-eval it starts the model's reply, so harness warns of it."""
    # Not compared, since generation settings count as part of the model, as a preset's do.
    generation_kwargs: Annotated[GenerationKwargs, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = field(
        default_factory=GenerationKwargs
    )
    """The token cap, stop strings and sampling. Decoding is greedy by default."""
    repeats: Annotated[int, Constraint(minimum=1, maximum=1000), Trait.QUESTION_ONLY] = 1
    """The number of replies to each question. The filters get them all.

    The metrics `mean_over_repeats`, `pass@4`, and `pass_at_k` with `k: [2, 8]` use every reply. The first other metric
    scores each reply alone, whatever `take_first` or `majority_vote` would pick. If there is no other metric,
    `exact_match` is added. Each document counts once in the interval. Rotations are scored separately and averaged.

    If a guess is right with probability p, the chance level of pass@k is `1 - (1 - p)^k`. A k above `repeats` is an
    error, and so is greedy decoding. With `process_results`, your function must give these metrics too.
    """
    resume: Annotated[bool, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED] = True
    """With false, every run asks again and reuses no saved reply. Of the shipped tasks, only `selftest` sets it."""

    # How it is scored.
    filter_list: Annotated[
        Sequence[PipelineConfig],
        _ONE_OR_MORE,
        Trait.QUESTION_ONLY,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = ()
    """Named pipelines of filters, which find the answer in a reply. Each pipeline is scored with every metric.

    The first pipeline gives the task's score. If a pipeline leaves several replies, our metrics read the first. A
    truncated reply is wrong, and functions get `"[invalid]"` in its place. Our filters read the last 20,000 characters
    of a reply, without its thinking.

    Besides English, our filters know plain statements such as "Die Antwort ist C" in Arabic, Chinese, Dutch, French,
    German, Hindi, Indonesian, Italian, Japanese, Korean, Portuguese, Russian, Spanish, Turkish and Vietnamese. For all
    but `json`, the last stated answer counts, with these exceptions:

    - `Answer: C. Incorrect answer: A` gives C. A denied answer is skipped.
    - `Answer: C. If it moved, the answer is A.` gives C. A conditional answer counts only if there is no other.
    - `The answer is A, but that is wrong.` is unparsed, unless another answer follows.
    - `Answer: A. Wait, it's C.` gives C, if the reply ends with that correction. If a longer remark names another
      answer, the reply is unparsed.
    - `Some think the answer is A, but it is C.` is unparsed. An answer in a box or a tag would still count.
    - Two boxes joined by "or" are unparsed, and so is a last `Answer: unknown`.
    """
    metric_list: Annotated[
        Sequence[Annotated[MetricConfig, _OPEN]],
        _ONE_OR_MORE,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = ()
    """The metrics to report. The first is the task's score. For generated answers, the default is `exact_match`.

    Unlike lm-eval, harness reports no metric that isn't listed here.
    """
    process_results: Annotated[
        FunctionName | None, Trait.QUESTION_ONLY, Trait.FUNCTION, Trait.NOT_IN_REQUESTS, Trait.NULL_REMOVES
    ] = None
    """A `!function` that gets `(doc, [answer])`, and returns a value for each metric that applies to the document."""
    judge: Annotated[
        JudgeConfig | None,
        Trait.QUESTION_ONLY,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NOT_LM_EVAL,
        Trait.NULL_REMOVES,
    ] = None
    """A second model that grades the replies, or extracts the answer from them.

    An empty or truncated reply is wrong without being judged. `oracle`, `random` and `harness validate` need no judge,
    and use exact match instead. `--batch_api` doesn't apply to the judge, which costs its usual price.
    """
    breakdowns: Annotated[
        Sequence[str] | Mapping[str, str],
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.NOT_IN_REQUESTS,
        Trait.NOT_COMPARED,
        Trait.RESCORABLE,
        Trait.NOT_LM_EVAL,
    ] = ()
    """Also give the score for each value of these columns. Or write `{name: column or template}`.

    A document whose value is a list counts under each item. An empty value counts under `unknown`.
    """
    cluster_by: Annotated[
        str | None, Trait.TEMPLATE, Trait.COLUMN, Trait.NOT_IN_REQUESTS, Trait.RESCORABLE, Trait.NOT_LM_EVAL
    ] = None
    """A column or a template. Documents that share its value count once in intervals and tests.

    In a group, a value also joins tasks that show the same video file, or whose `media` and table are one Hub set's.
    """
    submission: Annotated[
        SubmissionConfig | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.NOT_IN_REQUESTS,
        Trait.NOT_COMPARED,
        Trait.RESCORABLE,
        Trait.NOT_LM_EVAL,
        Trait.NULL_REMOVES,
    ] = None
    """The JSON file of answers that a benchmark's server takes. With it, a task needs no doc_to_target."""
    analyses: Annotated[
        Sequence[str], Constraint(uniqueItems=True), Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.RESCORABLE
    ] = ()
    """The analyses to report beside the score.

    Shell games have `frame_rate`, `tracks` and `previous_position`. Puzzles have `learning`, and games have `moves` and
    `yardsticks`.
    """
    metadata: Annotated[
        Metadata, _OPEN, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.RESCORABLE, Trait.NULL_REMOVES
    ] = field(default_factory=Metadata)
    """The version, and any notes."""

    # A sweep. These are gone once the file has been expanded into its tasks.
    matrix: Mapping[str, object] | None = None
    """Make the file a sweep: a group with one task for each combination of values, up to 256 tasks.

    An axis is `key.path: [values]`, or `name: {point: {key.path: value}}`. A flag or a prompt variant may not change a
    value that a task is named after, or make two points the same. A document that the tasks share counts once in the
    group's interval.

    A point may be `{same_as: TASK}`, as in `3: {same_as: vet_cup}`. That task then runs as the point, so the two share
    their replies. The point stays a separate task if their settings differ, or if `--tasks` names it. If that task's
    outside data are missing, a sweep without a joint score skips the point and warns.
    """
    aggregate_metric_list: Sequence[AggregateMetricConfig] = ()
    """With a `matrix`: the joint score of its tasks. Without this key, the sweep has no joint score."""
    axis_labels: Mapping[str, str] = field(default_factory=dict)
    """With a matrix: what figures call each axis, as in {video.fps: Frames per second}."""
    group_version: float | str | None = None
    """With a matrix: the version of its group, if that differs from the version of its tasks."""

    # Keys of lm-eval that are refused or ignored.
    class_: Annotated[None, _USE_TEMPLATES] = None
    """Not supported."""
    use_prompt: Annotated[None, _USE_TEMPLATES, Trait.NULL_REMOVES] = None
    """Not supported."""
    doc_to_audio: Annotated[
        None, Constraint(errorMessage="This lm-eval key is not supported. Remove it."), Trait.NULL_REMOVES
    ] = None
    """Not supported."""
    unsafe_code: Annotated[
        Literal[False], Constraint(errorMessage="Tasks that run a model's code are not supported.")
    ] = False
    """Not supported."""
    should_decontaminate: bool = False
    """Not used."""
    doc_to_decontamination_query: Annotated[str | None, Trait.NULL_ALLOWED] = None
    """Not used."""


@dataclass(frozen=True, kw_only=True)
class GroupConfig(_Config):
    """The settings of a group of tasks. Any other key of its file is passed on to its members."""

    group: Annotated[str, _NAME]
    """The name that --tasks selects."""
    group_alias: str | None = None
    """The name shown in the table."""
    about: str = ""
    """One line that `harness ls` shows."""
    task: Annotated[str | Sequence[str | Mapping[str, object]], _ONE_OR_MORE]
    """Tasks, tags and groups, by name or inline."""
    aggregate_metric_list: Sequence[AggregateMetricConfig] = ()
    """The metrics to average over all the tasks below the group. Without this key, it has counts but no score."""
    contrasts: Mapping[str, ContrastConfig] = field(default_factory=dict)
    """Named paired differences, `to - from`, between tasks of the group that have the same documents.

    An example is `{motion: {from: vet_cup_last_frame, to: vet_cup}}`. The interval is that of `harness compare`.
    """
    matrix: Any = None
    """Not for group files: the points of the task file that this group was expanded from."""
    axis_labels: Mapping[str, str] = field(default_factory=dict)
    """Not for group files: what figures call each axis of `matrix`."""
    metadata: Annotated[Metadata, _OPEN] = field(default_factory=Metadata)
    """The version, and any notes."""


def declared_keys(config_type: type[TaskConfig | GroupConfig]) -> list[str]:
    """List the keys that a task or a group may have."""
    return list(_field_names(config_type))


@cache
def keys_with(*traits: Trait) -> tuple[str, ...]:
    """List the task keys that have any of `traits`, in the order of their declaration."""
    marks = {key.name: getattr(key.type, "__metadata__", ()) for key in fields(TaskConfig)}
    return tuple(key for key, name in _field_names(TaskConfig).items() if any(trait in marks[name] for trait in traits))


def is_template(path: KeyPath) -> bool:
    """Tell whether the text at `path` of a task is a Jinja template."""
    nested = r"(prompts\..+|fewshot_config)\.(description|system_instruction|doc_to_\w+)|environment\.templates\..+"
    nested += r"|(metric_list|filter_list\.\d+\.filter)\.\d+\.when"
    return path[0] in keys_with(Trait.TEMPLATE) or bool(re.fullmatch(nested, ".".join(map(str, path))))


def is_over_repeats(metric: str) -> bool:
    """Tell whether a name in `metric_list` is that of a metric over all the replies to a question."""
    return metric in (MEAN_OVER_REPEATS, PASS_AT_K) or metric.startswith("pass@")


def _field_names(config_type: type[_Config]) -> dict[str, str]:
    """Map each key to its field. They differ for a Python keyword: `class` is `class_`."""
    return {key.name.removesuffix("_"): key.name for key in fields(config_type) if key.name != "spec"}
