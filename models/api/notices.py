"""Warnings that would otherwise come with every request."""

import logging
import threading

logger = logging.getLogger(__name__)


class Notices:
    def __init__(self) -> None:
        self._topics: set[str] = set()
        self._lock = threading.Lock()

    def warn_once(self, topic: str, message: str) -> None:
        with self._lock:
            if topic not in self._topics:
                self._topics.add(topic)
                logger.warning("%s", message)
