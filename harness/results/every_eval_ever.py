"""`harness export --format eee`: scores in the schema and the folder layout of Every Eval Ever."""

import json
import logging
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import filterfalse
from pathlib import Path
from urllib.parse import urlsplit

from harness.api.model import HUMAN
from harness.api.records import JsonObject, Results
from harness.config.arguments import parse_assignments
from harness.config.flags import Flags
from harness.results.comparability import caption, tasks_below, top_level
from harness.results.frames import ScoreRow, score_rows
from harness.results.saved import SavedRun, is_unfinished, results_files
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path, write_json
from harness.utils.hashing import digest

SCHEMA_VERSION = "0.3.0"

_CHOICES = {
    "relationship": ("first_party", "third_party", "collaborative", "other"),
    "deployment_type": ("self_deployed", "externally_managed", "unknown"),
    "model_availability": ("open_weights", "closed_weights", "unknown"),
}
_DEVELOPERS = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "google",
}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.:-]*")
_RESERVED = re.compile(r"data|(?i:(con|prn|aux|nul|com\d|lpt\d)(\..*)?)")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Stated:
    """What the schema asks for and a run doesn't record. The user gives it with `--set`."""

    organization: str = "unknown"
    relationship: str = "other"
    model_id: str | None = None
    deployment_type: str | None = None
    model_availability: str = "unknown"


def export(flags: Flags, folder: Path) -> Iterator[Path]:
    """Write a file for each run and each of its top-level groups and tasks, and yield its path."""
    if unused := sorted(flags.keys() - {"run", "set"}):
        raise UsageError(f"--format eee writes the scores as they were saved. Leave out --{', --'.join(unused)}.")
    stated, source = _stated(flags.get("set", [])), user_path(flags.get("run") or "results")
    runs = sorted(_runs(source), key=lambda results: results["date"])
    if stated.model_id and len({results["model_name"] for results in runs}) > 1:
        raise UsageError(f"--set: model_id names one model, but {source} holds several. Export them one by one.")
    # Running the same command again gives the same path, so only its newest results are written.
    files = {path: record for results in runs for path, record in _records(results, stated)}
    if not files:
        raise UsageError(f"{source} holds no complete scores of a model. Give the --output_path of a finished run.")
    for path, record in files.items():
        write_json(folder / path, record)
        yield folder / path


def _stated(assignments: list[str]) -> _Stated:
    given = {key: str(value) for key, value in parse_assignments(assignments).items()}
    known = [field.name for field in fields(_Stated)]
    for key, value in given.items():
        if key not in known:
            raise UsageError(f"--set: {unknown_name('key for --format eee', key, known)}")
        if value not in _CHOICES.get(key, [value]):
            raise UsageError(f"--set: {unknown_name(key, value, _CHOICES[key])}")
    if not _HUB_ID.fullmatch(given.get("model_id", "developer/model")):
        raise UsageError("--set: Write model_id as DEVELOPER/MODEL, such as allenai/Molmo2-8B.")
    return _Stated(**given)


def _runs(source: Path) -> Iterator[Results]:
    for path in filterfalse(is_unfinished, results_files(source)) if source.is_dir() else [source]:
        results = SavedRun.open(path).results
        if results["model_source"] == HUMAN:
            logger.warning("Left out %s, which holds a person's results.", path)
        else:
            yield results


def _records(results: Results, stated: _Stated) -> Iterator[tuple[Path, JsonObject]]:
    model_id, rows, now = stated.model_id or _model_id(results), list(score_rows(results)), str(time.time())
    developer, model = model_id.split("/")
    if incomplete := [row.task for row in rows if row.is_main and row.incomplete]:
        logger.warning("Left out the incomplete scores of %s on %s.", model, ", ".join(incomplete))
    seed, replicate = results["config"].get("seed"), results.get("replicate")
    for root in top_level(results):
        tasks = set(tasks_below(results, root))
        below = (row for row in rows if tasks.issuperset(tasks_below(results, row.task)))
        if not (entries := [_entry(results, row) for row in below if row.score is not None and not row.incomplete]):
            continue
        hashes = {task: results["task_hashes"][task] for task in tasks}
        key = digest(model_id, results["model_identity"], seed, replicate or 0, root, hashes, entries)
        name = uuid.UUID(key[:32], version=4)
        details = {"seed": seed, "replicate": replicate, "git_hash": results.get("git_hash")}
        yield (
            Path("data", *map(_folder_name, (root, developer, model)), f"{name}.json"),
            {
                "schema_version": SCHEMA_VERSION,
                "evaluation_id": f"{root}/{model_id}/{name}",
                "evaluation_timestamp": str(results["date"]),
                "retrieved_timestamp": now,
                "source_metadata": {
                    "source_name": "visual-harness",
                    "source_type": "evaluation_run",
                    "source_organization_name": stated.organization,
                    "evaluator_relationship": stated.relationship,
                },
                "eval_library": {
                    "name": "visual-harness",
                    "version": results["packages"].get("visual-harness", "unknown"),
                    "additional_details": _texts(details),
                },
                "model_info": _model_info(results, model_id, stated),
                "evaluation_results": entries,
            },
        )


def _model_id(results: Results) -> str:
    """The id as DEVELOPER/MODEL. A local folder keeps only its last name."""
    identity, name = results["model_identity"], str(results["model_identity"].get("model") or "")
    if name == "hf":  # A run of an adapter is a run of that adapter, not of its base.
        checkpoint = identity.get("peft") or identity
        arguments = dict(results["config"]).get("model_args")
        adapter = arguments.get("peft") if isinstance(arguments, dict) else None
        name = checkpoint.get("pretrained") or Path(adapter or results["model_name"]).name
    name = name or results["model_name"]
    if _HUB_ID.fullmatch(name):
        return name
    return f"{_DEVELOPERS.get(_host(results), 'unknown')}/{Path(name).name or 'model'}"


def _host(results: Results) -> str:
    return urlsplit(str(results["model_identity"].get("base_url", ""))).hostname or ""


def _model_info(results: Results, model_id: str, stated: _Stated) -> JsonObject:
    identity, is_local = results["model_identity"], results["model_source"] == "hf"
    deployment = "self_deployed" if is_local else "externally_managed" if _host(results) in _DEVELOPERS else "unknown"
    details = {
        "deployment_type": stated.deployment_type or deployment,
        "model_availability": stated.model_availability,
        "label": results.get("label"),
        # Without its address and its path, which may be private.
        "identity": {key: value for key, value in identity.items() if key not in ("base_url", "model")} or None,
    }
    engine = {"name": "transformers", "version": results["packages"].get("transformers", "unknown")}
    developer, name = model_id.split("/")
    info = {"name": name, "id": model_id, "developer": developer, "additional_details": _texts(details)}
    return info | ({"inference_engine": engine} if is_local else {})


def _entry(results: Results, row: ScoreRow) -> JsonObject:
    uncertainty: JsonObject = {"num_samples": row.n}
    if row.stderr is not None:
        uncertainty["standard_error"] = {"value": row.stderr}
    if row.ci95_low is not None:
        uncertainty["confidence_interval"] = {"lower": row.ci95_low, "upper": row.ci95_high, "confidence_level": 0.95}
    config = results["configs"][row.task]
    notes = {"chance": row.chance, "conditions": caption(results, row.task, []) or None, "notes": row.notes or None}
    entry: JsonObject = {
        "evaluation_result_id": f"{row.task}/{row.metric}/{row.filter}",
        "evaluation_name": row.task,
        "source_data": {
            "dataset_name": row.task,
            "source_type": "other",
            "additional_details": _texts({"version": results["versions"][row.task]}),
        },
        "metric_config": {
            "metric_name": row.metric,
            "metric_parameters": {"filter": row.filter},
            "lower_is_better": not results["higher_is_better"][row.task].get(row.metric, True),
        },
        "score_details": {"score": row.score, "uncertainty": uncertainty, "details": _texts(notes)},
    }
    if not row.is_group:
        used = config.get("generation_kwargs", {})
        named = {key: used.get(key) for key in ("temperature", "top_p", "top_k")}
        named["max_tokens"] = used.get("max_gen_toks")
        entry["generation_config"] = {
            "generation_args": {key: value for key, value in named.items() if value is not None},
            "additional_details": _texts(
                {"generation_kwargs": used, "video": config.get("video"), "prompt": results["prompts"][row.task]}
            ),
        }
    return entry


def _texts(details: Mapping[str, object]) -> dict[str, str]:
    """The schema's free-form details hold only texts."""
    stated = {key: value for key, value in details.items() if value is not None}
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in stated.items()}


def _folder_name(name: str) -> str:
    portable = re.sub(r"[^\w.-]", "_", name).strip(".") or "_"
    return f"_{portable}" if _RESERVED.fullmatch(portable) else portable
