"""The viewer's routes. All of them only read."""

import json
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, HTMLResponse, Response

from harness.web.server import make_app
from harness.web.view.benchmarks import viewer_page
from harness.web.view.comparisons import Comparisons
from harness.web.view.grid import Grids
from harness.web.view.library import Library, RunListing
from harness.web.view.overview import overview
from harness.web.view.samples import OpenSample, sample_list


def make_viewer_app(library: Library) -> FastAPI:
    """The app that `harness view` serves."""
    page, comparisons, grids = viewer_page(), Comparisons(), Grids(library)
    app = make_app(page.folder, page.extension_files)

    @lru_cache(maxsize=1)  # Every open page asks every few seconds.
    def overview_text(listing: RunListing) -> str:
        return strict_json(overview(listing))

    @app.get("/")
    def index() -> Response:
        return HTMLResponse(page.html())

    @app.get("/api/overview")
    def runs() -> Response:
        return Response(overview_text(library.find_runs()), media_type="application/json")

    @app.get("/api/grid")
    def grid(tasks: str, quick: bool = False) -> Response:
        return _json((grids.describe_quickly if quick else grids.describe)(tasks.split(",")))

    @app.get("/api/samples")
    def samples(run: str, task: str, show: str = "all", page: int = 1) -> Response:
        return _json(sample_list(library.run(run), task, show, page))

    @app.get("/api/sample")
    def sample(run: str, task: str, doc: int) -> Response:
        return _json(OpenSample(run, library.run(run), task, doc).describe())

    @app.get("/api/compare")
    def compare(a: str, b: str, task: str | None = None, page: int = 1) -> Response:
        return _json(comparisons.describe(library.run(a), library.run(b), task, page))

    _add_media_routes(app, library)
    return app


def _add_media_routes(app: FastAPI, library: Library) -> None:
    @app.get("/media")
    def medium(
        run: str, task: str, doc: int, request: int, part: int, sheet: int | None = None, frame: int | None = None
    ) -> Response:
        content, kind = OpenSample(run, library.run(run), task, doc).medium(request, part, sheet, frame)
        if isinstance(content, Path):
            return FileResponse(content, media_type=kind)
        return Response(content, media_type=kind, headers={"Cache-Control": "private, max-age=3600"})

    @app.get("/animation")
    def animation(run: str, task: str, doc: int, number: int) -> Response:
        path, kind = OpenSample(run, library.run(run), task, doc).animation(number)
        return FileResponse(path, media_type=kind)


def strict_json(content: object) -> str:
    """JSON that a browser can read: a document's NaN or Infinity becomes text."""
    try:
        return json.dumps(content, allow_nan=False, separators=(",", ":"))
    except ValueError:
        return strict_json(json.loads(json.dumps(content), parse_constant=str))


def _json(content: object) -> Response:
    return Response(strict_json(content), media_type="application/json")
