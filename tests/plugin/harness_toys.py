"""One of each thing that another package can add, written against the public names alone."""

import os
import signal
import time
from pathlib import Path

from harness.api import Analysis, Logger, Message, Model, Outcome, Reply, SampleError, Score, Text, Turn, UsageError


class Parrot(Model):
    """Repeats the last text that it was sent. It can keep a log, and wait, die or fail on cue.

    `cues` has a mapping for each rank. Once a request is logged, the rank waits until the log has `meet` lines, sleeps
    for `delay` seconds, and dies or fails if it has already been asked `die_after` or `fail_after` times.
    """

    def __init__(self, suffix="", log=None, greedy=False, cues=None, num_concurrent=1):
        self.cues = cues[int(os.environ["RANK"])] if cues else {}
        self.num_concurrent, self.asked = num_concurrent, 0
        self.suffix, self.log, self.greedy = suffix, log, greedy

    def is_deterministic(self, generation_kwargs):
        return self.greedy

    def identity(self):
        return {"suffix": self.suffix}

    def generate(self, requests):
        for position, request in enumerate(requests):
            text = request.messages[-1].parts[-1].text
            if self.log:
                with Path(self.log).open("a") as log:
                    log.write(f"{os.environ.get('RANK')} {request.seed}\n")
            self.follow_cues(**self.cues)
            yield position, Reply(text + self.suffix)

    def follow_cues(self, meet=0, delay=0, die_after=None, fail_after=None):
        deadline = time.monotonic() + 120
        while meet and len(Path(self.log).read_text().splitlines()) < meet:
            assert time.monotonic() < deadline, "The other ranks never got that far."
            time.sleep(0.02)
        time.sleep(delay)
        if self.asked == die_after:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.asked == fail_after:
            raise UsageError("Out of memory.")
        self.asked += 1


class Numbers:
    def __init__(self, folder, count):
        self.count = count

    def __len__(self):
        return self.count

    def doc(self, index):
        return {"number": index}

    def locate(self, doc, value):
        raise SampleError("Numbers have no media.")


class Matching:
    """Two seats speak at once, and score if both say the number."""

    metrics = ("matched",)

    def __init__(self, stage, prompt):
        self.stage, self.prompt = stage, prompt

    def reset(self, doc, seed):
        self.doc, self.said = doc, None

    def turns(self):
        message = Message("user", (Text(self.stage.fill(self.prompt, self.doc)),))
        return [] if self.said else [Turn(messages=(message,), seat=seat) for seat in ("north", "south")]

    def step(self, replies):
        self.said = [reply.answer for reply in replies]
        return ["ok" if word.isdigit() else "unparsed" for word in self.said]

    def outcome(self):
        return Outcome(scores=[Score(metrics={"matched": set(self.said) == {str(self.doc["number"])}})])

    def oracle_reply(self, turn):
        return str(self.doc["number"])

    def random_reply(self, turn, rng):
        return str(rng.randrange(10))


class LastWord:
    def apply(self, resps, docs):
        return [[(text.split() or ["[invalid]"])[-1] for text in texts] for texts in resps]


def within(answer, target, tolerance=0):
    return float(answer.isdigit() and abs(int(answer) - int(target)) <= tolerance)


class Lengths(Analysis):
    def describe(self, sample):
        return {"length": len(sample["requests"][0]["reply"]["text"])}

    def summarise(self, findings):
        return {"longest": max(finding["length"] for finding in findings)}

    def notes(self, summary):
        return [f"the longest reply has {summary['longest']} characters"]


class ScoreFile(Logger):
    def __init__(self, path):
        self.path = Path(path)

    def log(self, results, samples):
        self.path.write_text("".join(f"{name} {row['score']}\n" for name, row in results["summary"].items()))


def export_names(flags, folder):
    folder.mkdir()
    (path := folder / "names.txt").write_text(" ".join(sorted(model.name for model in Path(flags["run"]).iterdir())))
    yield path
