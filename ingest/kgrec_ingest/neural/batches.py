"""Group sequences into batches that need no padding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence


def ignore_progress(count: int) -> None:
    """The `on_done` of a caller that shows no progress."""


def equal_length_batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Positions in `lengths`, in batches of one length and of about `tokens` tokens at most."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, tokens // length)
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def blocks(texts: Sequence[str], characters: int = 200_000) -> Iterator[slice]:
    """Runs of texts to work on together: enough to fill batches, few enough to bound memory."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= characters or end == len(texts):
            yield slice(start, end)
            start, size = end, 0
