"""The viewer's page with its scripts, styles and data inside it."""

import base64
import hashlib
import json
import re

from harness.web.server import SHARED_FILES
from harness.web.view.app import PAGE_FILES, strict_json
from harness.web.view.index import Json


def single_file(data: Json) -> str:
    """Modules can't be loaded from file://, so an import map gives each as a data URL."""
    files = {path.name: path for folder in (SHARED_FILES, PAGE_FILES) for path in folder.iterdir() if path.is_file()}
    sources = {name: path.read_text("utf-8") for name, path in files.items()}
    modules = {
        name: data_url(re.sub(r'from "[./\w]*/([\w-]+\.js)"', r'from "\1"', text).encode(), "text/javascript")
        for name, text in sources.items()
        if name.endswith(".js")
    }
    import_map = json.dumps({"imports": modules})
    allowed = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src data: 'sha256-{allowed}'; style-src data:; img-src data:; media-src data:"
    kinds = {".css": "text/css", ".svg": "image/svg+xml"}

    def embed(found: re.Match[str]) -> str:
        return modules.get(found[1]) or data_url(sources[found[1]].encode(), kinds[files[found[1]].suffix])

    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
    head += f'<script type="importmap">{import_map}</script>'
    page = re.sub(r'(?<=")(?:static|page)/([\w.-]+)(?=")', embed, sources["index.html"])
    text = strict_json(data).replace("<", r"\u003c")  # So that no reply can end the element.
    page = page.replace("<title>", f"{head}\n<title>")
    return page.replace("</body>", f'<script type="application/json" id="report">{text}</script>\n</body>')


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
