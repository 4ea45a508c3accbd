"""`Task`: the checked settings of a task, joined to its documents, its environment and its metrics."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, cast

from harness.api.analysis import Analysis
from harness.api.environment import NO_FILTER, EnvContext, Environment
from harness.api.messages import Video, open_image, open_video
from harness.api.registry import ANALYSES, ENVIRONMENTS, SOURCES
from harness.api.source import Doc, Source
from harness.config.fewshot import FewshotSampler
from harness.config.fields import Fields, VideoWindow, check_target_column
from harness.config.functions import Function, FunctionFile, import_functions
from harness.config.generation import generation_settings
from harness.config.lm_eval_compat import warn_of_differences
from harness.config.node import ConfigError, ConfigNode, Place
from harness.config.overrides import Overrides
from harness.config.selection import Group, Selection
from harness.config.task import TaskConfig, Trait, keys_with
from harness.config.templates import TemplateError, fill
from harness.data.documents import Rows, example_pool, load_dataset, prepared
from harness.media.sampling import Sampling
from harness.scoring.filters import warn_if_letters_are_not_read
from harness.scoring.groups import check_contrasts, group_measures
from harness.scoring.likelihoods import LikelihoodScorer, likelihood_scorer, with_likelihood_defaults
from harness.scoring.macro import check_breakdowns
from harness.scoring.metrics import Metric, Scorer, environment_metrics, question_scorer, with_lm_eval_defaults
from harness.scoring.submission import SubmissionTemplate, check_submission, scorer_without_targets
from harness.scoring.summary import Measure
from harness.task.builder import TaskBuilder
from harness.task.checked import CheckedEnvironment, CheckedSource
from harness.task.continuations import NO_GENERATION, ContinuationEnvironment, check_keys
from harness.task.judge import JudgedQuestion, check_judge
from harness.task.prompt import QuestionPrompt
from harness.task.question import QuestionEnvironment
from harness.utils.errors import UsageError
from harness.utils.files import written_path
from harness.utils.hashing import digest, replicate_seed

_SOURCE_SEED = ("doc_source", "seed")

logger = logging.getLogger(__name__)


class Task:
    """A task that is ready to be played. Its documents are loaded on first use.

    Building one raises a `ConfigError` with all the issues of its settings. With `strict=False` they stay in
    `builder.issues`, and the broken keys are left out: such a task can't be played, but its documents can be checked.
    """

    has_all_documents = True
    """Whether `source` can give each of its documents, which a saved run with `--limit` can't."""
    checks_environments = False
    """Whether a package's environment is checked as it plays. A `!function` and Gymnasium's always are."""

    def __init__(self, spec: ConfigNode, overrides: Overrides, *, strict: bool = True) -> None:
        self.written_spec = spec
        self.prompt = overrides.prompt_for(spec)
        self._strict = strict
        self.builder = builder = TaskBuilder(spec, overrides)
        self.config = with_likelihood_defaults(with_lm_eval_defaults(builder.sound_config()))
        self.needs_loglikelihoods = self.config.output_type != "generate_until"
        self.name = self.config.task
        with builder.collect():
            self.functions = self._import_functions()
            """The file and its digest for each `!function`."""
        with builder.collect("generation_kwargs"):
            settings = generation_settings(self.config)
            self.generation_kwargs = dict(NO_GENERATION) if self.needs_loglikelihoods else settings
        self.sampling = Sampling.from_settings(self.config.video, overrides.video_defaults)
        """With the model's defaults. Those stay out of `spec`, so that models are still ranked together."""
        self.source_type: type[Source] | None = builder.registered_class("doc_source", SOURCES)
        environment_type = builder.registered_class("environment", ENVIRONMENTS)
        self._environment_type: Any = environment_type or QuestionEnvironment
        self.is_question = "environment" not in builder.spec.data
        self.pipelines = builder.pipelines() if self.is_question else []
        self.lacks_targets = "submission" in builder.spec.data and "doc_to_target" not in builder.spec.data
        self.scorer, self._likelihood_scorer = self._build_scorers()
        scorer = self.scorer or self._likelihood_scorer
        self.metrics: Sequence[Metric] = scorer.metrics if scorer else []
        if environment_type:
            self.metrics = builder.metrics(lambda config: environment_metrics(config, environment_type.metrics)) or []
        self.analyses: dict[str, Analysis[Any, Any]] = {
            name: analysis_type()
            for index, name in enumerate(self.config.analyses)
            # An analysis would take the frames and times of a control at face value.
            if not self.sampling.control and (analysis_type := builder.look_up(("analyses", index), ANALYSES))
        }
        self._check_scoring()
        if builder.issues:
            # A run may never fill these templates, so they stop no task that is otherwise sound.
            builder.check_templates(["prompts", "fewshot_config", "environment"])
            self._raise_if_strict()
            self.config = builder.sound_config()
        elif self.is_question:
            warn_if_letters_are_not_read(self.config, self.pipelines)
        elif overrides.is_baseline:
            for key, value in environment_type.baseline_settings.items():
                self.config = TaskConfig.from_spec(self.spec.replace(("environment", key), value, Place("--model")))

        if overrides.replicate and self.is_seeded:
            seed = replicate_seed(self.spec.get(_SOURCE_SEED) or 0, overrides.replicate)
            self.config = TaskConfig.from_spec(self.spec.replace(_SOURCE_SEED, seed, Place("--replicates")))

        self.num_fewshot = self.config.num_fewshot or 0
        self.has_media = not self.is_question or (self.config.doc_to_image, self.config.doc_to_video) != (None, None)
        self.is_single_turn: bool = self.is_question or getattr(self._environment_type, "is_single_turn", False)
        self.dry_run_documents: int | None = self._environment_type.dry_run_documents
        """If its documents are alike and its episodes long, the dry run plays only the opening of this many."""
        self.other_model_kwargs: dict[str, Mapping[str, Any]] = {}
        """The `generation_kwargs` of the other models that play in it, once they are known."""
        self.aggregations = {metric.name: metric.aggregation for metric in self.metrics if metric.aggregation}
        self.macro_averages = {metric.name: metric.macro_average for metric in self.metrics if metric.macro_average.by}
        has_submission = self.config.submission and self.pipelines
        self.submission = SubmissionTemplate(self.config, self.pipelines[0]) if has_submission else None
        self.filters = [pipeline.name for pipeline in self.pipelines] or [NO_FILTER]
        self.measures = [Measure(metric.name, name) for metric in self.metrics for name in self.filters]

    @property
    def spec(self) -> ConfigNode:
        """The settings of `config` as they were written: for places in error messages, hashes and saving."""
        return self.config.spec

    @property
    def needs_outside_data(self) -> bool:
        """Whether its documents are a published set, a data set of the Hub, or files at an address."""
        if "repo" in (self.config.media or {}):
            return True
        if (path := self.config.dataset_path) is None:
            return self.source_type is not None and self.source_type.needs_outside_data
        is_on_the_hub = "/" in path and not written_path(self.spec.place("dataset_path").folder, path).exists()
        return is_on_the_hub or "://" in str((self.config.dataset_kwargs or {}).get("data_files"))

    @property
    def environment_type(self) -> type[Environment]:
        """The class of its environment."""
        environment_type: type[Environment] = self._environment_type
        return environment_type

    @property
    def is_seeded(self) -> bool:
        """Whether its documents are drawn from `doc_source.seed`, so that each replicate has others."""
        return self.source_type is not None and self.source_type.is_seeded

    @property
    def uses_seed(self) -> bool:
        """Whether `--seed` can change an episode in which the replies are the same."""
        return not self.is_question and bool(self._environment_type.uses_seed)

    @cached_property
    def source(self) -> Source:
        """The documents, after `process_docs`, `explode`, `doc_filter` and `derived_columns`."""
        if self.source_type is not None:
            source_type: Callable[..., Source] = self.source_type
            # A path given by --set starts at the current folder.
            folder = self.spec.place("doc_source", self.source_type.path_key).folder
            create = partial(source_type, folder, **self.spec.at("doc_source").without("type").data)
            is_own = isinstance(self.spec.get(("doc_source", "type")), Function)
            return prepared(self.config, cast("Source", CheckedSource(self.spec, create)) if is_own else create())
        source = load_dataset(self.config)
        if self.builder.can_read_targets:
            with self.builder.collect("doc_to_target"):
                check_target_column(Fields(self.config), Rows(source))
        self._raise_if_strict()
        if not self.builder.issues:
            warn_of_differences(self.config)
        return source

    @cached_property
    def context(self) -> EnvContext:
        """What an environment gets from the task: filling templates, and opening media with the task's sampling."""

        def filled(template: str, variables: Mapping[str, object]) -> str:
            try:
                return fill(template, variables)
            except TemplateError as error:
                raise self.spec.error(self.spec.find(template), str(error)) from error

        def video(doc: Doc, value: object) -> Video:
            window = value if isinstance(value, VideoWindow) else VideoWindow(value, None, None)
            return open_video(self.source.locate(doc, window.video), self.sampling, window.start, window.end)

        return EnvContext(fill=filled, image=lambda doc, value: open_image(self.source.locate(doc, value)), video=video)

    @cached_property
    def settings_key(self) -> str:
        """Tells apart the experiments that share this task's name, so that `--fresh` voids only its own replies."""
        return digest(self.spec.without(*keys_with(Trait.NOT_IN_REQUESTS)).data)

    def doc_ids(self, limit: float | None = None) -> range:
        """Return the first `limit` documents or, if it is below 1, that share of them, rounded up."""
        if (size := len(self.source)) == 0:
            if self.config.doc_filter is not None:
                raise self.spec.error(
                    ["doc_filter"], "The task has no documents. Check that this filter keeps at least one."
                )
            raise self.spec.error([], f"{self.name or 'The task'} has no documents.")
        if limit is None or limit >= size:
            return range(size)
        # As a float, 0.14 * 50 is just over 7.
        return range(math.ceil(Fraction(str(limit)) * size) if limit < 1 else int(limit))

    def check_renderer(self, doc_ids: Iterable[int]) -> None:
        """Raise `UsageError` if the media of these documents must be generated, and can't be here."""
        if self.has_media and self.source.generates_media:
            self.source.check_renderer([self.source.doc(doc_id) for doc_id in doc_ids])

    def examples(self, doc_id: int) -> Sequence[Doc]:
        """Return the few-shot examples that go before a document."""
        return self._sampler.examples(doc_id) if self.num_fewshot else ()

    def new_environment(self, context: EnvContext, examples: Sequence[Doc] = ()) -> Environment:
        """Create the environment of one episode."""
        if self._likelihood_scorer:
            prompt = QuestionPrompt(context, self._prompt_fields(), examples, locate=self.source.locate)
            return ContinuationEnvironment(prompt, self._likelihood_scorer)
        if self.scorer:
            gives_letters = self.pipelines[0].gives_letters
            prompt = QuestionPrompt(context, self._prompt_fields(), examples, gives_letters, self.source.locate)
            question_type = JudgedQuestion if self.config.judge else QuestionEnvironment
            return question_type(prompt, self.pipelines, self.scorer, self.config.repeats)
        settings, name = self.spec.at("environment").without("type").data, self.spec.get(("environment", "type"))
        create: Callable[[], Environment] = partial(self._environment_type, context, **settings)
        if self.checks_environments or isinstance(name, Function) or name in ENVIRONMENTS.core:
            return cast("Environment", CheckedEnvironment(self.spec, create, self.metrics))
        return create()

    @cached_property
    def _sampler(self) -> FewshotSampler:
        return FewshotSampler(self.config, example_pool(self.config, self.source), self.source)

    def _build_scorers(self) -> tuple[Scorer | None, LikelihoodScorer | None]:
        """Build the scorer of written replies, or else that of log-likelihoods. An environment has neither."""
        builder = self.builder
        if self.needs_loglikelihoods:
            with builder.collect():
                check_keys(builder.spec)
            return None, builder.metrics(likelihood_scorer) if self.is_question else None
        if self.is_question and builder.is_sound("output_type"):
            return builder.metrics(scorer_without_targets if self.lacks_targets else question_scorer), None
        return None, None

    def _check_scoring(self) -> None:
        """Check the keys that must suit the metrics."""
        builder = self.builder
        if self.config.submission:
            with builder.collect():
                check_submission(self.spec, self.lacks_targets)
        if builder.is_sound("breakdowns"):
            with builder.collect():
                check_breakdowns(self.spec, self.config.breakdowns)
        if self.scorer and self.pipelines:
            with builder.collect("judge"):
                check_judge(self.config)
        if self.scorer and self.scorer.over_repeats and builder.is_sound("generation_kwargs"):
            with builder.collect("repeats"):
                self._check_repeats_differ(next(iter(self.scorer.over_repeats)))

    def _raise_if_strict(self) -> None:
        if self._strict and self.builder.issues:
            raise ConfigError(*self.builder.issues)

    @property
    def _has_greedy_repeats(self) -> bool:
        is_greedy = not self.generation_kwargs["do_sample"] or self.generation_kwargs.get("top_k") == 1
        return is_greedy and self.config.repeats > 1

    def _check_repeats_differ(self, metric: str) -> None:
        if self._has_greedy_repeats:
            problem = f"Decoding is greedy, so the {self.config.repeats} replies would be the same, and {metric} would"
            hint = "Set a temperature above 0 in generation_kwargs, or pass --gen_kwargs do_sample=true,temperature=1."
            raise self.spec.error(["repeats"], f"{problem} only repeat the score of one. {hint}")

    def _import_functions(self) -> Mapping[str, FunctionFile]:
        return import_functions(self.spec)

    def _prompt_fields(self) -> Fields:
        return Fields(self.config)


def build_tasks(selection: Selection, overrides: Overrides) -> list[Task]:
    """Build the selected tasks, and check them against their groups."""
    leave_out_points_without_data(selection, overrides)
    tasks = {name: Task(spec, overrides) for name, spec in selection.tasks.items()}
    for group in selection.groups.values():
        check_group(group, tasks)
    return list(tasks.values())


def leave_out_points_without_data(selection: Selection, overrides: Overrides) -> None:
    """A sweep's main condition may be a published set of its own. Without it, the other points still run."""
    for name, spec in selection.optional_points().items():
        task = Task(spec, overrides)
        try:
            if task.needs_outside_data:
                task.source.doc(task.doc_ids()[0])
        except UsageError as error:
            logger.warning("%s is left out of its sweep, since its data can't be read: %s", name, error)
            selection.leave_out(name)


def check_group(group: Group, tasks: Mapping[str, Task]) -> None:
    """Raise `UsageError` if a group's tasks don't suit its metrics, its contrasts or its sweep."""
    measures_of(group, tasks)
    if group.config.matrix is not None:
        _check_sweep(group, [tasks[name] for name in group.tasks])


def _check_sweep(group: Group, tasks: Sequence[Task]) -> None:
    """A prompt variant or a flag may replace the very thing that sets two points apart."""
    seen: dict[str, tuple[str, str]] = {}
    for task in tasks:
        written, run = (digest(spec.without("task", "metadata").data) for spec in (task.written_spec, task.spec))
        name, other = seen.setdefault(run, (task.name, written))
        if other != written:
            problem = f"With these flags and the prompt {task.prompt!r}, {name} and {task.name} would be the same task."
            raise group.spec.error(["matrix"], f"{problem} Remove the flag, or pass --prompt default.")


def measures_of(group: Group, tasks: Mapping[str, Task]) -> dict[Measure, bool]:
    """Find what a group aggregates. Raises `UsageError` if its tasks don't suit that, or its contrasts."""
    members = {name: tasks[name].measures for name in group.tasks}
    check_contrasts(group.config, members)
    for label, contrast in group.config.contrasts.items():
        metric = contrast.get("metric", tasks[contrast["from"]].metrics[0].name)
        if metric in tasks[contrast["from"]].aggregations:
            raise group.spec.error(["contrasts", label], f"{metric} is not a mean, so it has no paired difference.")
        first, *other = (tasks[side] for side in (contrast["from"], contrast["to"]) if isinstance(side, str))
        if any(task.macro_averages.get(metric) != first.macro_averages.get(metric) for task in other):
            problem = f"The two tasks average {metric} in different ways. Give them the same macro_average."
            raise group.spec.error(["contrasts", label], problem)
    return group_measures(group.config, members)
