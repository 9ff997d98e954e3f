"""The numbers that the heads learn from: for each word, each pair of arguments, and each relation's fit.

A few examples name few entities, so every head has a view of the text that says nothing of which entity
is meant (shapes, attention, likeness to the relation's label) beside one that does (the word vectors).
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, one_hot, pad

from kgrec_ingest.entities.lexicon import is_function_word, tag
from kgrec_ingest.relations.facts import Span, label_words
from kgrec_ingest.relations.literals import DATE, MONTH, Literal, find_literals
from kgrec_ingest.relations.passages import Passage, PassageReader
from kgrec_ontology.iris import STRING
from kgrec_ontology.ontology import Ontology, Relation, name_from_iri

_VALUE_KINDS = ["number", "date", "string"]
_WORD_CLASSES = ("IN", "TO", "DT", "CC", "W", "VBN", "VBZ", "VBD", "VB", "NN", "PRP", "'", ",", "(", ".", "")
_FURTHEST = 12  # arguments between a subject and its object, so that long lists cost linear time


def value_kind(literal: Literal) -> str:
    return {DATE: "date", MONTH: "date", STRING: "string"}.get(literal.datatype, "number")


class WordFeatures:
    """A passage's values, and what its words look like."""

    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        start, end = passage.characters((0, len(passage.spans)))
        self.values: dict[Span, Literal] = {}
        self.value_kinds = torch.zeros(len(passage.spans), len(_VALUE_KINDS))
        for literal in find_literals(passage.text[start:end]):
            if span := passage.word_range(start + literal.start, start + literal.end):
                self.values[span] = literal
                self.value_kinds[slice(*span), _VALUE_KINDS.index(value_kind(literal))] = 1
        words, spans = passage.words, passage.spans
        opens = [i == 0 or words[i - 1] == "." for i in range(len(words))]
        self.opens_sentence = torch.tensor(opens)
        self.shapes = torch.tensor(
            [
                [
                    *(word[:1].isupper(), word.isupper(), word[:1].isdigit(), word.islower()),
                    *(not word[:1].isalnum(), word in '"“”‘’', word == ",", word == "."),
                    opens[i],
                    i > 0 and spans[i - 1][1] == spans[i][0],
                ]
                for i, word in enumerate(words)
            ]
        ).float()
        self.classes = one_hot(torch.tensor([*map(_word_class, [*words, "."])]), len(_WORD_CLASSES)).float()

    def garbles_value(self, start: int, end: int) -> bool:
        """Whether these words are part of a value, or one with more ("292 pages"), and no name ("Apollo 11")."""
        is_name = any(word[:1].isupper() for word in self.passage.words[start:end])
        return bool(self.value_kinds[start:end].any()) and (start, end) not in self.values and not is_name

    def neighbours(self, start: int, end: int) -> Tensor:
        """The classes of the words on each side of an argument, which hint at its part in the clause."""
        words = self.passage.words
        while start and words[start - 1].lower() in ("the", "a", "an", '"'):
            start -= 1
        while end < len(words) and words[end] in (",", '"'):
            end += 1
        return self.classes[[start - 1, end]].flatten()  # the last row stands for either edge of the passage

    def views(self) -> tuple[Tensor, Tensor]:
        """For each word: its and its neighbours' looks and their attention to each other; its vectors."""
        passage, count = self.passage, len(self.shapes)
        looks = pad(torch.cat([self.shapes, passage.labels, self.value_kinds, self.classes[:-1]], 1), (0, 0, 2, 2))
        bonds = torch.cat([passage.attention.diagonal(step, 1, 2).T for step in (1, -1)], 1)
        bonds = pad(2 * bonds.sqrt(), (0, 0, 1, 1))
        general = torch.cat([*(looks[i : i + count] for i in range(5)), bonds[1:], bonds[:-1]], 1)
        return general, 0.2 * passage.vectors.flatten(1)


class RelationMeanings:
    """What the ontology says of each relation, as vectors: all that is known of one with no examples."""

    def __init__(self, reader: PassageReader, ontology: Ontology, relations: Sequence[Relation]) -> None:
        def name(classes: tuple[str, ...]) -> str:
            known = ontology.classes.get(classes[0]) if classes else None
            return label_words(known.labels[0] if known else name_from_iri(classes[0]) if classes else "thing")

        labels = [label_words(relation.labels[0]) for relation in relations]
        self.labels = reader.meanings(labels)
        domains = [name(relation.domain) for relation in relations]
        self.domains = reader.meanings(domains)
        # "film gross" is clearer than "gross", but should not match every mention of a film.
        self.senses = reader.meanings(list(map(" ".join, zip(domains, labels, strict=True)))) - self.domains / 2
        self.ranges = reader.meanings([name(relation.range) for relation in relations])
        kinds = reader.meanings(reader.kinds + _VALUE_KINDS)
        self.domain_kinds, self.range_kinds = self.domains @ kinds.T, self.ranges @ kinds.T
        # "doctoral" says more of "number of doctoral students" than the words that other labels share.
        own = [{w for w in label.split() if not is_function_word(w)} or {label} for label in labels]
        uses = Counter(word for words in own for word in sorted(words))
        self.spellings = list(uses)
        self.words = reader.meanings(self.spellings)
        weights = torch.tensor([[(word in words) / uses[word] ** 0.5 for word in uses] for words in own])
        self.word_weights = weights / weights.sum(1, keepdim=True)


class PairFeatures:
    """The ordered pairs among a passage's arguments, which are sorted ranges of words."""

    def __init__(self, reader: PassageReader, words: WordFeatures, arguments: Sequence[Span]) -> None:
        self._reader, self._passage, self._arguments = reader, words.passage, arguments
        self.list_openers = _list_openers(words.passage.words, arguments)
        order = torch.arange(len(arguments))
        apart = (order[:, None] - order).abs()
        self.subjects, self.objects = s, o = ((apart > 0) & (apart <= _FURTHEST)).nonzero().T

        at = torch.arange(len(words.shapes))
        starts, ends = torch.tensor(arguments).T[:, :, None]
        self._inside = inside = ((at >= starts) & (at < ends)).float()
        self._outside = 1 - inside.sum(0)
        self._before = (at < starts) * 0.75 ** (starts - 1 - at).clamp(min=0) * self._outside
        self._after = (at >= ends) * 0.6 ** (at - ends).clamp(min=0) * self._outside
        self._between = ((at >= ends[s].minimum(ends[o])) & (at < starts[s].maximum(starts[o]))).float()

        mean = _shares(inside)
        attention = mean @ self._passage.attention  # (heads, arguments, words)
        plain = torch.tensor([word.isalpha() for word in self._passage.words]) * self._outside
        self._attended = [half.mean(0) * plain for half in attention.tensor_split(2)]
        middle_heads = slice(len(attention) // 4, len(attention) * 5 // 6)
        middle = attention[middle_heads]
        self._attended_by_both = torch.einsum("hsw,how->sow", middle, middle)[s, o] * plain
        received = mean @ self._passage.attention[middle_heads].mean(0).T
        self._claims = [middle.mean(0), received, middle.amax(0), self._before + self._after]

        name_kinds = self._passage.labels @ reader.kind_of_label
        self._kinds = mean @ torch.cat([name_kinds, words.value_kinds], 1)
        place = torch.stack([order == 0, order / len(order), (ends - starts)[:, 0].log()], 1)
        names = [" ".join(self._passage.words[slice(*span)]).lower() for span in arguments]
        topic = next((name for name, span in zip(names, arguments, strict=True) if span not in words.values), None)
        salience = torch.tensor([[name == topic, names.count(name) > 1] for name in names])
        neighbours = torch.stack([words.neighbours(*span) for span in arguments])
        own = torch.cat([self._kinds, mean @ words.shapes, place, salience, neighbours], 1)
        distance = torch.stack([s < o, apart[s, o] == 1, apart[s, o].log(), self._between.sum(1).log1p()], 1)
        self._layout = torch.cat([own[s], own[o], distance, (self._between @ words.shapes).log1p()], 1)
        bonds = 4 * (attention @ inside.T).permute(1, 2, 0).sqrt()
        self._bonds = torch.cat([bonds[s, o], bonds[o, s]], 1)
        pooled = [mean[s], mean[o], _shares(self._between), _shares(self._attended_by_both)]
        self._content = torch.cat([weights @ self._passage.vectors[:, 1] for weights in pooled], 1)

    def link_views(self) -> tuple[Tensor, Tensor]:
        """For each pair: its layout and the attention between its ends; its ends' and context's vectors."""
        by_depth = adaptive_avg_pool1d(self._bonds, 24)  # single heads are too many to learn from alone
        return torch.cat([self._layout, by_depth], 1), torch.cat([self._bonds, 0.3 * self._content], 1)

    def relation_views(self, pairs: Tensor, meanings: RelationMeanings) -> tuple[Tensor, Tensor]:
        """For the chosen pairs: how each relation's label, domain and range suit them; their vectors."""
        s, o = self.subjects[pairs], self.objects[pairs]
        phrases = [phrase for i in range(len(self._arguments)) for phrase in self._phrases(i)]
        around = self._reader.meanings(phrases).view(len(self._arguments), 4, -1)
        terms = torch.stack([meanings.senses, meanings.labels, meanings.ranges, meanings.domains], 1)
        likeness = 4 * torch.einsum("apd,rtd->arpt", around, terms)
        likeness -= likeness.mean(1, keepdim=True)
        fit = torch.cat(
            [
                likeness[o][..., :3].flatten(2),
                likeness[s][..., 1::2].flatten(2),
                2 * self._word_matches(pairs, meanings),
                2 * (self._kinds[s] @ meanings.domain_kinds.T)[..., None],
                2 * self._kinds[o][:, None] * meanings.range_kinds,
                meanings.range_kinds[:, -len(_VALUE_KINDS) :].expand(len(s), -1, -1),
            ],
            2,
        )
        vectors = [self._layout[pairs], 0.1 * self._content[pairs], 2 * around[o, :3].flatten(1)]
        return fit, torch.cat(vectors, 1)

    def _word_matches(self, pairs: Tensor, meanings: RelationMeanings) -> Tensor:
        """How near the words in each part of the passage come to each relation's own words."""
        s, o = self.subjects[pairs], self.objects[pairs]
        words = [word.lower() for word in self._passage.words]
        terms = torch.cat([meanings.words, meanings.labels])
        likeness = ((terms @ self._reader.meanings(words).T - 0.25) / 0.75).relu()
        stems = torch.tensor([[_share_stem(own, word) for word in words] for own in meanings.spellings])
        likeness = torch.cat([stems, likeness]) * torch.tensor([word.isalpha() for word in words])
        parts = [self._before[o], self._after[o], self._inside[o], self._before[s], self._after[s]]
        parts += [self._between[pairs] * self._outside, self._outside.expand(len(s), -1)]
        for weights in self._attended[0][o], self._attended[1][o], self._attended_by_both[pairs]:
            parts.append(weights / weights.amax(1, keepdim=True).clamp(min=1e-6))
        # A word such as "edited" speaks for the one object that has the strongest claim on it.
        rivals = (torch.arange(len(self._arguments)) != s[:, None])[..., None]
        parts += [(claim[o] / (claim * rivals).amax(1).clamp(min=1e-6)) ** 2 * self._outside for claim in self._claims]
        best = torch.stack([(part[:, None] * likeness).amax(2) for part in parts], 1)
        by_stem, by_word, by_label = best.tensor_split([len(stems), 2 * len(stems)], 2)
        weights = meanings.word_weights.T
        return torch.cat([by_stem @ weights, by_word @ weights, by_label], 1).transpose(1, 2)

    def _phrases(self, index: int) -> list[str]:
        """The words that lead up to an argument (or to its list), its own, those that follow, and all three."""
        words, arguments = [word.lower() for word in self._passage.words], self._arguments
        first = self.list_openers[index]
        opening, (start, end) = arguments[first][0], arguments[index]
        before = words[max(arguments[first - 1][1] if first else 0, opening - 6) : opening]
        before = list(takewhile(lambda word: word != ".", reversed(before)))[::-1]
        after = words[end : arguments[index + 1][0] if index + 1 < len(arguments) else None][:5]
        after = list(takewhile(lambda word: word not in (".", ",", "and"), after))
        own = words[start:end]
        return [" ".join(phrase) for phrase in (before, own, after, before + own + after)]


def _list_openers(words: Sequence[str], arguments: Sequence[Span]) -> list[int]:
    """For each argument, the first of its list, or itself. Commas alone, as in "Dijon, France", make no list."""
    openers, first = [0], 0
    for index, ((_, end), (start, _)) in enumerate(pairwise(arguments), 1):
        openers.append(index)
        if words[end:start] in (["and"], [",", "and"]):
            openers[first:] = [first] * (index + 1 - first)
        elif words[end:start] != [","]:
            first = index
    return openers


def _word_class(word: str) -> int:
    """A position in `_WORD_CLASSES`, which are the beginnings of Penn Treebank tags, and marks."""
    own = tag(word.lower()) if word[:1].isalnum() else word.replace("’", "'")
    return next(i for i, beginning in enumerate(_WORD_CLASSES) if own.startswith(beginning))


def _share_stem(one: str, other: str) -> bool:
    """As "editor" and "edited" do, which the embedder holds to be far apart."""
    length = max(min(len(one), len(other)) - 3, 4)
    return one[:length] == other[:length]


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-6)
