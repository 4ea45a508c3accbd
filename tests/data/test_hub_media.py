"""Tables and media from a Hub on loopback, through the real client and the command line."""

import json
import subprocess
import sys

import pytest

from harness.config.overrides import Overrides
from harness.config.yaml_file import load_yaml
from harness.results.comparability import are_comparable
from harness.task.task import Task
from tests.data.test_media_library import write
from tests.stand_in_hub import TOKEN, dataset_files, in_parts, stand_in_hub, tarred, zipped
from tests.support import write_video, write_yaml

pytestmark = pytest.mark.slow

ROWS = [
    {"video": f"videos/{number}.mp4", "question": f"What is in clip {number}?", "answer": "x"} for number in range(6)
]
LAYOUTS = {
    "loose": lambda clips: {f"set/{name}": clip for name, clip in clips.items()},
    "zips": lambda clips: {f"zips/{half}.zip": zipped(dict([*clips.items()][half::2])) for half in (0, 1)},
    "tar": lambda clips: in_parts("videos.tar.part.", tarred(clips), 5),
    "gzip": lambda clips: in_parts("videos.tar.gz.", tarred(clips, gzipped=True), 3, numbered=True),
}
ORACLE = ("run", "--model", "oracle")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    paths = [write_video(folder / f"{n}.mp4", frames=24 + n, noise=True) for n in range(len(ROWS))]
    return {f"videos/{path.name}": path.read_bytes() for path in paths}


@pytest.fixture
def hub(tmp_path, clips):
    """Has a data set for each layout. `harness` runs a command in `tmp_path`, where `task` writes its tasks."""
    table = {"questions.json": json.dumps({"data": {"all": ROWS}}).encode()}
    repositories = {f"org/{name}": table | layout(clips) for name, layout in LAYOUTS.items()}
    with stand_in_hub(repositories, tmp_path / "home") as server:

        def task(name, **keys):
            options = {"data_files": {"test": "questions.json"}, "field": "data", "key_columns": ["kind"]}
            spec = {"task": name, "dataset_path": f"org/{name}", "dataset_kwargs": options, "test_split": "test"}
            spec |= {"media": {}, "doc_to_video": "video", "doc_to_text": "question", "doc_to_target": "answer"}
            return write_yaml(tmp_path / f"{name}.yaml", spec | keys).name

        def start(*arguments, **variables):
            environment = server.environment | {"HARNESS_CACHE": str(tmp_path / "cache"), **variables}
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return subprocess.Popen(
                [sys.executable, "-m", "harness", *arguments], cwd=tmp_path, env=environment, **streams
            )

        def harness(*arguments, status=0, **variables):
            output = (process := start(*arguments, **variables)).communicate(timeout=120)[0]
            assert process.returncode == status, output
            return output

        server.task, server.start, server.harness = task, start, harness
        yield server


def media_bytes(hub, kind=""):
    return sum(size for name, size in hub.sent.items() if kind in name and not name.endswith((".json", ".md")))


def test_each_layout_fetches_only_what_it_must_and_then_serves_offline(hub, clips):
    tasks = ("--tasks", ",".join(map(hub.task, LAYOUTS)), "--limit")
    priced = ("--model", "openai", "--model_args", f"model=m,base_url={hub.environment['HF_ENDPOINT']}/v1")
    output = hub.harness("run", *priced, *tasks, "2", "--dry_run")
    assert "to download" in output
    assert "|\n\nwarning: The input tokens and the cost are a guess" in output
    assert "will fail" not in output
    assert [name for _, name in hub.downloads] == ["questions.json"] * 4
    clip = max(map(len, clips.values()))
    assert max(media_bytes(hub, kind) for kind in (".mp4", ".zip", ".gz")) < clip / 2
    assert media_bytes(hub, ".part") < clip * 1.5

    hub.sent.clear()
    assert "A compressed tar can't be fetched in part" in hub.harness(*ORACLE, *tasks, "2")
    assert all(clip < media_bytes(hub, kind) < 2.5 * clip for kind in (".mp4", ".zip", ".part"))

    hub.sent.clear(), hub.requests.clear()
    hub.harness("validate", *tasks, "2")
    asked = [request for request in hub.requests if "/org/" in request]
    assert asked == [f"GET /api/datasets/org/{name}/revision/main" for name in LAYOUTS]

    hub.requests.clear()
    assert hub.harness("validate", *tasks, "2", HF_HUB_OFFLINE="1").count("2 documents are fine") == len(LAYOUTS)
    assert "--set media.path=FOLDER" in hub.harness(*ORACLE, *tasks, "3", HF_HUB_OFFLINE="1", status=2)
    assert hub.requests == []


def test_a_card_names_the_table_and_a_local_copy_gives_the_same_run(hub, clips, tmp_path):
    files = dataset_files({"a": {"test": ROWS[:1]}, "b": {"train": ROWS[:1], "test": ROWS}})
    files |= LAYOUTS["zips"](dict([*clips.items()][1:]))
    hub.repositories["org/zips@video"] = files
    task = hub.task("zips", dataset_name="b", dataset_kwargs={"revision": "video"})
    write(tmp_path / "zips", files)
    for folder, flags in [("clone", ["--set", "media.path=zips"]), ("hub", [])]:
        assert hub.requests == []
        output = hub.harness(*ORACLE, "--tasks", task, "--output_path", folder, *flags, status=1)
        assert "1 of 6 media files are missing" in output
    assert sorted(name for _, name in hub.downloads) == ["README.md", "b/test-00000-of-00001.parquet"]

    runs = [json.loads(next((tmp_path / name).rglob("results_*.json")).read_text()) for name in ("clone", "hub")]
    assert runs[0]["task_hashes"] == runs[1]["task_hashes"]
    assert are_comparable(*runs, "zips")


def test_a_gated_set_says_how_to_get_in(hub):
    hub.gated.add("org/zips")
    command = ("validate", "--tasks", hub.task("zips"), "--limit", "1")
    assert "Accept its terms at https://huggingface.co/datasets/org/zips" in hub.harness(*command, status=2)
    hub.harness(*command, HF_TOKEN=TOKEN)


def test_after_a_broken_download_two_processes_share_the_rest(hub, clips, tmp_path):
    command = ("validate", "--tasks", hub.task("zips"))
    hub.byte_limit = (total := sum(map(len, clips.values()))) / 2
    assert "Can't get zips/" in hub.harness(*command, status=2)
    kept = {path.read_bytes() for path in (tmp_path / "cache/unpacked").iterdir()}
    assert kept < set(clips.values())
    hub.byte_limit = hub.sent.total() + (total - sum(map(len, kept))) * 1.15
    for process in [hub.start(*command), hub.start(*command)]:
        assert "6 documents are fine" in process.communicate(timeout=120)[0]


def test_validate_opens_such_a_task_only_if_it_is_named(hub, tmp_path):
    options = {"data_files": {"test": "questions.json"}}
    for name in (
        hub.task("zips"),
        hub.task("own", dataset_path="json", dataset_kwargs=options, media={"repo": "org/zips"}),
    ):
        assert Task(load_yaml(tmp_path / name), Overrides()).needs_outside_data
