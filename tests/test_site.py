"""The manual builds as a site, in which every link leads somewhere."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def build(config, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--config-file", config, "--site-dir", site]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def article(page):
    return re.search(r"<article.*</article>", page.read_text("utf-8"), re.DOTALL)[0]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    done = build(ROOT / "mkdocs.yml", folder := tmp_path_factory.mktemp("site"))
    assert done.returncode == 0, done.stderr
    return folder


def test_the_readme_is_the_home_page_and_source_files_have_pages(site):
    assert 'href="tutorial.html"' in article(site / "index.html")
    assert 'href="source/harness/run/evaluate.py.html"' in article(site / "architecture.html")
    assert "simple_evaluate" in article(site / "source/harness/run/evaluate.py.html")


def test_every_link_and_picture_is_in_the_site(site):
    """MkDocs checks only those that are written in Markdown."""
    links = [
        (page, target)
        for page in site.rglob("*.html")
        if page.name != "404.html"
        for target in re.findall(r'<\w[^<>]* (?:href|src)="(?!\w+:)([^"#]+)', article(page))
    ]
    assert [(page.name, target) for page, target in links if not (page.parent / unquote(target)).is_file()] == []


def test_the_site_has_the_lists_tables_and_code_that_github_shows(site):
    """MkDocs needs a blank line before a list or a table, and four spaces to nest one. GitHub doesn't."""

    def shape(html):
        return Counter(re.findall(r"<(li|table|pre|h[1-6])\b", html))

    github, docs = MarkdownIt().enable("table"), ROOT / "docs"
    built = {page: site / page.relative_to(docs).with_suffix(".html") for page in docs.rglob("*.md")}
    built |= {ROOT / "README.md": site / "index.html", docs / "reference/README.md": site / "reference/index.html"}
    expected = {page: shape(github.render(page.read_text("utf-8"))) for page in built}
    assert {page: shape(article(built[page])) for page in built} == expected


def test_broken_links_and_anchors_fail_the_build(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/hooks.py").write_bytes((ROOT / "docs/hooks.py").read_bytes())
    (tmp_path / "mkdocs.yml").write_text(f"INHERIT: {ROOT / 'mkdocs.yml'}\nnav: [index.md, page.md]\n")
    (tmp_path / "README.md").write_text("# Home\n\n[Fine](docs/page.md#page), [not fine](docs/page.md#gone)\n")
    (tmp_path / "docs/page.md").write_text("# Page\n\n[Fine](../mkdocs.yml) [1](../gone.py) [2](../README.md#lost)\n")
    done = build(tmp_path / "mkdocs.yml", tmp_path / "site")
    warnings = [line for line in done.stderr.splitlines() if line.startswith("WARNING")]
    assert done.returncode == 1
    assert sorted(re.search(r"gone\.py|#gone|#lost", line)[0] for line in warnings) == ["#gone", "#lost", "gone.py"]
