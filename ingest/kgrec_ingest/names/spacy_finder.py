"""Names from any spaCy pipeline."""

from collections.abc import Callable, Sequence

from kgrec_ingest.errors import InputError, ModelUnavailableError
from kgrec_ingest.names.tags import label_type
from kgrec_ingest.neural.batches import ignore_progress
from kgrec_ingest.records import Name
from kgrec_ingest.sentences import sentence_spans

_PART_CHARACTERS = 50_000  # spaCy refuses very long texts, and needs about 1 GB for 100,000 characters


class SpacyFinder:
    def __init__(self, pipeline: str) -> None:
        import spacy

        try:
            self._nlp = spacy.load(pipeline)
        except OSError as error:
            raise ModelUnavailableError(
                f"The spaCy pipeline {pipeline} is neither installed nor a pipeline's folder. "
                f"Install it with `python -m spacy download {pipeline}`."
            ) from error
        if not any("doc.ents" in self._nlp.get_pipe_meta(name).assigns for name in self._nlp.pipe_names):
            raise InputError("this spaCy pipeline has no component that finds names", pipeline)

    def find(
        self,
        texts: Sequence[str],
        on_done: Callable[[int], None] = ignore_progress,
    ) -> list[list[Name]]:
        found: list[list[Name]] = [[] for _ in texts]
        parts = (
            (text[start:end], (owner, start, end == len(text)))
            for owner, text in enumerate(texts)
            for start, end in _parts(text)
        )
        for doc, (owner, start, is_last) in self._nlp.pipe(parts, as_tuples=True, batch_size=16):
            for entity in doc.ents:
                if type := label_type(entity.label_):
                    found[owner].append(Name(start + entity.start_char, start + entity.end_char, type))
            if is_last:
                on_done(1)
        return found


def _parts(text: str) -> list[tuple[int, int]]:
    """Cut a long text, where a sentence or else a word begins."""
    cuts = [0]
    while len(text) - cuts[-1] > _PART_CHARACTERS:
        part = text[cuts[-1] : cuts[-1] + _PART_CHARACTERS]
        last_sentence = max((start for start, _ in sentence_spans(part)), default=0)
        cuts.append(cuts[-1] + (last_sentence or part.rfind(" ") + 1 or len(part)))
    return list(zip(cuts, [*cuts[1:], len(text)], strict=True))
