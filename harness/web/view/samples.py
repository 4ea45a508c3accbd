"""Samples as the page gets them: a task's list, and one sample in full."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path, PureWindowsPath
from typing import NotRequired, TypedDict, TypeVar
from urllib.parse import urlencode

from harness.api.messages import answer_bounds
from harness.api.records import (
    DeliveryRecord,
    ImageRecord,
    JsonObject,
    ReplyRecord,
    RequestRecord,
    SampleRecord,
    SavedConfig,
    VideoRecord,
    metric_values,
)
from harness.config.judge import JUDGE
from harness.results.judges import went_to_judge
from harness.results.output import episode_folder, picture_names
from harness.results.samples import restore_reply
from harness.results.saved import is_scripted, model_folder
from harness.scoring.summary import FAULTS
from harness.task.judge import code_for, find_verdict
from harness.utils.errors import UsageError, unknown_name
from harness.web.view import media
from harness.web.view.benchmarks import installed_views
from harness.web.view.library import IndexedRun, IndexEntry
from harness.web.view.targets import PointOverlay, QuestionMedia, SpanOverlay, point_overlay, span_overlay, target_value

_PAGE_SIZE = 25
_LONGEST_CELL = 80

_Item = TypeVar("_Item")


class SampleRow(TypedDict):
    """What became of a sample. `kinds` names the `sample_filters` that keep it."""

    doc: int
    score: float | None
    kinds: list[str]
    answer: str
    target: str
    error: str | None


class PageNumbers(TypedDict):
    """Which page of a list this is, counting from 1, and how many there are."""

    page: int
    pages: int


class SampleList(PageNumbers):
    """The answer of /api/samples. `counts` are by filter, and `problem` says if samples are missing."""

    rows: list[SampleRow]
    counts: dict[str, int]
    is_fraction: bool
    problem: NotRequired[str]


class FilterOutcome(TypedDict):
    """What one filter pipeline extracted from the reply, and the metrics of that."""

    name: str
    answer: str
    metrics: Mapping[str, object]


class AnimationLink(TypedDict):
    """An animation of a whole episode."""

    name: str
    url: str


class Judgement(TypedDict):
    """What a judge made of a reply. `request` and `judge_request` are positions among the sample's requests."""

    request: int
    judge_request: int
    verdict: str | None


class SampleDetail(SampleRow):
    """The answer of /api/sample. Each `BenchmarkView` may add keys."""

    filters: list[FilterOutcome]
    requests: Sequence[object]
    """Each `RequestRecord`, with a `MediumLink` for each picture and video, and with the reply's `pieces`."""
    document: JsonObject
    details: JsonObject
    animations: list[AnimationLink]
    is_scripted: bool
    """Whether the model is a baseline, which doesn't look at the request."""
    judge: str | None
    """The model that was named as the task's judge."""
    judgements: list[Judgement]
    spans: SpanOverlay | None
    point: PointOverlay | None


class MediumLink(TypedDict):
    """A picture or a video of a request. `url` is None if its file is missing or has changed."""

    type: str
    name: str
    url: str | None


class VideoLink(MediumLink):
    """A video of a request, with the frames that reached the model."""

    delivery: Mapping[str, str | float | None] | None
    """The `mode` and the `fps` that the model stated."""
    duration: float
    sampled: int
    """How many frames the task sampled. The model may have used fewer."""
    is_shuffled: bool
    is_stretch: bool
    """Whether these are only the frames between two subtitles."""
    times: list[float]
    sheets: list[str]
    """The URLs of pictures that each hold many small frames."""
    sheet_shape: Mapping[str, int]


def sample_filters(run: IndexedRun, task: str) -> dict[str, Callable[[IndexEntry], bool]]:
    """The filters that a task's list offers. "right" is a score of 1 or more or, where lower is better, 0 or less."""
    higher_is_better = run.results["higher_is_better"][task][run.first_measure(task)[0]]

    def is_right(score: float) -> bool:
        return score >= 1 if higher_is_better else score <= 0

    def has(fault: str) -> Callable[[IndexEntry], bool]:
        return lambda entry: fault in entry.faults

    return {
        "all": lambda entry: True,
        "wrong": lambda entry: entry.score is not None and not is_right(entry.score),
        "right": lambda entry: entry.score is not None and is_right(entry.score),
        **{fault: has(fault) for fault in FAULTS},
        "failed": lambda entry: entry.has_failed,
        **({"judged": lambda entry: entry.is_judged} if JUDGE in run.results["configs"][task] else {}),
    }


def sample_list(run: IndexedRun, task: str, show: str, page: int) -> SampleList:
    """One page of the task's samples that the filter `show` keeps."""
    entries = run.entries(task)
    kept = {name: list(filter(keeps, entries)) for name, keeps in sample_filters(run, task).items()}
    if show not in kept:
        raise UsageError(unknown_name("filter", show, kept))
    numbers, shown = page_of(kept[show], page)
    listed: SampleList = {
        "page": numbers["page"],
        "pages": numbers["pages"],
        "rows": [short_row(run, task, entry.doc_id) for entry in shown],
        "counts": {name: len(matches) for name, matches in kept.items()},
        "is_fraction": all(entry.scale == "fraction" for entry in entries),
    }
    try:
        run.check_complete(task)
    except UsageError as error:
        listed["problem"] = str(error)
    return listed


@dataclass(frozen=True)
class OpenSample:
    """One document of a run: what was asked, what was shown, and what came back."""

    run_id: str
    run: IndexedRun
    task: str
    doc_id: int

    def describe(self) -> Mapping[str, object]:
        """A `SampleDetail`, with the keys that each benchmark's view adds."""
        sample = self._sample
        detail: SampleDetail = {
            **_row(self.run, self.task, sample),
            "filters": [
                {"name": line["filter"], "answer": _answer_text(line), "metrics": metric_values(line)}
                for line in self._by_filter
            ],
            "requests": [self._describe_request(number) for number in range(len(sample["requests"]))],
            "document": sample["doc"],
            "details": sample["details"],
            "animations": [
                {"name": path.stem, "url": self._url("animation", number=number)}
                for number, path in enumerate(self._animations())
            ],
            "is_scripted": is_scripted(self.run.results),
            "judge": judge["model"] if (judge := self.run.results.get("judges", {}).get(self.task)) else None,
            "judgements": list(_judgements(sample["requests"], self.run.results["configs"][self.task])),
            "spans": span_overlay(sample, self.run.spec(self.task), self._question_media),
            "point": point_overlay(sample, self.run.spec(self.task), self._question_media),
        }
        added = {key: value for view in installed_views().values() for key, value in view.sample_data(sample).items()}
        return {**added, **detail}

    def urls(self) -> Iterator[str]:
        """The URLs in its description, with the small pictures of a video before the video itself."""
        yield from (self._url("animation", number=number) for number in range(len(self._animations())))
        for number in range(len(self._sample["requests"])):
            for link, sheets in self._media_links(number):
                yield from [*sheets, link["url"]] if link["url"] else []

    def medium(self, request: int, part: int, sheet: int | None, frame: int | None) -> tuple[bytes | Path, str]:
        """A picture, a video, a sheet of its frames or one frame, with its content type."""
        requests = self._sample["requests"]
        parts = list(_media_of(requests[request])) if 0 <= request < len(requests) else []
        if not (0 <= part < len(parts) and (path := self._locate(requests[request], parts[part][0]))):
            raise UsageError("This sample has no such file, or the file has changed.")
        record, delivery = parts[part]
        if record["type"] == "image":
            return media.picture(path)
        if sheet is None and frame is None:
            return path, media.video_type(path)
        indices = tuple(index for index, _ in media.sent_frames(record, delivery))
        if frame is not None and 0 <= frame < len(indices):
            return media.frame(path, indices[frame], record.get("scaled_to"))
        if sheet is not None and 0 <= (start := sheet * media.SHEET_FRAMES) < len(indices):
            return media.sheet(path, indices[start : start + media.SHEET_FRAMES], record["sha256"])
        raise UsageError("The model got no such frame.")

    def animation(self, number: int) -> tuple[Path, str]:
        """An animation of the whole episode, with its content type."""
        if not 0 <= number < len(found := self._animations()):
            raise UsageError("This sample has no such animation.")
        return found[number], "image/gif"

    @cached_property
    def _by_filter(self) -> list[SampleRecord]:
        return self.run.samples(self.task, self.doc_id)

    @property
    def _sample(self) -> SampleRecord:
        return self._by_filter[0]

    @cached_property
    def _episode_folder(self) -> Path | None:
        """The folder in which a game's pictures are saved with the run."""
        if "moves" not in self._sample["details"]:
            return None
        return episode_folder(model_folder(self.run.path), self.task, self._sample)

    def _animations(self) -> list[Path]:
        return media.animations(self._episode_folder, model_folder(self.run.path)) if self._episode_folder else []

    def _locate(self, request: RequestRecord, part: ImageRecord | VideoRecord) -> Path | None:
        def copies() -> Iterator[Path]:
            if folder := self._episode_folder:
                yield from (folder / name for name in picture_names(request))

        return media.locate(part, self.run.path, copies())

    @cached_property
    def _question_media(self) -> QuestionMedia:
        return QuestionMedia(
            parts=[part for request in self._sample["requests"][:1] for part, _ in _media_of(request)],
            examples=self.run.results["n-shot"].get(self.task, 0),
            locate=lambda record: media.locate(record, self.run.path, ()),
        )

    def _url(self, route: str, **query: int) -> str:
        return f"{route}?{urlencode({'run': self.run_id, 'task': self.task, 'doc': self.doc_id, **query})}"

    def _describe_request(self, number: int) -> object:
        request, links = self._sample["requests"][number], (link for link, _ in self._media_links(number))
        messages = [
            {**message, "parts": [part if part["type"] == "text" else next(links) for part in message["parts"]]}
            for message in request["messages"]
        ]
        reply = request["reply"]
        return {**request, "messages": messages, "reply": reply and {**reply, "pieces": _split_thinking(reply)}}

    def _media_links(self, number: int) -> Iterator[tuple[MediumLink, list[str]]]:
        """Each picture and video of a request, with the URLs of its sheets."""
        request = self._sample["requests"][number]
        for position, (part, delivery) in enumerate(_media_of(request)):
            url = self._url("media", request=number, part=position) if self._locate(request, part) else None
            link = MediumLink(type=part["type"], name=PureWindowsPath(part["path"]).name, url=url)
            if part["type"] == "image":
                yield link, []
            else:
                video = _video_link(link, part, delivery)
                yield video, video["sheets"]


def page_of(items: Sequence[_Item], page: int) -> tuple[PageNumbers, Sequence[_Item]]:
    """One page of a list. A page number beyond either end means the nearest page."""
    pages = max(ceil(len(items) / _PAGE_SIZE), 1)
    page = min(max(page, 1), pages)
    return {"page": page, "pages": pages}, items[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]


def _row(run: IndexedRun, task: str, sample: SampleRecord) -> SampleRow:
    entry = IndexEntry.of(sample, run.results, task)
    return {
        "doc": entry.doc_id,
        "score": entry.score,
        "kinds": [name for name, keeps in sample_filters(run, task).items() if keeps(entry)],
        "answer": _answer_text(sample),
        "target": _target_text(sample),
        "error": sample["error"],
    }


def short_row(run: IndexedRun, task: str, doc_id: int) -> SampleRow:
    """A document's row in a list, with its texts cut short."""
    row = _row(run, task, run.samples(task, doc_id)[0])
    return {
        **row,
        "answer": row["answer"][:_LONGEST_CELL],
        "target": row["target"][:_LONGEST_CELL],
        "error": row["error"] and row["error"][:_LONGEST_CELL],
    }


def _answer_text(sample: SampleRecord) -> str:
    return ", ".join(_as_text(answer) for answer in sample["filtered_resps"] if answer != [])


def _target_text(sample: SampleRecord) -> str:
    return _as_text(target_value(sample))


def _as_text(value: object) -> str:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _judgements(requests: Sequence[RequestRecord], config: SavedConfig) -> Iterator[Judgement]:
    """Repeats with the same answer share one request to the judge."""
    answers = {
        number: restore_reply(request["reply"]).answer
        for number, request in enumerate(requests)
        if request["reply"] and request["reply"]["finish_reason"] == "stop" and not request["reply"]["error"]
    }
    to_judge = [number for number, request in enumerate(requests) if went_to_judge(request, config)]
    for number in sorted(answers.keys() - to_judge):
        code = code_for(answers[number])
        for asked in (asked for asked in to_judge if requests[asked]["branch"] == requests[number]["branch"]):
            parts = (part for message in requests[asked]["messages"] for part in message["parts"])
            if any(part["type"] == "text" and f"<reply-{code}>" in part["text"] for part in parts):
                yield {"request": number, "judge_request": asked, "verdict": find_verdict(answers.get(asked, ""), code)}


def _media_of(request: RequestRecord) -> Iterator[tuple[ImageRecord | VideoRecord, DeliveryRecord | None]]:
    """Each picture and video in order, and how the model says that a video reached it."""
    deliveries = iter(request["reply"]["videos"] if request["reply"] else [])
    for message in request["messages"]:
        for part in message["parts"]:
            if part["type"] != "text":
                yield part, next(deliveries, None) if part["type"] == "video" else None


def _video_link(link: MediumLink, video: VideoRecord, delivery: DeliveryRecord | None) -> VideoLink:
    times = [time for _, time in media.sent_frames(video, delivery)]
    sheet_count = ceil(len(times) / media.SHEET_FRAMES) if link["url"] else 0
    return {
        **link,
        "delivery": {"mode": delivery["mode"], "fps": delivery["fps"]} if delivery else None,
        "duration": video["duration"],
        "sampled": len(video["times"]),
        "is_shuffled": video["indices"] != sorted(video["indices"]),
        "is_stretch": video.get("subtitles") == "between",
        "times": times,
        "sheets": [f"{link['url']}&sheet={sheet}" for sheet in range(sheet_count)],
        "sheet_shape": {"frames": media.SHEET_FRAMES, "columns": media.SHEET_COLUMNS},
    }


def _split_thinking(reply: ReplyRecord) -> list[str]:
    """The reply's text in three pieces, of which the filters saw the middle one."""
    start, end = answer_bounds(text := reply["text"], reply.get("thinking_tags", ()))
    return [text[:start], text[start:end], text[end:]]
