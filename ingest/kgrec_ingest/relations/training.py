"""Turn labelled sentences into rows for the three heads, and train them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from kgrec_ingest.errors import InputError
from kgrec_ingest.neural.bilstm import seeded
from kgrec_ingest.records import Name, Refusal
from kgrec_ingest.relations.alignment import label_of, locate, spelling_key
from kgrec_ingest.relations.examples import Argument, Example, Triple, in_fixed_order
from kgrec_ingest.relations.facts import Span, label_words
from kgrec_ingest.relations.features import PairFeatures, RelationMeanings, WordFeatures, value_kind
from kgrec_ingest.relations.heads import ArgumentTagger, LinkScorer, RelationNamer
from kgrec_ingest.relations.passages import PassageReader
from kgrec_ingest.sentences import sentence_spans
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyClass, Relation

_MOST_RELATIONS = 100  # in a larger ontology, relations with no example are left out


@dataclass
class Taught:
    """What the examples say outright."""

    relations: list[str]
    types: list[str]
    object_kinds: dict[str, list[str]]  # relation -> "name", "number", "date" or "string"
    labels: dict[str, str]  # how a text spells an argument -> how the triples do
    reach: int  # sentences in a passage
    widths: list[tuple[int, int]] = field(default_factory=list)  # of each head's two views


class Heads(torch.nn.Module):
    def __init__(self, taught: Taught) -> None:
        super().__init__()
        self.tagger = ArgumentTagger(*taught.widths[0], len(taught.types))
        self.linker = LinkScorer(*taught.widths[1])
        self.namer = RelationNamer(*taught.widths[2], len(taught.relations))


@dataclass
class _Lesson:
    """An example in the ontology's terms, with its arguments found in its text."""

    text: str
    places: dict[Argument, list[Span]] = field(default_factory=dict)
    types: dict[Argument, str] = field(default_factory=dict)
    triples: list[Triple] = field(default_factory=list)


class Trainer:
    """Checks the examples at once, so that a mistake costs no model run. `refusals` has what is left out."""

    def __init__(self, ontology: Ontology, examples: Sequence[Example]) -> None:
        self._ontology = ontology
        self._relations, self._classes = by_name(ontology.relations), by_name(ontology.classes)
        self.refusals: list[Refusal] = []
        self._lessons = [self._lesson(example) for example in in_fixed_order(examples)]
        self.refusals.sort(key=lambda refusal: (refusal.file, refusal.line or 0))
        used = {relation for lesson in self._lessons for _, relation, _ in lesson.triples}
        if not used:
            first = f" ({self.refusals[0]})" if self.refusals else ""
            raise InputError(f"no example has a triple with one of the ontology's relations{first}")
        lengths = sorted(len(sentence_spans(lesson.text)) for lesson in self._lessons)
        self.taught = Taught(
            relations=sorted(ontology.relations if len(ontology.relations) <= _MOST_RELATIONS else used),
            types=sorted({type_ for lesson in self._lessons for type_ in lesson.types.values()}),
            object_kinds={},
            labels=self._labels(),
            reach=2 * lengths[len(lengths) * 99 // 100] - 1,  # a cut parts facts from their subject, so allow more
        )

    def fit(self, reader: PassageReader, meanings: RelationMeanings, seed: int) -> Heads:
        tagging: list[tuple[Tensor, ...]] = []
        linking: list[tuple[Tensor, ...]] = []
        naming: list[tuple[Tensor, ...]] = []
        for position, passage in reader.read([(one.text, (0, len(one.text))) for one in self._lessons]):
            lesson, words = self._lessons[position], WordFeatures(passage)
            stated = _arguments(lesson, words)
            types = {span: self.taught.types.index(lesson.types[stated[span][0]]) for span in stated}
            tagging.append((*map(Tensor.half, words.views()), ArgumentTagger.tags(len(passage.spans), types)))
            spans = sorted(apart([*stated, *words.values]))
            if len(spans) < 2:
                continue
            pairs = PairFeatures(reader, words, spans)
            relations = self._truth(lesson, words, pairs, [(s, stated.get(s, [])) for s in spans])
            named = relations.any(1)
            linking.append((*map(Tensor.half, pairs.link_views()), named.float()))
            if named.any():
                shares = relations[named] / relations[named].sum(1, keepdim=True)
                naming.append((*map(Tensor.half, pairs.relation_views(named, meanings)), shares))
        if not naming:
            raise InputError("no example has a triple whose two ends are apart in one passage")

        tags, links, names = ([torch.cat(c) for c in zip(*rows, strict=True)] for rows in (tagging, linking, naming))
        self.taught.widths = [(rows[0].shape[-1], rows[1].shape[-1]) for rows in (tags, links, names)]
        with seeded(seed):
            heads = Heads(self.taught)
            heads.tagger.fit(*tags)
            heads.linker.fit(*links)
            heads.namer.fit(*names)
        return heads

    def _truth(
        self, lesson: _Lesson, words: WordFeatures, pairs: PairFeatures, stated: list[tuple[Span, list[Argument]]]
    ) -> Tensor:
        """For each pair, the relations that link it."""
        relations = torch.zeros(len(pairs.subjects), len(self.taught.relations))
        for row, (s, o) in enumerate(zip(pairs.subjects.tolist(), pairs.objects.tolist(), strict=True)):
            for subject, relation, target in lesson.triples:
                if subject in stated[s][1] and target in stated[o][1]:
                    relations[row, self.taught.relations.index(relation)] = 1
                    value = words.values.get(stated[o][0])
                    kinds = {*self.taught.object_kinds.get(relation, ()), value_kind(value) if value else "name"}
                    self.taught.object_kinds[relation] = sorted(kinds)
        return relations

    def _lesson(self, example: Example) -> _Lesson:
        def refuse(cause: str) -> None:
            self.refusals.append(Refusal(example.file, example.line, cause))

        lesson = _Lesson(example.text)
        ends = [end for subject, _, target in example.triples for end in (subject, target)]
        for argument in dict.fromkeys([*example.names, *ends]):
            type_: str | None = iris.THING
            if isinstance(argument, Name):
                places = [(argument.start, argument.end)]
                type_ = argument.type if ":" in argument.type else self._classes.get(label_words(argument.type))
                if type_ is None:
                    refuse(f'"{argument.type}" does not name one class of the ontology')
            elif not (places := locate(argument, example.text)):
                refuse(f'"{argument}" is not in the text, so its triples are left out')
                continue
            lesson.places[argument], lesson.types[argument] = places, type_ or iris.THING
        for subject, name, target in example.triples:
            relation = name if name in self._ontology.relations else self._relations.get(label_words(name))
            if relation is None:
                refuse(f'"{name}" does not name one relation of the ontology, so its triple is left out')
            elif subject in lesson.places and target in lesson.places:
                lesson.triples.append((subject, relation, target))
        return lesson

    def _labels(self) -> dict[str, str]:
        labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for lesson in self._lessons:
            for argument, places in lesson.places.items():
                for start, end in places if isinstance(argument, str) else ():
                    labels[spelling_key(lesson.text[start:end])][label_of(str(argument))] += 1
        return {key: counts.most_common(1)[0][0] for key, counts in labels.items()}


def apart(spans: Sequence[Span]) -> list[Span]:
    """The spans that overlap no earlier one."""
    kept: list[Span] = []
    for start, end in spans:
        if all(end <= first or last <= start for first, last in kept):
            kept.append((start, end))
    return kept


def _arguments(lesson: _Lesson, words: WordFeatures) -> dict[Span, list[Argument]]:
    """What each range of words stands for. "Aarhus" inside "Aarhus University" is not the town."""
    stated = defaultdict(list)
    for argument, places in lesson.places.items():
        for place in places:
            if span := words.passage.word_range(*place):
                stated[span].append(argument)
    return {span: stated[span] for span in apart(sorted(stated, key=lambda span: span[0] - span[1]))}


def by_name(terms: Mapping[str, Relation] | Mapping[str, OntologyClass]) -> dict[str, str]:
    """Terms by their labels and local names, less the names that two share."""
    named = defaultdict(set)
    for iri, term in terms.items():
        for name in (*term.labels, iris.local_name(iri)):
            named[label_words(name)].add(iri)
    # A user's own "Person" is meant, rather than the one that every ontology inherits.
    own = {
        name: {iri for iri in found if not iri.startswith((iris.SCHEMA, iris.CORE))} or found
        for name, found in named.items()
    }
    return {name: min(found) for name, found in own.items() if len(found) == 1}
