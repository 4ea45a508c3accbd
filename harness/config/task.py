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
    """Each split's files or patterns, as in {test: clips.csv}."""
    data_dir: str
    """The folder of the files."""
    sep: Annotated[str, _ONE_CHARACTER]
    """Another name for delimiter."""
    delimiter: Annotated[str, _ONE_CHARACTER]
    """Between a CSV file's cells. Found out by default."""
    encoding: str
    """Of a CSV or JSON file, such as cp1251."""
    field: str
    """The key of a JSON file that holds the rows."""
    key_columns: Annotated[Sequence[Annotated[str, _NOT_EMPTY]], Constraint(minItems=1, uniqueItems=True)]
    """For a JSON file of objects keyed by id: the column that gets each level's key, outermost first.

    Under the last key is a row, a list of rows, or a plain value, which becomes the column `value`.
    """


class MediaConfig(TypedDict, total=False):
    """The value of `media`."""

    repo: Annotated[str, Constraint(pattern=r"^[\w.-]+/[\w.-]+$", errorMessage="Expected a Hub id, as in org/name.")]
    """A data set of the Hub. By default, dataset_path."""
    revision: Annotated[str, _NOT_EMPTY]
    """Its branch, tag or commit. By default, that of dataset_kwargs if this is the table's repository."""
    path: Annotated[str | None, _NOT_EMPTY]
    """A local copy to use in its place: a clone with its archives, or a folder of unpacked files."""
    archives: Sequence[Annotated[str, _NOT_EMPTY]]
    """Patterns of the zips and tars to look in, such as videos*.zip. By default, all."""
    folders: Annotated[Sequence[str], _ONE_OR_MORE]
    """Folders to put before a document's path, tried in order. "" tries the path alone."""
    extensions: Sequence[Annotated[str, Constraint(pattern=r"^\.\w+$", errorMessage="Expected one such as .mkv.")]]
    """Tried in order, after the name as it is given."""


class SourceConfig(TypedDict):
    """The value of `doc_source`."""

    type: str
    """The name of a registered source, such as seeds, or a !function that names a class. Other keys are its own."""


class EnvironmentConfig(TypedDict):
    """The value of `environment`."""

    type: str
    """The name of a registered environment, or a !function that names a class. The other keys are its own."""


class ChoicesConfig(TypedDict, total=False):
    """The value of `choices`."""

    drop_empty: bool
    """Leave out empty options. A target still counts them."""
    lettered: bool
    """The options come with letters or numbers, in a list or in one text, between `stem` and `after_options`."""
    target: Literal["index", "index_from_1", "letter", "text"]
    """What a target is."""
    rotate: bool
    """Ask once with each option first, and add the metric `circular`."""


class ClipConfig(TypedDict, total=False):
    """The value of `clip`."""

    start: str | float
    """By default, the video's start."""
    end: str | float
    """By default, the video's end."""


class VideoConfig(TypedDict, total=False):
    """The value of `video`."""

    fps: Annotated[float | None, Constraint(exclusiveMinimum=0, maximum=1000)]
    """Frames taken per second."""
    max_frames: Annotated[int | None, Constraint(minimum=1)]
    """At most so many, spread evenly."""
    pick: Literal["nearest", "playing", "linspace"]
    """At each sampling time: the nearest frame with its own time, or the playing frame with that time.

    linspace takes evenly spaced frame indices instead, as lmms-eval does.
    """
    max_pixels: Annotated[int | None, Constraint(minimum=1)]
    """Frames with more pixels than this are scaled down, keeping their shape."""
    total_pixels: Annotated[int | None, Constraint(minimum=1)]
    """The most pixels in all the sampled frames of one video. More frames thus mean smaller ones."""
    decoder: Literal["pyav", "decord"]
    """The library that makes the pixels. decord needs the extra of that name, and makes linspace the default pick."""
    control: Literal["first_frame", "last_frame", "shuffled", None]
    """Withholds motion on purpose: one frame, or the sampled frames in a seeded random order."""
    folder_fps: Annotated[float | None, Constraint(minimum=0.001, maximum=1000)]
    """Where a video is a folder of images: the rate at which they were taken, in frames per second."""


class GenerationKwargs(TypedDict, total=False):
    """The value of `generation_kwargs`. Other keys go to the model, which may refuse them."""

    max_gen_toks: _TokenCap
    """The token cap. A reply that reaches it is truncated, and wrong."""
    max_new_tokens: _TokenCap
    """Another name for max_gen_toks."""
    max_tokens: _TokenCap
    """Another name for max_gen_toks."""
    max_completion_tokens: _TokenCap
    """Another name for max_gen_toks."""
    until: Annotated[str | Sequence[Annotated[str, _NOT_EMPTY]], _NOT_EMPTY]
    """Stop strings. There are none by default."""
    stop_after: Annotated[str | None, _NOT_EMPTY]
    """A regular expression. The reply ends with its first match, which is kept."""
    thinking_tags: Sequence[_TagPair] | None
    """Pairs of an opening and a closing tag that mark thinking, besides the usual ones."""
    do_sample: bool
    """By default, whether temperature is above 0."""
    temperature: Annotated[float, Constraint(minimum=0)]
    """0 is greedy."""
    top_p: Annotated[float, Constraint(exclusiveMinimum=0, maximum=1)]
    """Sample from the likeliest tokens that add up to this."""
    top_k: Annotated[int, Constraint(minimum=0)]
    """Sample from so many of the likeliest tokens."""
    min_p: Annotated[float, Constraint(minimum=0, maximum=1)]
    """Leave out tokens below this share of the likeliest one's probability."""
    repetition_penalty: Annotated[float, Constraint(exclusiveMinimum=0)]
    """Above 1, tokens that were used become less likely."""


class SubtitleWording(TypedDict, total=False):
    """The keys of `subtitles` that a prompt variant may change."""

    place: Annotated[Literal["before", "between"], Constraint(default="before")]
    """All together after the video and before the question, or each between the frames at its own time."""
    heading: str
    """A line before the subtitles. It is left out if there is no text to put under it."""
    if_missing: str
    """Allows videos without a subtitle file, and is shown in place of their subtitles. It may be empty."""


class SubtitlesConfig(SubtitleWording, total=False):
    """The value of `subtitles`."""

    file: Required[Annotated[str, _NOT_EMPTY]]
    """A column or a template that names an .srt, .vtt or .json file. It is found as the video is."""
    offset: str | float
    """The second of the subtitles at which the video's file starts: a column, a template or a number."""


class PromptVariant(TypedDict, total=False):
    """One entry of `prompts`."""

    system_instruction: str
    """Replaces the task's own. An empty one removes it."""
    subtitles: SubtitleWording
    """Changes to single settings, if the task has subtitles."""
    description: str
    """Replaces the task's own."""
    doc_to_text: str
    """Replaces the task's own."""
    environment: Mapping[str, object]
    """Changes to single parameters."""
    generation_kwargs: GenerationKwargs
    """Changes to single settings."""


class FewshotConfig(TypedDict, total=False):
    """The value of `fewshot_config`."""

    sampler: Literal["default", "first_n"]
    """At random, or the first ones."""
    seed: Annotated[int, Constraint(default=DEFAULT_FEWSHOT_SEED)]
    """Of the default sampler."""
    split: str | None
    """Replaces fewshot_split."""
    samples: Annotated[
        Sequence[Doc] | FunctionName,
        Constraint(errorMessage="Expected a list of documents, each a mapping of columns to values."),
    ]
    """The examples, written out."""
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
    """Such as choice, number, json, regex or take_first."""
    group_select: NotRequired[int]
    """For regex: which match, with -1 for the last."""
    when: NotRequired[str]
    """The step runs only on the documents for which this is true, as in {{ kind == 'count' }}."""


class PipelineConfig(TypedDict):
    """One entry of `filter_list`."""

    name: Annotated[str, _NOT_EMPTY]
    """Shown beside its scores."""
    filter: Annotated[Sequence[Annotated[FilterStepConfig, _OPEN]], _ONE_OR_MORE]
    """The steps, in order."""


class MetricConfig(TypedDict, total=False):
    """One entry of `metric_list`. Other keys are the metric's options."""

    metric: Required[str]
    """Such as exact_match, number_match or json_match. With repeats, also mean_over_repeats, pass@4 or pass_at_k."""
    name: Annotated[str, _NOT_EMPTY]
    """Its name in the results. By default the metric's, with any settings that set it apart, as in iou@0.5."""
    when: str
    """It scores only the documents for which this is true. Entries of one name are one metric."""
    aggregation: Annotated[str, Constraint(default="mean")]
    """Only the mean has an interval."""
    macro_average: Annotated[str | Sequence[str], _NOT_EMPTY, Constraint(minItems=1, maxItems=4, uniqueItems=True)]
    """Score each value of this breakdown, and take their mean. With [outer, inner], the inner is averaged first."""
    macro_weights: Mapping[str, Annotated[float, Constraint(minimum=1e-9, maximum=1e9)]]
    """The weight of each value of the outermost breakdown of macro_average. They are scaled to sum to 1."""
    hf_evaluate: Annotated[
        Literal[False], Constraint(errorMessage="hf_evaluate is not supported. Call it from a !function.")
    ]
    """Not supported."""
    tolerance: Annotated[float, Constraint(minimum=0)]
    """For number_match, in the target's unit."""
    relative_tolerance: Annotated[float, Constraint(minimum=0)]
    """For number_match: 0.05 is 5%."""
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
    """A template. It gets the columns, `reply`, and `choices` as they were asked. Only a grader gets `target`."""
    reads: Literal["unparsed", "all"]
    """The replies whose answer the judge gives to the first filter. Without it, it grades for the metric `judge`."""
    grades: Annotated[Mapping[str, Annotated[float, Constraint(minimum=0, maximum=1)]], Constraint(minProperties=2)]
    """The words that a grader chooses from, with their scores. By default, {correct: 1, incorrect: 0}."""
    model: Annotated[str | None, _NOT_EMPTY]
    """As --model takes it. Leave it out of a task that you share: --set judge.model=NAME gives it."""
    model_args: Mapping[str, object]
    """As --model_args takes them."""
    gen_kwargs: GenerationKwargs
    """Laid over those of the model's preset. By default, greedy and up to 2,048 tokens."""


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
    """One that all the tasks have."""
    aggregation: Annotated[str, Constraint(enum=["mean"])]
    """Only the mean."""
    weight_by_size: Annotated[bool, Constraint(default=True)]
    """False weighs the tasks equally."""
    filter_list: str | Sequence[str]
    """By default, every filter that all the tasks have."""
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
    """The settings of one task, after includes and command-line overrides."""

    task: Annotated[str, _NAME, Trait.NOT_COMPARED] = ""
    """The name that --tasks selects."""
    task_alias: Annotated[
        str | None, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.RESCORABLE, Trait.NULL_REMOVES
    ] = None
    """The name shown in the table."""
    about: Annotated[str, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = ""
    """One line that `harness ls` shows. No model sees it, and a file that includes this one doesn't inherit it."""
    tag: Annotated[str | Sequence[str], Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = ()
    """Selecting a tag selects its tasks."""
    include: str | Sequence[str] = ()
    """Files whose keys this one starts from."""

    # The documents.
    dataset_path: Annotated[str | None, _NOT_EMPTY, Trait.SOURCE] = None
    """The `path` of datasets.load_dataset."""
    dataset_name: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """The `name` of datasets.load_dataset: one configuration of the data set."""
    dataset_kwargs: Annotated[DatasetKwargs | None, _OPEN, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """Further arguments of datasets.load_dataset. Relative paths start at this file."""
    # A request holds the digests of its media, wherever they were found.
    media: Annotated[
        MediaConfig | None, Trait.SOURCE_OPTION, Trait.NOT_IN_REQUESTS, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES
    ] = None
    """Find media by name in a Hub repository or a local copy, loose or in archives. {} is dataset_path's own."""
    test_split: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """The split to score."""
    validation_split: Annotated[str | None, Trait.SOURCE_OPTION, Trait.NULL_ALLOWED] = None
    """Scored if there is no test_split."""
    training_split: Annotated[str | None, Trait.NULL_ALLOWED] = None
    """Gives the examples if there is no fewshot_split."""
    fewshot_split: Annotated[str | None, Trait.NULL_ALLOWED] = None
    """The split that few-shot examples come from."""
    explode: Annotated[str | None, _NOT_EMPTY, Trait.PREPARES, Trait.COLUMN, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = (
        None
    )
    """A column of lists. Each item becomes a document, with the row's other columns and the item's own keys."""
    doc_filter: Annotated[str | None, Trait.PREPARES, Trait.TEMPLATE, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = None
    """Keeps the documents for which this is true, as in {{ kind == 'count' }}."""
    derived_columns: Annotated[Mapping[str, str], Trait.PREPARES, Trait.TEMPLATE, Trait.NOT_LM_EVAL] = field(
        default_factory=dict
    )
    """New columns from templates, in order. One that is a single {{ expression }} keeps its type."""
    custom_dataset: Annotated[
        FunctionName | None, Trait.SOURCE, Trait.FUNCTION, Trait.NOT_REPLAYED, Trait.NULL_REMOVES
    ] = None
    """A !function that gives the splits."""
    process_docs: Annotated[
        FunctionName | None, Trait.PREPARES, Trait.FUNCTION, Trait.NOT_REPLAYED, Trait.NULL_REMOVES
    ] = None
    """A !function from one data set to another."""
    doc_source: Annotated[SourceConfig | None, _OPEN, Trait.SOURCE, Trait.NOT_LM_EVAL] = None
    """A generator of documents, in place of dataset_path."""

    # What is asked.
    environment: Annotated[EnvironmentConfig | None, _OPEN, Trait.RESCORABLE, Trait.NOT_LM_EVAL] = None
    """The rules of a stateful task, in place of the doc_to_* keys."""
    system_instruction: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = ""
    """A column or a template, sent as a system message. An empty text sends none."""
    subtitles: Annotated[
        SubtitlesConfig | None, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.NULL_REMOVES
    ] = None
    """Shows the subtitles that are on the screen in the sampled frames."""
    description: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NULL_REMOVES] = ""
    """A template that goes before doc_to_text."""
    doc_to_text: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.FUNCTION] = ""
    """A column or a template."""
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
    """A column, a template or a constant: an index, a letter, a text, or a list of accepted ones."""
    doc_to_choice: Annotated[
        str | Sequence[Any] | Mapping[str, object] | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.FUNCTION,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = None
    """A column, a template that writes a list, a list, or a mapping's values."""
    choices: Annotated[ChoicesConfig | None, Trait.RESCORABLE, Trait.NOT_LM_EVAL] = None
    """How the options of doc_to_choice are read and asked. Templates get them as `choices`."""
    clip: Annotated[ClipConfig | None, Trait.TEMPLATE, Trait.COLUMN] = None
    """The part of the video to show: columns, templates or constants, in seconds or [hh:]mm:ss."""
    doc_to_image: Annotated[
        str | Sequence[str] | None,
        Trait.QUESTION_ONLY,
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.FUNCTION,
        Trait.NULL_REMOVES,
    ] = None
    """A column or a template, or a list of them."""
    doc_to_video: Annotated[
        str | Sequence[str] | None, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.COLUMN, Trait.FUNCTION, Trait.NOT_LM_EVAL
    ] = None
    """A column or a template, or a list of them."""
    numbered_marks: Annotated[bool, Trait.QUESTION_ONLY, Trait.NOT_LM_EVAL, Trait.NULL_REMOVES] = True
    """Put each image or video after its first numbered mark, such as <image 2>. With false, those are plain text."""
    video: VideoConfig = field(default_factory=VideoConfig)
    """Frame sampling. With neither key, 32 frames are spread over the clip."""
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
    """A written reply, the likeliest option of doc_to_choice, or the target's likelihood. The last two need hf."""
    num_fewshot: Annotated[int | None, Constraint(minimum=0, maximum=1000), Trait.NULL_ALLOWED] = None
    """Solved examples before each question."""
    fewshot_config: Annotated[FewshotConfig, Trait.NOT_REPLAYED, Trait.NULL_REMOVES] = field(
        default_factory=FewshotConfig
    )
    """Where the examples come from, and the keys in which they differ from the question."""
    target_delimiter: str = " "
    """Between an example and its answer. With multiple_choice, also between the question and each option."""
    fewshot_delimiter: str = "\n\n"
    """After each example."""
    gen_prefix: Annotated[str, Trait.QUESTION_ONLY, Trait.TEMPLATE, Trait.NULL_REMOVES] = ""
    """The start of the answer. It ends the user's message."""
    # Not compared, since generation settings count as part of the model, as a preset's do.
    generation_kwargs: Annotated[GenerationKwargs, Trait.NOT_COMPARED, Trait.NULL_REMOVES] = field(
        default_factory=GenerationKwargs
    )
    """The token cap, stops and sampling. Greedy by default."""
    repeats: Annotated[int, Constraint(minimum=1, maximum=1000), Trait.QUESTION_ONLY] = 1
    """Replies for each question."""
    resume: Annotated[bool, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED] = True
    """With false, every run asks again and reuses no saved reply."""

    # How it is scored.
    filter_list: Annotated[
        Sequence[PipelineConfig],
        _ONE_OR_MORE,
        Trait.QUESTION_ONLY,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = ()
    """Named pipelines from a reply to an answer. The first gives the task's score."""
    metric_list: Annotated[
        Sequence[Annotated[MetricConfig, _OPEN]],
        _ONE_OR_MORE,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NULL_REMOVES,
    ] = ()
    """The first metric is the task's score."""
    process_results: Annotated[
        FunctionName | None, Trait.QUESTION_ONLY, Trait.FUNCTION, Trait.NOT_IN_REQUESTS, Trait.NULL_REMOVES
    ] = None
    """A !function from a document and its answers to the metrics."""
    judge: Annotated[
        JudgeConfig | None,
        Trait.QUESTION_ONLY,
        Trait.NOT_IN_REQUESTS,
        Trait.RESCORABLE,
        Trait.NOT_LM_EVAL,
        Trait.NULL_REMOVES,
    ] = None
    """A second model that grades the replies, or reads the answer in them."""
    breakdowns: Annotated[
        Sequence[str] | Mapping[str, str],
        Trait.TEMPLATE,
        Trait.COLUMN,
        Trait.NOT_IN_REQUESTS,
        Trait.NOT_COMPARED,
        Trait.RESCORABLE,
        Trait.NOT_LM_EVAL,
    ] = ()
    """Also give the score for each value of these columns, or of these named templates."""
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
    """What to work out beside the score."""
    metadata: Annotated[
        Metadata, _OPEN, Trait.NOT_IN_REQUESTS, Trait.NOT_COMPARED, Trait.RESCORABLE, Trait.NULL_REMOVES
    ] = field(default_factory=Metadata)
    """The version, and any notes."""

    # A sweep. These are gone once the file has been expanded into its tasks.
    matrix: Mapping[str, object] | None = None
    """Expands the file into a group of tasks: `key.path: [values]`, or `axis: {point: {key.path: value}}`."""
    aggregate_metric_list: Sequence[AggregateMetricConfig] = ()
    """With a matrix: the joint score of its tasks."""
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
    """Without it the group has no score."""
    contrasts: Mapping[str, ContrastConfig] = field(default_factory=dict)
    """Named paired differences between the group's tasks: `to` less `from`."""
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
