"""An extractor that needs no training: it looks for the ontology's labels and trigger phrases."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from kgrec_ingest.entities import lexicon
from kgrec_ingest.records import Mention
from kgrec_ingest.relations.assertion import is_asserted
from kgrec_ingest.relations.facts import Extraction, Fact, Types, breach, by_span, checked, label_words, may_be
from kgrec_ingest.relations.literals import Literal, as_object, find_literals
from kgrec_ingest.relations.patterns import Trigger, pattern_text
from kgrec_ingest.sentences import sentence_spans
from kgrec_ontology.ontology import Ontology, Relation

_TOKEN = re.compile(r"['’]s\b|\w+(?:[-&]\w+)*|[^\w\s§\"“”‘’']")
_NEXT_WORD = re.compile(r"[ /-]([a-z]+)\b")
_LONGEST_SENTENCE = 2000  # characters; more is a table or a list, not prose
_CONFIDENCE = 0.9
_UNSURE_CLASS = 0.8  # for each argument whose class is too broad to tell, as "organisation" is for a company

_Argument = Mention | Literal


@dataclass(frozen=True)
class _Sentence:
    text: str
    offset: int
    arguments: list[_Argument]  # in order, with their places in the whole text

    def showing(self, shown: Sequence[int]) -> str:
        """The sentence as the patterns see it, with only these arguments standing out from its words."""
        words, at = [], 0
        for index in shown:
            argument = self.arguments[index]
            words += [*_words(self.text[at : argument.start - self.offset]), f"§{index}"]
            at = argument.end - self.offset
        return pattern_text([*words, *_words(self.text[at:])])


class TriggerExtractor:
    """Finds a relation only in a few plain sentence shapes, since a wrong edge becomes a wrong reason."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._by_cue: defaultdict[str, list[tuple[Relation, Trigger]]] = defaultdict(list)
        for relation in ontology.relations.values():
            for phrase in dict.fromkeys([*relation.triggers, *map(label_words, relation.labels)]):
                if words := _words(phrase):
                    trigger = Trigger.from_words(words)
                    for cue in trigger.cues:
                        self._by_cue[cue].append((relation, trigger))

    def extract(self, texts: Sequence[str], mentions: list[list[Mention]], types: Types) -> list[Extraction]:
        """Each text's facts, given its mentions and the classes of each entity."""
        return [
            checked([fact for one in self._sentences(text, linked) for fact in self._facts(one, types)])
            for text, linked in zip(texts, mentions, strict=True)
        ]

    def _sentences(self, text: str, mentions: list[Mention]) -> Iterator[_Sentence]:
        if not mentions or not self._by_cue:
            return
        for (start, end), inside in by_span(sentence_spans(text), mentions):
            if not inside or end - start > _LONGEST_SENTENCE:
                continue
            values = [
                Literal(start + value.start, start + value.end, value.value, value.datatype)
                for value in find_literals(text[start:end])
                if all(start + value.end <= one.start or one.end <= start + value.start for one in inside)
            ]
            arguments: list[_Argument] = [*inside, *values]
            if len(arguments) > 1:
                yield _Sentence(text[start:end], start, sorted(arguments, key=lambda one: one.start))

    def _facts(self, sentence: _Sentence, types: Types) -> Iterator[tuple[Fact, str | None]]:
        cued = (pair for word in _words(sentence.text) for pair in self._by_cue.get(word, ()))
        for relation, trigger in dict.fromkeys(cued):
            # A topic such as "kraftliner" is only a word to a relation between companies.
            shown = [
                index
                for index, one in enumerate(sentence.arguments)
                if self._suits(one, relation, types) or _is_proper_name(one, sentence)
            ]
            text = sentence.showing(shown) if len(shown) > 1 else ""
            for pattern in trigger.patterns if text else ():
                for match in pattern.finditer(text):
                    subjects, targets = (
                        [sentence.arguments[int(index)] for index in re.findall(r"\d+", match[end])]
                        for end in ("subject", "object")
                    )
                    for subject, target in product(subjects, targets):
                        if isinstance(subject, Mention) and not _is_modifier(target, sentence):
                            yield from self._fact(sentence, subject, relation, target, types)

    def _suits(self, argument: _Argument, relation: Relation, types: Types) -> bool:
        if isinstance(argument, Literal):
            return as_object(argument, relation) is not None
        ends = [relation.domain] if relation.literal else [relation.domain, relation.range]
        return any(may_be(self._ontology, types.get(argument.entity, ()), end) for end in ends)

    def _fact(
        self, sentence: _Sentence, subject: Mention, relation: Relation, target: _Argument, types: Types
    ) -> Iterator[tuple[Fact, str | None]]:
        if isinstance(target, Literal):
            value, target_types = as_object(target, relation), None
        else:
            value = None if relation.literal or target.entity == subject.entity else (target.entity, "")
            target_types = types.get(target.entity, ())
        start, end = min(subject.start, target.start), max(subject.end, target.end)
        if value is None or not is_asserted(sentence.text, start - sentence.offset, end - sentence.offset):
            return
        subject_types = types.get(subject.entity, ())
        ends = (subject_types, relation.domain), (target_types, relation.range)
        unsure = sum(own is not None and not self._ontology.fits(own, allowed) for own, allowed in ends)
        confidence = round(_CONFIDENCE * _UNSURE_CLASS**unsure, 3)
        spans = (subject.start, subject.end), (target.start, target.end)
        fact = Fact(subject.entity, relation.iri, *value, " ".join(sentence.text.split()), confidence, spans)
        yield fact, breach(self._ontology, relation, subject_types, target_types)


def _words(text: str) -> list[str]:
    return [word.replace("’", "'") for word in _TOKEN.findall(text.lower())]


def _is_modifier(argument: _Argument, sentence: _Sentence) -> bool:
    """Whether a term only describes the next noun: to use "protein models" is not to use protein."""
    following = _NEXT_WORD.match(sentence.text, argument.end - sentence.offset)
    if not following or not isinstance(argument, Mention) or _is_proper_name(argument, sentence):
        return False
    return lexicon.tag(following[1]) in ("NN", "NNS") and following[1] not in ("today", "yesterday")


def _is_proper_name(argument: _Argument, sentence: _Sentence) -> bool:
    written = sentence.text[argument.start - sentence.offset : argument.end - sentence.offset]
    return isinstance(argument, Mention) and written[0].isupper() and not written.isupper()
