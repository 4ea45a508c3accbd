"""`harness render`"""

import shutil
from typing import Any

from tqdm import tqdm

from harness.api.errors import UsageError
from harness.api.paths import user_path
from harness.api.source import GeneratedSource
from harness.cli.flags import settings_from
from harness.media.files import atomic_path, write_json
from harness.run.task import Task, build_tasks
from harness.spec.fields import Fields


def command(flags: dict[str, Any]) -> int:
    """One task goes straight into the folder. Several get a subfolder each."""
    settings = settings_from(flags)
    tasks = build_tasks(settings.select(), settings.overrides)
    if "output_path" not in flags:
        raise UsageError("Name the folder to write to with --output_path.")
    sources = [_generated_source(task) for task in tasks]
    root = user_path(settings["output_path"])
    for task, source in zip(tasks, sources, strict=True):
        folder = root / task.name if len(tasks) > 1 else root
        docs = [source.doc(doc_id) for doc_id in task.doc_ids(settings["limit"])]
        questions = [Fields(task.spec).text(doc) if task.is_question else None for doc in docs]
        source.check_renderer(docs)
        folder.mkdir(parents=True, exist_ok=True)
        for doc in tqdm(docs, desc=task.name, unit="document"):
            for name in source.media_names(doc):
                made = source.locate(doc, name)
                with atomic_path(folder / name) as scratch:
                    shutil.copyfile(made, scratch)
        for name, content in source.metadata_files(docs, questions).items():
            write_json(folder / name, content)
        print(f"{task.name}: wrote {len(docs)} documents to {folder}")
    return 0


def _generated_source(task: Task) -> GeneratedSource:
    if "doc_source" in task.spec.data and isinstance(task.source, GeneratedSource):
        return task.source
    raise task.spec.error([], f"{task.name} reads existing files, so there is nothing to render. Try `harness show`.")
