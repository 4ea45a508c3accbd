"""A fault in a puzzle's definition."""

KeyPath = tuple[str | int, ...]


class PuzzleError(Exception):
    """Says which key is at fault. Whoever read the definition adds the file and the line."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(problem)
        self.path = path
