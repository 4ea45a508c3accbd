"""The text of each page of docs/reference, except the catalogue."""

import re

import yaml

from tests.reference import cli, python, registries, schemas
from tests.reference.markdown import ROOT, page


def pages():
    """Give each page's text by its file name."""
    texts = {
        "cli.md": cli.cli_page(),
        "python.md": python.python_page(),
        "metrics.md": registries.metrics_page(),
        "filters.md": registries.filters_page(),
        "analyses.md": registries.analyses_page(),
        "games.md": registries.games_page(),
        **{f"{name}.md": schemas.schema_page(name) for name in schemas.names()},
    }
    return texts | {"README.md": _index(texts)}


def _index(texts):
    """List the pages as the site's navigation does, for those who read them on GitHub."""
    titles = {name: re.search(r"^# (.*)", text, re.MULTILINE)[1] for name, text in texts.items()}
    nav = yaml.load((ROOT / "mkdocs.yml").read_text("utf-8"), yaml.BaseLoader)["nav"]  # It leaves MkDocs's tags unread.
    (entries,) = (section["Reference"] for section in nav if "Reference" in section)
    parts = []
    for heading, members in (item for entry in entries if isinstance(entry, dict) for item in entry.items()):
        if isinstance(members, list):
            links = [(label, path.removeprefix("reference/")) for member in members for label, path in member.items()]
            parts += [f"## {heading}", "\n".join(f"- [{titles.get(name, label)}]({name})" for label, name in links)]
    introduction = (
        "These pages are generated from the code and the schemas. The [glossary](../glossary.md) explains our terms."
    )
    return page("Reference", "the `nav` of mkdocs.yml", introduction, *parts)
