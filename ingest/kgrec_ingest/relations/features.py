"""The numbers that the heads learn from: for each word, each pair of arguments, and each relation's fit.

A few examples name few entities, so every head has a view of the text that says nothing of which entity
is meant (shapes, attention, likeness to the relation's label) beside one that does (the word vectors).
"""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgrec_ingest.entities.lexicon import is_function_word
from kgrec_ingest.relations.facts import Span, label_words
from kgrec_ingest.relations.literals import DATE, MONTH, Literal, find_literals
from kgrec_ingest.relations.passages import Passage, PassageReader
from kgrec_ontology.iris import STRING
from kgrec_ontology.ontology import Ontology, Relation, name_from_iri

_VALUE_KINDS = ["number", "date", "string"]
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

    def views(self) -> tuple[Tensor, Tensor]:
        """For each word: its and its neighbours' looks and their attention to each other; its vectors."""
        passage, count = self.passage, len(self.shapes)
        looks = pad(torch.cat([self.shapes, passage.labels, self.value_kinds], 1), (0, 0, 2, 2))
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
        self.domains = reader.meanings([name(relation.domain) for relation in relations])
        self.ranges = reader.meanings([name(relation.range) for relation in relations])
        kinds = reader.meanings(reader.kinds + _VALUE_KINDS)
        self.domain_kinds, self.range_kinds = self.domains @ kinds.T, self.ranges @ kinds.T
        # "doctoral" says more of "number of doctoral students" than the words that other labels share.
        own = [{w for w in label.split() if not is_function_word(w)} or {label} for label in labels]
        uses = Counter(word for words in own for word in sorted(words))
        self.words = reader.meanings(list(uses))
        weights = torch.tensor([[(word in words) / uses[word] ** 0.5 for word in uses] for words in own])
        self.word_weights = weights / weights.sum(1, keepdim=True)


class PairFeatures:
    """The ordered pairs among a passage's arguments, which are sorted ranges of words."""

    def __init__(self, reader: PassageReader, words: WordFeatures, arguments: Sequence[Span]) -> None:
        self._reader, self._passage, self._arguments = reader, words.passage, arguments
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
        middle = attention[len(attention) // 4 : len(attention) * 5 // 6]
        self._attended_by_both = torch.einsum("hsw,how->sow", middle, middle)[s, o] * plain

        name_kinds = self._passage.labels @ reader.kind_of_label
        self._kinds = mean @ torch.cat([name_kinds, words.value_kinds], 1)
        place = torch.stack([order == 0, order / len(order), (ends - starts)[:, 0].log()], 1)
        own = torch.cat([self._kinds, mean @ words.shapes, place], 1)
        distance = torch.stack([s < o, apart[s, o] == 1, apart[s, o].log(), self._between.sum(1).log1p()], 1)
        self._layout = torch.cat([own[s], own[o], distance, (self._between @ words.shapes).log1p()], 1)
        bonds = 4 * (attention @ inside.T).permute(1, 2, 0).sqrt()
        self._bonds = torch.cat([bonds[s, o], bonds[o, s]], 1)
        pooled = [mean[s], mean[o], _shares(self._between), _shares(self._attended_by_both)]
        self._content = torch.cat([weights @ self._passage.vectors[:, 1] for weights in pooled], 1)

    def link_views(self) -> tuple[Tensor, Tensor]:
        """For each pair: its layout and the attention between its ends; its ends' and context's vectors."""
        return torch.cat([self._layout, self._bonds], 1), 0.3 * self._content

    def relation_views(self, pairs: Tensor, meanings: RelationMeanings) -> tuple[Tensor, Tensor]:
        """For the chosen pairs: how each relation's label, domain and range suit them; their vectors."""
        s, o = self.subjects[pairs], self.objects[pairs]
        phrases = [phrase for i in range(len(self._arguments)) for phrase in self._phrases(i)]
        around = self._reader.meanings(phrases).view(len(self._arguments), 4, -1)
        terms = torch.stack([meanings.labels, meanings.ranges, meanings.domains], 1)
        likeness = 4 * torch.einsum("apd,rtd->arpt", around, terms)
        likeness -= likeness.mean(1, keepdim=True)
        lead = likeness[..., 0] - likeness[..., 0].amax(1, keepdim=True)
        fit = torch.cat(
            [
                likeness[o][..., :2].flatten(2),
                likeness[s][..., ::2].flatten(2),
                3 * (lead[o] + 0.3).relu(),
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
        words = self._passage.words
        vectors = self._reader.meanings([word.lower() for word in words])
        terms = torch.cat([meanings.words, meanings.labels, meanings.ranges])
        likeness = ((terms @ vectors.T - 0.25) / 0.75).relu() * torch.tensor([w.isalpha() for w in words])
        parts = [self._before[o], self._after[o], self._inside[o], self._before[s], self._after[s]]
        parts += [self._between[pairs] * self._outside, self._outside.expand(len(s), -1)]
        for weights in self._attended[0][o], self._attended[1][o], self._attended_by_both[pairs]:
            parts.append(weights / weights.amax(1, keepdim=True).clamp(min=1e-6))
        best = torch.stack([(part[:, None] * likeness).amax(2) for part in parts], 1)
        count = len(meanings.labels)
        by_word, by_label, by_range = best.split([len(meanings.words), count, count], 2)
        matches = torch.cat([by_word @ meanings.word_weights.T, by_label, by_range], 1).transpose(1, 2)
        return torch.cat([matches, matches - matches.amax(1, keepdim=True)], 2)

    def _phrases(self, index: int) -> list[str]:
        """The words that lead up to an argument (or to its list), its own, those that follow, and all three."""
        words, arguments = [word.lower() for word in self._passage.words], self._arguments
        first = index
        while first and words[arguments[first - 1][1] : arguments[first][0]] in (["and"], [",", "and"]):
            first -= 1
        opening, (start, end) = arguments[first][0], arguments[index]
        before = words[max(arguments[first - 1][1] if first else 0, opening - 6) : opening]
        before = list(takewhile(lambda word: word != ".", reversed(before)))[::-1]
        after = words[end : arguments[index + 1][0] if index + 1 < len(arguments) else None][:5]
        after = list(takewhile(lambda word: word not in (".", ",", "and"), after))
        own = words[start:end]
        return [" ".join(phrase) for phrase in (before, own, after, before + own + after)]


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-6)
