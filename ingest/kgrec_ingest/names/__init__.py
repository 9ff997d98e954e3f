"""Find the names in text: people, organisations, places, and other things."""

from collections.abc import Callable, Sequence
from typing import Protocol

from kgrec_ingest.records import Name

DEFAULT_NAME_MODEL = "dslim/bert-base-NER"


class NameFinder(Protocol):
    def find(
        self,
        texts: Sequence[str],
        on_done: Callable[[int], None] = ...,
    ) -> list[list[Name]]:
        """Each text's names, in order and not overlapping.

        `on_done` is told how many more texts are finished.
        """
        ...


def name_finder(spec: str = DEFAULT_NAME_MODEL) -> NameFinder:
    """The finder for a hub name, a model's folder, or `spacy:PIPELINE`."""
    if spec.startswith("spacy:"):
        from kgrec_ingest.names.spacy_finder import SpacyFinder

        return SpacyFinder(spec.removeprefix("spacy:"))
    from kgrec_ingest.names.transformer_finder import TransformerFinder

    return TransformerFinder(spec)
