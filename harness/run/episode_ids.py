"""Matching documents to the journal's episodes, so that a row keeps its replies when it moves.

An episode's id keys its journal entries and its seeds. It is the document's position when the document is first asked,
and stays with the document from then on.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

Opening = Callable[[int], frozenset[str]]
"""The keys of a document's first requests."""


class JournaledEpisode(NamedTuple):
    """Entries of the journal for one document, which may have several of these."""

    episode_id: int
    doc_hash: str | None
    """None in entries that don't record it."""
    requests: frozenset[str]


def match_episodes(
    doc_ids: range,
    doc_hash: Callable[[int], str],
    journaled: Iterable[JournaledEpisode],
    opening: Opening,
    *,
    is_question: bool,
    is_generated: bool,
) -> dict[int, int]:
    """The episode id of each document for which that is not its position.

    A document is recognised by its content. If that has changed, as when a target was corrected, it is recognised by
    its `opening`. That needs its media, so it is the last resort.
    """
    has_own, others = bytearray(len(doc_ids)), []
    for episode in journaled:  # Usually no row has moved, so these aren't kept.
        if episode.episode_id in doc_ids and episode.doc_hash == doc_hash(episode.episode_id):
            has_own[episode.episode_id] = True
        else:
            others.append(episode)
    if not others:
        return {}
    hashes = {doc_id: doc_hash(doc_id) for doc_id in doc_ids if not has_own[doc_id]}
    moved = _match_by_content(hashes, others)
    matched = {(episode_id, hashes[doc_id]) for doc_id, episode_id in moved.items()}
    unclaimed = [
        episode
        for episode in others
        # Nobody edits a generated document: one with other content is another document.
        if (episode.episode_id, episode.doc_hash) not in matched and not (is_generated and episode.doc_hash)
    ]
    ids = {doc_id: doc_id for doc_id in doc_ids if has_own[doc_id]} | moved
    _OpeningMatcher(ids, unclaimed, opening).match(doc_ids, is_question)
    taken = set(ids.values())
    unused = count(max(len(doc_ids), *(episode.episode_id + 1 for episode in others)))
    for doc_id in doc_ids:
        if doc_id not in ids:
            ids[doc_id] = next(unused) if doc_id in taken else doc_id
    return {doc_id: episode_id for doc_id, episode_id in ids.items() if episode_id != doc_id}


def _match_by_content(doc_hashes: Mapping[int, str], journaled: Iterable[JournaledEpisode]) -> dict[int, int]:
    """Equal documents get an episode each."""
    free: dict[str | None, set[int]] = defaultdict(set)
    for episode in journaled:
        free[episode.doc_hash].add(episode.episode_id)
    ids = {}
    for doc_id, doc_hash in doc_hashes.items():
        if free.get(doc_hash):
            ids[doc_id] = min(free[doc_hash])
            free[doc_hash].remove(ids[doc_id])
    return ids


class _OpeningMatcher:
    """Gives the journal's unclaimed episodes to the documents that open as they do."""

    def __init__(self, ids: dict[int, int], unclaimed: Iterable[JournaledEpisode], opening: Opening) -> None:
        """Matches are added to `ids`."""
        self._ids = ids
        self._opening = cache(opening)
        self._docs_of: dict[int, list[int]] = defaultdict(list)
        for doc_id, episode_id in ids.items():
            self._docs_of[episode_id].append(doc_id)
        self._free: dict[str, set[int]] = {}
        """By request key, the episodes that hold a reply which no document has claimed."""
        for episode in unclaimed:
            for request in episode.requests:
                self._free.setdefault(request, set()).add(episode.episode_id)

    def match(self, doc_ids: range, is_question: bool) -> None:
        """Documents that haven't moved choose first."""
        # Games that open alike go on differently, so only their position tells them apart.
        ambiguous = set() if is_question else {request for request, held in self._free.items() if len(held) > 1}
        for doc_id in sorted(set().union(*self._free.values())):
            is_unmatched = doc_id in doc_ids and doc_id not in self._ids
            if is_unmatched and any(doc_id in self._free.get(request, ()) for request in self._opening(doc_id)):
                self._claim(doc_id, [doc_id])
        for doc_id in doc_ids:
            if self._free and doc_id not in self._ids:
                candidates = (self._free.get(request, ()) for request in self._opening(doc_id) - ambiguous)
                self._claim(doc_id, sorted(set().union(*candidates)))

    def _claim(self, doc_id: int, candidates: Iterable[int]) -> None:
        """Two documents that open alike never share an episode, so each has a reply of its own."""
        opening = self._opening(doc_id)
        for episode_id in candidates:
            if all(opening.isdisjoint(self._opening(other)) for other in self._docs_of[episode_id]):
                self._ids[doc_id] = episode_id
                self._docs_of[episode_id].append(doc_id)
                for request in self._free.keys() & opening:
                    self._free[request].discard(episode_id)
                    if not self._free[request]:
                        del self._free[request]
                return
