"""The questions, clips and endpoint that the benchmarks of the run loop share."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from harness import simple_evaluate

HARNESS = [sys.executable, "-m", "harness"]
FRAMES = 32


@dataclass(frozen=True)
class Endpoint:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def tally(self) -> dict[str, Any]:
        """What it has done since the last call."""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/tally")
            return json.load(connection.getresponse())

    def command(self, tasks: str | Path, output: Path, *flags: str, at_once: int = 64) -> list[str]:
        model = [
            "--model",
            "openai",
            "--model_args",
            f"model=m,base_url={self.url},api_key=unused,num_concurrent={at_once}",
        ]
        return [*HARNESS, "run", "--tasks", str(tasks), *model, "--output_path", str(output), *flags]


@contextmanager
def endpoint(latency: float, fault_rate: float = 0, quorum: int = 1) -> Iterator[Endpoint]:
    command = [sys.executable, Path(__file__).with_name("server.py"), str(latency), str(fault_rate), str(quorum)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Endpoint(int(process.stdout.readline()))


def expected_score(count: int) -> float:
    return sum(number % 3 != 0 for number in range(count)) / count


def write_questions(folder: Path, count: int, clip: Path | None = None) -> Path:
    """Writes `questions.jsonl`, and gives harness's task file for it. With `clip`, each has a video of its own."""
    folder.mkdir(parents=True)
    with (folder / "questions.jsonl").open("w") as file:
        for number in range(count):
            row = {"question": f"Question number {number}. Which comes first, A or B? Give the letter.", "answer": "A"}
            if clip:
                # An MP4 box that players skip makes each file differ, so that no cache can serve two of them.
                (video := folder / f"{number}.mp4").write_bytes(clip.read_bytes() + b"\0\0\0\x10free%8d" % number)
                row["video"] = str(video)
            print(json.dumps(row), file=file)
    task = {
        "task": "questions",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "questions.jsonl")}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{ question }}",
        "doc_to_target": "answer",
        "generation_kwargs": {"max_gen_toks": 16, "until": ["\n"], "do_sample": False},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
        **({"doc_to_video": "video", "video": {"max_frames": FRAMES}} if clip else {}),
    }
    (path := folder / "questions.yaml").write_text(json.dumps(task))
    return path


def cup_clip() -> Path:
    """The first video of `vet_cup`: 12 s of 640x480 at 30 fps."""
    (line,) = simple_evaluate("oracle", tasks="vet_cup", limit=1, output_path=None)["samples"]["vet_cup"]
    return Path(line["requests"][0]["messages"][0]["parts"][0]["path"])


def newest_results(output: Path) -> dict[str, Any]:
    return json.loads(max(output.rglob("*results*.json"), key=lambda path: path.name).read_bytes())
