"""Finds where texts mention a vocabulary's entities."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from kgrec_ingest.entities import acronyms, lexicon
from kgrec_ingest.entities.forms import Form, Strength, forms_by_key
from kgrec_ingest.entities.spacy_import import import_spacy
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ingest.entities.words import Key, Words, fold, is_acronym, is_capitalised, name_key, split
from kgrec_ingest.records import Mention
from kgrec_ontology import iris

if TYPE_CHECKING:
    from spacy.matcher import PhraseMatcher
    from spacy.vocab import Vocab

_NEARBY = 12  # words on each side of an ambiguous name that are asked first
_BEFORE_VERBS = {"can", "could", "may", "must", "not", "should", "they", "we", "We", "will", "would"}


class _Match(NamedTuple):
    """Words start to end, and the forms that they may be."""

    start: int
    end: int
    forms: list[Form]


class Linker:
    """Links names to entities. The longest name wins, and one that stays ambiguous is left alone."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._forms = forms_by_key(vocabulary)
        self._words = {word for key in self._forms for word in key}
        # A pattern is costly to add, so each waits until a text has its longest word.
        self._waiting: defaultdict[str, list[Key]] = defaultdict(list)
        for key in self._forms:
            self._waiting[max(key, key=len)].append(key)
        self._profiles: dict[str, frozenset[str]] = {}

    def link(self, texts: Sequence[str]) -> list[list[Mention]]:
        """Each text's mentions, in order and never overlapping."""
        return [self._link(Words(text, self._words)) for text in texts]

    @cached_property
    def _spacy(self) -> tuple["Vocab", "PhraseMatcher"]:
        """Made on first use: importing spaCy takes seconds."""
        import_spacy()
        from spacy.matcher import PhraseMatcher
        from spacy.vocab import Vocab

        vocab = Vocab()
        return vocab, PhraseMatcher(vocab)

    def _link(self, words: Words) -> list[Mention]:
        if self._words.isdisjoint(words.keys):
            return []
        matches = self._matches(words)
        named = {
            match.forms[0].entity
            for match in matches
            if len(match.forms) == 1 and match.forms[0].strength <= Strength.SHORT
        }
        everywhere = set(words.keys)
        linked: dict[tuple[int, int], str] = {}
        taken = bytearray(len(words))
        for match in matches:
            span = slice(match.start, match.end)
            if any(taken[span]):
                continue
            if entity := self._choose(match, words, named, everywhere):
                linked[match.start, match.end] = entity
            if entity or any(form.strength <= Strength.SHORT for form in match.forms):
                taken[span] = b"\1" * (match.end - match.start)
        _apply_acronyms(words, linked, self._vocabulary)
        return [Mention(words.starts[i], words.ends[j - 1], entity) for (i, j), entity in sorted(linked.items())]

    def _matches(self, words: Words) -> list[_Match]:
        """The stretches that are written as some form is, longest first, without those inside a full name."""
        vocab, matcher = self._spacy  # first, as it imports spaCy in its own way
        from spacy.tokens import Doc

        for word in words.keys:
            if keys := self._waiting.pop(word, None):
                matcher.add("name", [Doc(vocab, words=list(key)) for key in keys])
        # Words that are in no name become one placeholder, so that spaCy's vocabulary does not grow.
        doc = Doc(vocab, words=[key if key in self._words else "_" for key in words.keys])
        spans = sorted((start - end, start, end) for _, start, end in matcher(doc))
        matches = []
        covered = bytearray(len(words))
        for _, start, end in spans:
            if any(covered[start:end]):
                continue
            forms = [
                form._replace(strength=Strength.PART) if introduced else form
                for form in self._forms[tuple(words.keys[start:end])]
                if (introduced := _follows_given_name(form, words, start)) or _fits(form, words, start)
            ]
            if forms:
                matches.append(_Match(start, end, forms))
            if any(form.strength <= Strength.SHORT for form in forms):
                covered[start:end] = b"\1" * (end - start)
        return matches

    def _choose(self, match: _Match, words: Words, named: set[str], everywhere: set[str]) -> str | None:
        best = min(form.strength for form in match.forms)
        forms = [form for form in match.forms if form.strength == best]
        if best != Strength.FULL and (echoes := [form for form in match.forms if form.entity in named]):
            forms = echoes
        elif best == Strength.HINT:
            forms = [form for form in forms if not named.isdisjoint(self._neighbours(form.entity))]
        if len(forms) > 1 and not words.opens_sentence(match.start) and not words.in_heading(match.start):
            capital = is_capitalised(words.written[match.start])
            forms = [form for form in forms if form.proper == capital] or forms
        rivals = sorted({form.entity for form in forms})
        if len(rivals) < 2:
            return rivals[0] if rivals else None
        own = set(words.keys[match.start : match.end])
        nearby = set(words.keys[max(match.start - _NEARBY, 0) : match.end + _NEARBY])
        scores = {}
        for entity in rivals:
            profile = self._profile(entity)
            ties = len(named & self._neighbours(entity)) + 2 * (entity in named)
            scores[entity] = (len((profile & nearby) - own), 2 * ties + len((profile & everywhere) - own))
        first, second = sorted(rivals, key=scores.__getitem__, reverse=True)[:2]
        return first if scores[first] > scores[second] else None

    def _neighbours(self, iri: str) -> frozenset[str]:
        return self._vocabulary.neighbours.get(iri, frozenset())

    def _profile(self, iri: str) -> frozenset[str]:
        """The words that speak for an entity: those of its names, types, description and neighbours."""
        if iri not in self._profiles:
            entities = self._vocabulary.entities
            entity = entities[iri]
            texts = [*entity.names, entity.description, *map(iris.local_name, entity.types)]
            texts += [entities[other].label for other in self._neighbours(iri) if other in entities]
            self._profiles[iri] = frozenset(
                key
                for key in name_key(" ".join(texts))
                if not lexicon.is_function_word(key) and not lexicon.is_vague(key)
            )
        return self._profiles[iri]


def _fits(form: Form, words: Words, start: int) -> bool:
    """Whether words with a form's keys also have its punctuation and, where they matter, its capitals."""
    end = start + len(form.written)
    if not all(words.follows_on(i) or _may_break(form, words, start, i) for i in range(start + 1, end)):
        return False
    written = words.written[start:end]
    single = len(written) == 1
    if single and is_acronym(form.written[0]):
        word = fold(form.written[0])
        if lexicon.is_function_word(word):  # WHO, but not in "THOSE WHO WAIT"
            return is_acronym(written[0]) and not words.in_heading(start)
        return is_acronym(written[0]) or (len(word) > 3 and not lexicon.is_ordinary(word))
    if not form.proper:
        if single and words.follows_on(start) and words.written[start - 1] in _BEFORE_VERBS:
            return lexicon.tag(fold(written[0])) not in ("NN", "VB") or not lexicon.is_ordinary(written[0])
        return not (single and _in_longer_name(words, start, end) and not words.in_heading(start))
    if fold(written[-1]) != fold(form.written[-1]) and form.written[-1].endswith("s"):
        return False  # "William" is not "Williams"
    ordinary = all(lexicon.is_ordinary(fold(word)) for word in written)
    if ordinary or form.strength > Strength.FULL:
        for own, seen in zip(form.written, written, strict=True):
            if is_capitalised(own) and not is_capitalised(seen) and not lexicon.is_function_word(fold(own)):
                return False
    if single and ordinary and words.opens_sentence(start) and not lexicon.tag(fold(written[0])).startswith("NN"):
        return False
    if form.strength >= Strength.PART or (single and ordinary):
        return not _in_longer_name(words, start, end)
    return True


def _follows_given_name(form: Form, words: Words, start: int) -> bool:
    """Whether a surname comes after its given name or initial, as in "J. Smith" and "John Henry Smith"."""
    if not form.given_name or words.written[start] != form.written[0] or _runs_on(words, start + 1):
        return False
    for i in range(start - 1, max(start - 4, -1), -1):
        word = words.written[i]
        if not words.follows_on(i + 1) or not is_capitalised(word):
            break
        is_initial = len(word) == 1 or "." in word
        if fold(word) == form.given_name or (is_initial and fold(word)[0] == form.given_name[0]):
            return True
    return False


def _runs_on(words: Words, i: int) -> bool:
    """Whether word i is capitalised and continues a name. A possessive ends one."""
    return words.follows_on(i) and is_capitalised(words.written[i]) and not words.gaps[i].startswith(("'", "’"))


def _may_break(form: Form, words: Words, start: int, i: int) -> bool:
    return i - start in form.breaks and words.gaps[i].count("\n") < 2


def _in_longer_name(words: Words, start: int, end: int) -> bool:
    """Whether capitalised words have more of them on either side, as "Smith" has in "Anna Smith"."""
    if not is_capitalised(words.written[start]):
        return False
    if _runs_on(words, end):
        return True
    if not _runs_on(words, start) or not is_capitalised(words.written[start - 1]):
        return False
    before = fold(words.written[start - 1])
    opener = words.opens_sentence(start - 1) and lexicon.is_ordinary(before)
    return not (opener or before in lexicon.word_set("titles"))


def _apply_acronyms(words: Words, linked: dict[tuple[int, int], str], vocabulary: Vocabulary) -> None:
    """An acronym that the text defines means its long form, whatever else the vocabulary calls by it."""
    defined = acronyms.definitions(words)
    if not defined:
        return
    ending_at = {end: (start, entity) for (start, end), entity in linked.items()}
    inside = {i for start, end in linked if end - start > 1 for i in range(start, end)}
    uses = defaultdict(list)
    for i, key in enumerate(words.keys):
        if key in defined and is_acronym(words.written[i]) and i not in inside:
            uses[key].append(i)
    for key, (start, end) in defined.items():
        first, entity = ending_at.get(end, (end, ""))
        for i in uses[key]:
            if first <= start:
                linked[i, i + 1] = entity
            elif (other := linked.get((i, i + 1))) and _expands_otherwise(
                vocabulary.entities[other], words.written[i], words.keys[start:end]
            ):
                del linked[i, i + 1]


def _expands_otherwise(entity: Entity, acronym: str, long_form: list[str]) -> bool:
    expansions = [name_key(name) for name in entity.names if acronyms.spells(acronym, split(name))]
    return bool(expansions) and all(2 * len(set(key) & set(long_form)) <= len(key) for key in expansions)
