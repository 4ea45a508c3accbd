"""`harness run --config results_....json`: from a saved run back to its settings.

The file may come from anyone. So whatever in it would run code, or choose where a key goes, must be given as a flag.
"""

import json
import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from harness.api.model import Model
from harness.api.records import Results
from harness.api.registry import MODELS
from harness.config.arguments import parse_arguments
from harness.config.catalog import YAML_SUFFIXES
from harness.config.flags import Flags, parse_flags
from harness.config.functions import Function
from harness.config.judge import later_assignments
from harness.config.node import ConfigError, ConfigNode, Issue, KeyPath, Place, listed, texts_in
from harness.config.presets import load_presets
from harness.config.run import KEY_VALUE_FLAGS, RunConfig, as_json
from harness.config.selection import Selection
from harness.config.task import Trait, keys_with
from harness.results.output import without_secrets
from harness.results.saved import SavedRun, is_run_file
from harness.results.tables import printable
from harness.task.task import Task, leave_out_points_without_data
from harness.utils.errors import UsageError
from harness.utils.files import user_path

_REPEATED = (
    *("tasks", "include_path", "model", "model_args", "limit", "batch_size", "device", "gen_kwargs", "video_args"),
    *("num_fewshot", "prompt", "set", "seed", "on_refusal", "max_cost", "batch_api", "label", "replicate"),
)
"""The saved settings that a repeat takes. The others say where files and logs go, or are about one attempt."""
_MERGED = (*KEY_VALUE_FLAGS, "set")
_SENSITIVE = {
    "base_url": "chooses the host that gets your key",
    "api_key_env": "chooses which of your keys is sent",
    "storage_options": "may choose a host that gets your credentials",
    "trust_remote_code": "runs code from elsewhere",
}
_HIDDEN = re.compile(r"\[hidden(:\w+)?\]")
_RESULTS_KEY = re.compile(r'"format_version"\s*:')

logger = logging.getLogger(__name__)


def is_results_file(path: Path) -> bool:
    """Whether a `--config` file holds results, whatever it has been renamed to."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    return is_run_file(path) or bool(_RESULTS_KEY.search(path.read_text("utf-8", "replace")))


def repeat_settings(flags: Flags) -> RunConfig:
    """The settings that repeat the run in `--config`. Raises `UsageError` for whatever stands in the way.

    Flags replace saved values, and the `key=value` flags do so key by key. `--tasks` and `--model` also accept the
    tasks and the model as they are today.
    """
    run = SavedRun.open(user_path(flags["config"]))
    given = {name: value for name, value in parse_flags(flags).items() if name != "config"}
    saved = _saved_settings(run, given)
    if issues := [*_model_issues(run.results, saved, given), *_hidden_issues(saved)]:
        raise ConfigError(*issues)
    merged: dict[str, Any] = {name: saved.data[name] | given[name] for name in _MERGED if name in given}
    settings = RunConfig.check(given | merged, saved)
    try:
        selection = settings.select()
    except UsageError as error:
        if "tasks" in given:
            raise
        hint = "Start in the folder of the first run, or say where the tasks are with --tasks or --include_path."
        raise UsageError(f"{run.path}: Its tasks can't be found. {hint}\n{error}") from error
    if issues := [*_task_trust_issues(selection, settings, saved, given)]:
        raise ConfigError(*issues)
    leave_out_points_without_data(selection, settings.overrides)
    _check_tasks(run, selection, settings, given)
    if "model" not in given:
        _check_identity(run, settings, given)
    folder = f"Replies that are saved in {settings.output_path} are reused, unless you add --fresh."
    logger.info("Repeating %s. %s", printable(settings.model_name), folder)
    return settings


def _saved_settings(run: SavedRun, given: Mapping[str, Any]) -> ConfigNode:
    """The saved settings, without those that the flags replace."""
    config: Mapping[str, Any] = run.results["config"]
    if "model" not in config or "tasks" not in config:
        raise UsageError(f"{run.path}: These replies came from another tool, so there is no run to repeat.")
    values = {name: config[name] for name in _REPEATED if config.get(name) is not None}
    RunConfig.check({}, ConfigNode(values, {(): Place(run.path)}))
    values |= {name: parse_arguments(values.get(name), f"{run.path}: {name}") for name in _MERGED}
    if "rescored" in run.results:
        values["set"] = later_assignments(values["set"], run.results["rescored"]["set"])
    values["set"] = later_assignments(values["set"], given.get("set", {}))
    is_same_model = given.get("model", values["model"]) == values["model"]
    if not is_same_model or ("pretrained" in given.get("model_args", {}) and _was_live(run.results)):
        values["model_args"] = {}
        values |= {"label": given["model"]} if "label" in values and not is_same_model else {}
    elif "model" not in given and not given.get("model_args", {}).keys() & {"pretrained", "revision"}:
        values["model_args"] |= _revision(run.results, values["model_args"])
    if "api_key_env" in given.get("model_args", {}):
        values["model_args"].pop("api_key", None)
    # Only a run that still lies where it was written says where its repeat goes. Its journal is there.
    if isinstance(written := config.get("output_path"), str) and _is_output_of(user_path(written), run.path):
        values["output_path"] = written
    for name in _MERGED:
        values[name] = {key: value for key, value in values[name].items() if key not in given.get(name, {})}
    return ConfigNode(
        {name: values[name] for name in values if name in _MERGED or name not in given}, {(): Place(run.path)}
    )


def _is_output_of(output_path: Path, results_path: Path) -> bool:
    folder = results_path.resolve().parent
    return (
        output_path.resolve().parent == folder
        if output_path.suffix == ".json"
        else output_path.resolve() == folder.parent
    )


def _was_live(results: Results) -> bool:
    return "weights_sha256" in results["model_identity"]


def _revision(results: Results, arguments: Mapping[str, object]) -> dict[str, object]:
    """The commit of a model on the Hub, whose branch may have moved since."""
    checkpoints = (results["model_identity"], results["model_identity"].get("peft"))
    named = (entry for entry in checkpoints if isinstance(entry, dict) and entry.get("revision"))
    # A published adapter has a short name, so it is the last that can be meant unless `peft` names it.
    commits = [entry["revision"] for entry in named if "peft" not in arguments or entry is checkpoints[0]]
    is_on_hub = "pretrained" in arguments and not user_path(str(arguments["pretrained"])).is_dir()
    return {"revision": commits[-1]} if results["model_source"] == "hf" and is_on_hub and commits else {}


def _model_issues(results: Results, saved: ConfigNode, given: Mapping[str, Any]) -> Iterator[Issue]:
    name = given.get("model") or saved.data["model"]
    if "model" not in given:
        if _was_live(results) and "pretrained" not in given.get("model_args", {}):
            yield saved.issue([], "Its model was in memory. Name its checkpoint with --model_args pretrained=FOLDER.")
        elif name.lower().endswith(YAML_SUFFIXES):
            yield _confirm(saved, ["model"], "is a file that may choose a host and a key", "--model", name)
        elif not _is_shipped(name) and name.lower() not in map(str.lower, MODELS.names()):
            problem = f"{name!r} was a Python object, or its package isn't installed. Install it, or give --model."
            yield saved.issue(["model"], problem)
            return
    for key, reason in _sensitive_arguments(name, saved.data["model_args"]):
        value = saved.data["model_args"][key]
        if not _has_hidden(value):
            text = value if isinstance(value, str) else json.dumps(value)
            yield _confirm(saved, ["model_args", key], reason, "--model_args", f"{key}={text}")


def _is_shipped(model: object) -> bool:
    return str(model).lower() in map(str.lower, [*MODELS.built_in, *load_presets()])


def _sensitive_arguments(model: object, arguments: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each argument that a file may not decide, with the reason."""
    is_known = _is_shipped(model) or str(model).lower().endswith(YAML_SUFFIXES)
    for key, value in arguments.items():
        if key in _SENSITIVE and value:
            yield key, _SENSITIVE[key]
        elif not is_known:
            yield key, "goes to another package's code"


def _confirm(saved: ConfigNode, path: list[str], reason: str, flag: str, value: str) -> Issue:
    words = printable(shlex.join([flag, value]))
    return saved.issue(map(printable, path), f"This {reason}. If you trust it, add {words}")


def _has_hidden(value: object) -> bool:
    return any(_HIDDEN.search(text) for _, text in texts_in(value))


def _hidden_issues(saved: ConfigNode) -> Iterator[Issue]:
    for name, setting in saved.data.items():
        hidden = [key for key, value in setting.items() if _has_hidden(value)] if name in _MERGED else []
        for key in map(printable, hidden):
            other = ", or name its variable with api_key_env=NAME" if key == "api_key" else ""
            yield saved.issue([name, key], f"A secret here wasn't saved. Give it with --{name} {key}=...{other}.")
        if name not in _MERGED and _has_hidden(setting):
            yield saved.issue([name], f"A secret here wasn't saved. Give --{name}.")


def _task_trust_issues(
    selection: Selection, settings: RunConfig, saved: ConfigNode, given: Mapping[str, Any]
) -> Iterator[Issue]:
    """What the tasks would run or send, where the saved file is all that asks for it."""
    shipped = Path(str(files("harness.tasks"))).resolve()
    # A folder that the file adds can replace a task that the user names.
    is_chosen = "tasks" in given and not saved.data.get("include_path")
    from_file = replace(settings, set=saved.data["set"]).overrides
    for written in selection.tasks.values():
        spec = from_file.apply(written)
        for path, reason in _sensitive_keys(spec.data):
            place, key = spec.place(*path), printable(".".join(map(str, path)))
            if place.origin == "--set":
                pairs = (f"{dotted}={json.dumps(value)}" for dotted, value in saved.data["set"].items())
                flags = printable(" ".join(shlex.join(["--set", pair]) for pair in pairs))
                yield saved.issue(["set"], f"{key} {reason}. If you trust it, add {flags}")
            elif not (is_chosen or (isinstance(place.origin, Path) and place.origin.resolve().is_relative_to(shipped))):
                yield saved.issue(["tasks"], f"{place}: {key} {reason}. If you trust it, add {_task_flags(settings)}")


def _task_flags(settings: RunConfig) -> str:
    """The flags that select the same tasks. One that was given as a mapping needs a file."""
    names = [entry if isinstance(entry, str) else "FILE" for entry in listed(settings.tasks)]
    folders = [word for folder in listed(settings.include_path or []) for word in ("--include_path", folder)]
    return printable(shlex.join(["--tasks", *names, *folders]))


def _sensitive_keys(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, Function):
        yield path, "runs Python code"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _sensitive_keys(item, (*path, index))
    elif isinstance(value, dict):
        if isinstance(model := value.get("model"), str) and model.lower().endswith(YAML_SUFFIXES):
            yield (*path, "model"), "is a file that may choose a host and a key"
        for key, item in value.items():
            if key == "model_args" and isinstance(item, str | dict):  # Of a model in another seat.
                found = _sensitive_arguments(value.get("model", "hf"), parse_arguments(item, "model_args"))
                yield from (((*path, key, argument), reason) for argument, reason in found)
            elif key in _SENSITIVE and item:
                yield (*path, key), _SENSITIVE[key]
            else:
                yield from _sensitive_keys(item, (*path, key))


def _check_tasks(run: SavedRun, selection: Selection, settings: RunConfig, given: Mapping[str, Any]) -> None:
    """Refuse tasks that are gone or changed. If the user chose the tasks, only warn."""
    results = run.results
    by_change: dict[str, list[str]] = defaultdict(list)
    is_edited = bool(given.keys() & {"set", "prompt", "num_fewshot", "video_args", "gen_kwargs", "model"})
    is_baseline = not results["model_identity"]
    for name in run.tasks:
        if name not in selection.tasks:
            if "tasks" not in given:
                by_change["No longer among the run's tasks"].append(name)
            continue
        # As a run builds it, since a replicate and a baseline each change a setting.
        overrides = replace(settings.overrides, prompt=results["prompts"][name], is_baseline=is_baseline)
        task = Task(selection.tasks[name], overrides)
        config = without_secrets(as_json(task.spec.data | {"functions": task.functions or None}))
        if is_baseline and "environment" in config and _played_without_pictures(results["configs"][name]):
            config["environment"]["pictures"] = False
        then, now = results["versions"][name], task.spec.get(("metadata", "version"))
        if then != (now := "N/A" if now is None else now):
            by_change[f"Changed from version {then} to {now}"].append(name)
        elif not is_edited and (keys := _changed_keys(results["configs"][name], config)):
            by_change[f"Changed in {', '.join(keys)}"].append(name)
    problems = [f"{change}: {', '.join(names)}." for change, names in by_change.items()]
    if problems and "tasks" not in given:
        release = results["packages"].get("visual-harness")
        commit = f", at commit {results['git_hash']}" if results.get("git_hash") else ""
        problems.append(f"The run used harness {release}{commit}. To run today's tasks, add {_task_flags(settings)}")
        raise ConfigError(*(Issue(printable(problem), Place(run.path)) for problem in problems))
    if "tasks" not in given and (added := [name for name in selection.tasks if name not in run.tasks]):
        problems.append(f"These tasks have joined its groups, and will run too: {', '.join(added)}.")
    for problem in problems:
        logger.warning("%s: %s", run.path, printable(problem))


def _played_without_pictures(config: Mapping[str, Any]) -> bool:
    """Earlier releases set this for every baseline, and now it has another value. Neither moves a score."""
    return config.get("environment", {}).get("pictures") is False


def _changed_keys(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The keys that can move a score, and differ. A saved config also has the defaults of two of them."""
    with_defaults = ("video", "generation_kwargs")
    compared = (then.keys() | now.keys()) - {*keys_with(Trait.NOT_COMPARED), *with_defaults}
    changed = [key for key in compared if then.get(key) != now.get(key)]
    for key in with_defaults:
        before, after = then.get(key) or {}, now.get(key) or {}
        changed += [
            f"{key}.{name}" for name in before.keys() & after.keys() if before[name] not in (after[name], [after[name]])
        ]
    return sorted(changed)


def _check_identity(run: SavedRun, settings: RunConfig, given: Mapping[str, Any]) -> None:
    """Refuse a model that is no longer the same. If the user changed its arguments, only warn."""
    if _was_live(run.results) or not isinstance(model := settings.create_model(), Model):
        return
    models = {"model_identity": as_json(model.identity())}
    now = without_secrets(models, {"model_args": [settings.preset.model_args, settings.model_args]})["model_identity"]
    then = run.results["model_identity"]
    if changed := sorted(key for key in then.keys() | now.keys() if then.get(key) != now.get(key)):
        problem = f"{run.path}: The model differs from the one that ran, in {printable(', '.join(changed))}."
        if not given.get("model_args", {}).keys() - {"api_key", "api_key_env"}:
            hint = shlex.join(["--model", settings.model])
            raise UsageError(f"{problem} See model_identity in that file. To run the model as it is now, add {hint}")
        logger.warning("%s", problem)
