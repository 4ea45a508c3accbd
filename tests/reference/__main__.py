"""`make reference`: writes docs/reference from the code and the schemas."""

from tests.reference.pages import FOLDER, pages

for name, text in pages().items():
    (FOLDER / name).write_text(text, "utf-8", newline="\n")
