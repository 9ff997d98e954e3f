"""An extractor that learns from labelled sentences, with small heads on a frozen transformer."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.functional import normalize

from kgrec_ingest.entities.vocabulary import NAME, Entity
from kgrec_ingest.entities.words import fold, split
from kgrec_ingest.errors import InputError
from kgrec_ingest.names import DEFAULT_NAME_MODEL
from kgrec_ingest.neural import DEFAULT_EMBEDDING_MODEL
from kgrec_ingest.records import Mention, Refusal
from kgrec_ingest.relations.alignment import spelling_key
from kgrec_ingest.relations.assertion import is_asserted
from kgrec_ingest.relations.examples import Example
from kgrec_ingest.relations.facts import Extraction, Fact, Span, Types, breach, by_span, checked
from kgrec_ingest.relations.features import PairFeatures, RelationMeanings, WordFeatures, value_kind
from kgrec_ingest.relations.literals import Literal, as_object, takes_text
from kgrec_ingest.relations.passages import Passage, PassageReader
from kgrec_ingest.relations.training import Heads, Taught, Trainer, apart
from kgrec_ingest.sentences import sentence_spans
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyClass, Relation

_FORMAT = 2
_LIKELY_LINK = 0.7
_BEST_LINK = 0.1  # an argument is usually there for a reason, so its best subject needs less
_SECOND_RELATION = 0.35  # "written and directed by"
_LEAST_CONFIDENCE = 0.1
_RIVALRY = 0.7  # how much of a relation's chance is lost when another object of the subject surely has it


@dataclass
class _Argument:
    span: Span  # characters
    entity: Entity
    value: Literal | None = None
    is_new: bool = False


class LearnedExtractor:
    """Made by `fit` or `from_bytes`. `refusals` lists the parts of the examples that `fit` could not use."""

    def __init__(self, ontology: Ontology, taught: Taught, models: Sequence[str]) -> None:
        self._ontology, self._taught, self._models = ontology, taught, models
        self._relations = [ontology.relations[iri] for iri in taught.relations]
        self._heads: Heads
        self.refusals: list[Refusal] = []

    @classmethod
    def fit(
        cls,
        ontology: Ontology,
        examples: Sequence[Example],
        seed: int = 0,
        model: str = DEFAULT_NAME_MODEL,
        embedder: str = DEFAULT_EMBEDDING_MODEL,
    ) -> "LearnedExtractor":
        """`model` is a name-finding transformer and `embedder` a sentence one: hub names or folders."""
        trainer = Trainer(ontology, examples)
        extractor = cls(ontology, trainer.taught, [model, embedder])
        extractor._heads = trainer.fit(extractor._reader, extractor._meanings, seed)
        extractor.refusals = trainer.refusals
        return extractor

    def to_bytes(self) -> bytes:
        """A safetensors file with the heads and the ontology. The pretrained models are only named."""
        settings = {
            "format": _FORMAT,
            "models": self._models,
            "taught": asdict(self._taught),
            "classes": list(map(asdict, self._ontology.classes.values())),
            "relations": list(map(asdict, self._relations)),
        }
        text = torch.frombuffer(bytearray(json.dumps(settings).encode()), dtype=torch.uint8)
        return safetensors.torch.save({"settings": text, **self._heads.state_dict()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "LearnedExtractor":
        try:
            weights = safetensors.torch.load(data)
            settings = json.loads(weights.pop("settings").numpy().tobytes())
            if settings["format"] != _FORMAT:
                raise ValueError(f"its format is {settings['format']}")
            classes = {one["iri"]: OntologyClass(**_with_tuples(one)) for one in settings["classes"]}
            relations = {one["iri"]: Relation(**_with_tuples(one)) for one in settings["relations"]}
            extractor = cls(Ontology(classes, relations, {}), Taught(**settings["taught"]), settings["models"])
            extractor._heads = Heads(extractor._taught).eval()
            extractor._heads.load_state_dict(weights)
        except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"this relation extractor cannot be read ({error}): train it again") from error
        return extractor

    @torch.no_grad()
    def extract(self, texts: Sequence[str], mentions: list[list[Mention]], types: Types) -> list[Extraction]:
        """Each text's facts, with the arguments that no mention supplied as new entities."""
        stretches = [
            (number, span, inside)
            for number, (text, linked) in enumerate(zip(texts, mentions, strict=True))
            for span, inside in by_span(list(self._stretches(text)), linked)
        ]
        facts: list[list[tuple[Fact, str | None]]] = [[] for _ in texts]
        new: list[list[_Argument]] = [[] for _ in texts]
        for position, passage in self._reader.read([(texts[number], span) for number, span, _ in stretches]):
            number, _, inside = stretches[position]
            words = WordFeatures(passage)
            arguments = self._arguments(words, inside, types)
            facts[number] += self._facts(words, arguments)
            new[number] += [argument for argument in arguments.values() if argument.is_new]
        return [self._with_entities(checked(own), found) for own, found in zip(facts, new, strict=True)]

    @cached_property
    def _reader(self) -> PassageReader:
        return PassageReader(*self._models)

    @cached_property
    def _meanings(self) -> RelationMeanings:
        return RelationMeanings(self._reader, self._ontology, self._relations)

    def _stretches(self, text: str) -> Iterator[Span]:
        """Runs of sentences within one paragraph: single ones, if the examples were."""
        run: list[Span] = []
        for start, end in sentence_spans(text):
            if run and (len(run) == self._taught.reach or text.count("\n", run[-1][1], start) > 1):
                yield run[0][0], run[-1][1]
                run = []
            run.append((start, end))
        if run:
            yield run[0][0], run[-1][1]

    def _arguments(self, words: WordFeatures, linked: list[Mention], types: Types) -> dict[Span, _Argument]:
        """By range of words. Mentions come first, then dates and codes, the tagger's finds, and numbers."""
        passage = words.passage
        given = {span: one for one in linked if (span := passage.word_range(one.start, one.end))}
        tagged = self._tagged(words)
        certain = [span for span, value in words.values.items() if value_kind(value) != "number"]
        arguments = {}
        for span in sorted(apart([*given, *certain, *tagged, *words.values])):
            if mention := given.get(span):
                written = " ".join(passage.text[mention.start : mention.end].split())
                entity = Entity(mention.entity, written, types=tuple(types.get(mention.entity, ())))
                arguments[span] = _Argument((mention.start, mention.end), entity)
            else:
                type_ = self._taught.types[tagged[span]] if span in tagged else iris.THING
                entity = self._new_entity(passage, span, type_)
                if entity.iri != NAME:  # punctuation alone names nothing
                    arguments[span] = _Argument(passage.characters(span), entity, words.values.get(span), True)
        return arguments

    def _tagged(self, words: WordFeatures) -> dict[Span, int]:
        """The tagger's finds, mended by the pretrained model, which has seen far more names."""
        labels = words.passage.labels
        continues = labels[:, self._reader.continuing_labels].sum(1) > 0.5
        # In "Prices rose", the capital comes from the word's place alone.
        is_false_name = words.opens_sentence & ((labels @ self._reader.kind_of_label).sum(1) < 0.5)
        joined: list[tuple[Span, int]] = []
        for (start, end), type_ in self._heads.tagger.arguments(*words.views()).items():
            if joined and joined[-1][0][1] == start and joined[-1][1] == type_ and continues[start]:
                start = joined.pop()[0][0]
            joined.append(((start, end), type_))
        return {
            (start, end): type_
            for (start, end), type_ in joined
            if end - start > 1 or not is_false_name[start]
            # Only a class that the examples taught, such as a measure, may take in a value.
            if self._taught.types[type_] != iris.THING or not words.garbles_value(start, end)
        }

    def _new_entity(self, passage: Passage, span: Span, type_: str) -> Entity:
        written = " ".join(passage.text[slice(*passage.characters(span))].split())
        label = self._taught.labels.get(spelling_key(written), written)
        iri = NAME + quote("-".join(map(fold, split(label))))
        return Entity(iri, label, () if label == written else (written,), (type_,))

    def _facts(self, words: WordFeatures, arguments: dict[Span, _Argument]) -> Iterator[tuple[Fact, str | None]]:
        if len(arguments) < 2:
            return
        pairs, ends = PairFeatures(self._reader, words, list(arguments)), list(arguments.values())
        can_be_subject = torch.tensor([end.value is None for end in ends])
        links = self._heads.linker.chances(*pairs.link_views()) * can_be_subject[pairs.subjects]
        by_ends = torch.zeros(len(ends), len(ends)).index_put((pairs.subjects, pairs.objects), links)
        links *= links >= by_ends[pairs.objects, pairs.subjects]  # a pair is linked in its likelier direction
        best = torch.zeros(len(ends)).scatter_reduce(0, pairs.objects, links, "amax")[pairs.objects]
        kept = (links > _LIKELY_LINK) | ((links == best) & (links > _BEST_LINK))
        if not kept.any():
            return
        subjects, targets = ([ends[i] for i in side[kept]] for side in (pairs.subjects, pairs.objects))
        objects = [[self._object(target, relation) for relation in self._relations] for target in targets]
        possible = torch.tensor([[one is not None for one in row] for row in objects])
        shares = self._heads.namer.chances(*pairs.relation_views(kept, self._meanings), possible)
        lists = torch.tensor(pairs.list_openers)[pairs.objects[kept]]
        shares = _shared_out(shares, links[kept], _same(subjects) & ~_same(targets) & (lists[:, None] != lists))
        confidences = links[kept, None] * shares
        chosen = (shares == shares.amax(1, keepdim=True)) | (shares > _SECOND_RELATION)
        for row, column in (chosen & (confidences >= _LEAST_CONFIDENCE)).nonzero().tolist():
            subject, relation, target = subjects[row], self._relations[column], targets[row]
            value, datatype = objects[row][column] or ("", "")
            sentence = _statement(words.passage, *sorted([subject.span, target.span]))
            if sentence and value != subject.entity.iri:
                confidence = round(float(confidences[row, column]), 3)
                spans = subject.span, target.span
                fact = Fact(subject.entity.iri, relation.iri, value, datatype, sentence, confidence, spans)
                object_types = None if datatype else target.entity.types
                yield fact, breach(self._ontology, relation, subject.entity.types, object_types)

    def _object(self, argument: _Argument, relation: Relation) -> tuple[str, str] | None:
        """The argument as this relation's object and datatype, if its range or its examples allow that."""
        taught, value = self._taught.object_kinds.get(relation.iri, ()), argument.value
        if value:
            as_taught = (value.value, value.datatype) if value_kind(value) in taught else None
            return as_object(value, relation) or as_taught
        if not takes_text(relation) and "name" not in taught:
            return None
        return (argument.entity.label, iris.STRING) if relation.literal else (argument.entity.iri, "")

    def _with_entities(self, extraction: Extraction, found: list[_Argument]) -> Extraction:
        """Add the new entities. One of no taught class counts only in a fact, whose relation gives its class."""
        classes: dict[str, tuple[str, ...]] = {}
        for fact in sorted(extraction.facts, key=lambda fact: fact.confidence):
            relation = self._ontology.relations[fact.predicate]
            classes[fact.subject] = relation.domain
            if not fact.datatype:
                classes[fact.object] = relation.range
        for argument in sorted(found, key=lambda argument: argument.span):
            entity = argument.entity
            if entity.types == (iris.THING,):
                if entity.iri not in classes:
                    continue
                entity = replace(entity, types=classes[entity.iri]) if len(classes[entity.iri]) == 1 else entity
            extraction.mentions.append(Mention(*argument.span, entity.iri))
            extraction.entities.append(entity)
        return extraction


def _same(arguments: Sequence[_Argument]) -> Tensor:
    """For each two arguments, whether they are one entity."""
    names = np.array([argument.entity.iri for argument in arguments])
    return torch.from_numpy(names[:, None] == names)


def _shared_out(shares: Tensor, links: Tensor, rivals: Tensor) -> Tensor:
    """Each link's relations, given its rivals': a subject seldom has one relation twice, except to a list."""
    taken = (rivals.float() @ (shares * links[:, None])).clamp(max=1)
    return normalize(shares * (1 - _RIVALRY * taken), p=1)


def _statement(passage: Passage, first: Span, last: Span) -> str | None:
    """The sentences that hold both arguments, unless the later one is denied or only supposed."""
    offset, stop = passage.characters((0, len(passage.spans)))
    text = passage.text[offset:stop]
    start, end = first[0] - offset, last[1] - offset
    sentences = [span for span in sentence_spans(text) if span[0] < end and span[1] > start]
    opening, closing = sentences[-1]
    if not is_asserted(text[opening:closing], max(start - opening, 0), end - opening):
        return None
    return " ".join(text[sentences[0][0] : closing].split())


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
