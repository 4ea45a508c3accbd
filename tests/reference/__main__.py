"""`make reference`: writes docs/reference from the code, the schemas and the task files."""

from harness.config.catalog import Catalog
from tests.reference.catalogue import PAGE, catalogue_page
from tests.reference.markdown import FOLDER
from tests.reference.pages import pages

texts = pages() | {PAGE.name: catalogue_page(Catalog.load())}
for path in FOLDER.glob("*.md"):
    if path.name not in texts:
        path.unlink()
for name, text in texts.items():
    (FOLDER / name).write_text(text, "utf-8", newline="\n")
