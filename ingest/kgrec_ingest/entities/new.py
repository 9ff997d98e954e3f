"""Turns the names that a name finder saw, and that the vocabulary lacks, into new entities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from kgrec_ingest.entities import acronyms, lexicon
from kgrec_ingest.entities.forms import legal_form, without_legal_form
from kgrec_ingest.entities.vocabulary import CONCEPT, NAME, Entity
from kgrec_ingest.entities.words import Key, Words, fold, is_acronym, is_capitalised, split
from kgrec_ingest.records import Mention, Name
from kgrec_ontology import iris

_LONGEST_NAME = 10  # words


class _Found(NamedTuple):
    start: int
    end: int
    type: str
    spelling: str
    key: Key


def adopt_names(
    texts: Sequence[str], names: list[list[Name]], mentions: list[list[Mention]]
) -> tuple[list[Entity], list[list[Mention]]]:
    """The new entities, and each text's mentions with those of the new entities added."""
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    types: defaultdict[str, Counter[str]] = defaultdict(Counter)
    aliases = defaultdict(set)
    all_mentions = []
    seen = [_in_full(text, spans, linked) for text, spans, linked in zip(texts, names, mentions, strict=True)]
    terms = _mere_terms(texts, Counter(full.key for pairs in seen for _, full in pairs))
    for pairs, linked in zip(seen, mentions, strict=True):
        added = []
        for name, full in pairs:
            if full.key in terms and full.type != iris.PERSON:
                continue
            iri = _iri(full)
            labels[iri][full.spelling] += 1
            types[iri][full.type] += 1
            if is_acronym(name.spelling):  # a surname is no alias: it would link in every other text
                aliases[iri].add(name.spelling)
            added.append(Mention(name.start, name.end, iri))
        all_mentions.append(_outermost([*added, *linked]))
    entities = []
    for iri in sorted(labels):
        label = _commonest(labels[iri])
        others = tuple(sorted((labels[iri].keys() | aliases[iri]) - {label}))
        entities.append(Entity(iri, label, others, (_commonest(types[iri]),)))
    return entities, all_mentions


def _in_full(text: str, spans: list[Name], linked: list[Mention]) -> list[tuple[_Found, _Found]]:
    """One text's new names, each with the full name that it stands for."""
    words = Words(text if spans else "")
    found = _uncovered(words, spans, linked)
    long_forms = _long_forms(words, found)
    pairs = ((name, long_forms.get(name.key, name)) for name in found)
    return [(name, _with_sure_type(full, text)) for name, full in pairs if full and not _is_too_vague(full)]


def _mere_terms(texts: Sequence[str], uses: Counter[Key]) -> set[Key]:
    """The names that the texts write at least as often in lower case, such as "Neural Networks"."""
    lengths = defaultdict(set)
    for key in uses:
        lengths[key[0]].add(len(key))
    plain: Counter[Key] = Counter()
    for words in map(split, texts if uses else ()):
        runs = (tuple(words[at : at + n]) for at, word in enumerate(words) for n in lengths.get(word, ()))
        plain.update(run for run in runs if run in uses and "".join(run).islower())
    return {key for key in plain if plain[key] >= uses[key]}


def _with_sure_type(name: _Found, text: str) -> _Found:
    """A finder that learned from news takes any code ("DSDV"), title or cited author for an organisation."""
    if name.type in (iris.ORGANISATION, iris.THING) and text.startswith(" et al", name.end):
        return name._replace(type=iris.PERSON)
    if name.type != iris.ORGANISATION or lexicon.is_proper(name.spelling) or legal_form(name.spelling):
        return name
    is_code = len(name.key) == 1 and is_capitalised(name.spelling[1:])
    is_marked = not lexicon.word_set("organisation_words").isdisjoint([*name.key, *map(lexicon.singular, name.key)])
    is_phrase = all(map(lexicon.is_ordinary, name.key)) and not is_marked
    return name._replace(type=iris.THING) if is_code or is_phrase else name


def with_repeated_names(mentions: list[Mention], repeats: list[Mention]) -> list[Mention]:
    """A text's mentions, and the names from other texts where those overlap none but mined concepts."""
    covering = _covering(mentions if repeats else [])
    free = [name for name in repeats if _has_room(covering, name.start, name.end, replaces=True)]
    return _outermost([*free, *mentions]) if free else mentions


def _outermost(mentions: list[Mention]) -> list[Mention]:
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.end > kept[-1].end:
            kept.append(mention)
    return kept


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda value: (-counts[value], value.isupper(), value))


def _uncovered(words: Words, spans: list[Name], linked: list[Mention]) -> list[_Found]:
    """The spans that are whole words and overlap no mention, without articles, titles and punctuation.

    A mined concept inside a longer name, as in "Kraft Paper Council", gives way to it.
    """
    starting = {start: i for i, start in enumerate(words.starts)}
    covering = _covering(linked if spans else [])
    found: list[_Found] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, span.type)):
        first = next((starting[at] for at in range(span.start, span.end) if at in starting), len(words))
        end = first
        while end < len(words) and words.ends[end] <= span.end + words.written[end].endswith("."):
            end += 1
        cuts_a_word = (first > 0 and words.ends[first - 1] > span.start) or (
            end < len(words) and words.starts[end] < span.end
        )
        while first < end and _is_lead_in(words.written[first], span.type):
            first += 1
        while first < end and lexicon.is_function_word(words.written[end - 1]):
            end -= 1
        if cuts_a_word or not 0 < end - first <= _LONGEST_NAME:
            continue
        start, stop = words.starts[first], words.ends[end - 1]
        spelling = words.spelling(first, end)
        if not _has_room(covering, start, stop, replaces=span.type != iris.THING and not is_acronym(spelling)):
            continue
        if spelling.islower() or "\n\n" in words.text[start:stop] or (found and start < found[-1].end):
            continue
        if end - first == 1 and _is_plain_word(spelling, span.type):
            continue
        found.append(_Found(start, stop, span.type, spelling, tuple(map(fold, words.written[first:end]))))
    return found


def _covering(mentions: list[Mention]) -> dict[int, Mention]:
    return {at: mention for mention in mentions for at in range(mention.start, mention.end)}


def _has_room(covering: dict[int, Mention], start: int, end: int, replaces: bool) -> bool:
    """Whether a name overlaps only mined concepts inside it; or, if it `replaces`, the very same words."""
    return all(
        mention.entity.startswith(CONCEPT)
        and start <= mention.start <= mention.end <= end
        and (replaces or (start, end) != (mention.start, mention.end))
        for mention in {covering[at] for at in range(start, end) if at in covering}
    )


def _is_plain_word(word: str, type_: str) -> bool:
    """Whether this is an everyday word that has a capital by its place, as "Shoppers" has and "Apple" has not."""
    is_general = type_ in (iris.THING, iris.ORGANISATION, iris.PLACE)  # a class of the user's was taught on purpose
    return is_general and word.istitle() and lexicon.is_ordinary(fold(word)) and not lexicon.is_proper(word)


def _is_lead_in(word: str, type_: str) -> bool:
    return (
        lexicon.is_function_word(word)
        or word == "The"
        or (type_ == iris.PERSON and fold(word) in lexicon.word_set("titles"))
    )


def _long_forms(words: Words, found: list[_Found]) -> dict[Key, _Found | None]:
    """What each short form in one text stands for; None where that is unclear or is no name."""
    candidates: defaultdict[Key, dict[Key, _Found]] = defaultdict(dict)
    for name in found:
        bare = tuple(map(fold, split(without_legal_form(name.spelling))))
        shorts = {bare}
        if name.type == iris.PERSON and len(bare) > 1:
            shorts |= {bare[:1], bare[-1:], (bare[0], bare[-1]), (bare[0][0], bare[-1])}
        elif name.type != iris.PLACE:  # "York" is not short for "York Street"
            shorts |= {bare[:1], bare[:2]}
        if len(bare) > 2:
            shorts.add(("".join(word[0] for word in bare if not lexicon.is_function_word(word)),))
        for short in shorts - {name.key, ()}:
            candidates[short].setdefault(name.key, name)
    places = {name.key for name in found if name.type == iris.PLACE and not is_acronym(name.spelling)}
    long_forms: dict[Key, _Found | None] = {}
    for short in candidates.keys() - places:
        longest = [name for key, name in candidates[short].items() if key not in candidates]
        long_forms[short] = longest[0] if len(longest) == 1 else None
    ending_at = {name.end: name for name in found}
    for acronym, (_, end) in acronyms.definitions(words).items():
        full = ending_at.get(words.ends[end - 1])
        long_forms[(acronym,)] = full and (long_forms.get(full.key) or full)
    return long_forms


def _is_too_vague(name: _Found) -> bool:
    """Initials, numbers, a word such as "Figure", or a lone common surname, which would unite strangers."""
    if sum(map(str.isalpha, name.spelling)) < 2 and not name.spelling[0].isdigit():
        return True
    if all(lexicon.tag(word) == "CD" or lexicon.is_vague(word) for word in name.key):
        return True
    if len(name.key) > 1:
        return False
    word = name.key[0]
    if is_acronym(name.spelling):
        return name.type == iris.PERSON
    if name.type == iris.PERSON:
        return len(word) < 3 or lexicon.per_million(word) >= 1
    return lexicon.is_function_word(word) or (len(word) < 3 and word.isascii() and word.isalpha())


def _iri(name: _Found) -> str:
    """Finders often mistake a type, so only one well-known word ("Amazon") needs it to say what is meant."""
    slug = quote("-".join(name.key))
    if len(name.key) == 1 and lexicon.per_million(name.key[0]) >= 1:
        return f"{NAME}{slug}:{quote(iris.local_name(name.type).lower())}"
    return NAME + slug
