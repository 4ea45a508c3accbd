"""The text of each page of docs/reference."""

from pathlib import Path

from tests.reference import cli, python, schemas

FOLDER = Path(__file__).parents[2] / "docs/reference"


def pages():
    """Give each page's text by its file name."""
    return {
        "cli.md": cli.cli_page(),
        "python.md": python.python_page(),
        "metrics.md": python.metrics_page(),
        "filters.md": python.filters_page(),
        "games.md": python.games_page(),
        **{f"{name}.md": schemas.schema_page(name) for name in schemas.names()},
    }
