"""The ways in which a text may write an entity: its names, and the short forms made from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from kgrec_ingest.entities import acronyms, lexicon
from kgrec_ingest.entities.vocabulary import CONCEPT, NAME, TOPIC_TYPES, Entity, Vocabulary, source
from kgrec_ingest.entities.words import Key, Words, fold, is_acronym, is_capitalised, split, word_key
from kgrec_ontology import iris

_LEGAL_FORM = re.compile(
    r"(?:,? (?:& Co|Inc|Incorporated|Corp|Corporation|Co|Company|Ltd|Limited|LLC|LLP|PLC|GmbH|AG|KG|S\.?A|"
    r"S\.?p\.?A|N\.?V|B\.?V|AB|Oyj?|A/S|Pty|SE)\.?){1,3}$",
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r" \(([^()]*)\)$")
_ABSTRACT_NOUN = re.compile(r"(ing|ion|ics|ogy|ity|ism|ment|try|phy|omy|[ae]nce)$")
_LONGEST_NAME = 30  # words; a longer label is a sentence
_MOST_BEARERS = 50


class Strength(IntEnum):
    """How surely a form refers to its entity."""

    FULL = 0  # a label or an alias
    SHORT = 1  # "Acme" for "Acme Inc."
    PART = 2  # a part of a name that is unlikely to be anything else: "Tobani"
    HINT = 3  # a part that counts only where the text bears it out: "Smith"


class Form(NamedTuple):
    entity: str
    written: tuple[str, ...]
    strength: Strength
    proper: bool  # its capitals are those of a name
    breaks: tuple[int, ...] = ()  # the words that punctuation comes before
    given_name: str = ""  # of a surname


def without_legal_form(name: str) -> str:
    """ "Acme" for "Acme Inc.", but "The Limited" stays."""
    short = _LEGAL_FORM.sub("", name)
    return short if is_capitalised(short) and not lexicon.is_function_word(short.lower()) else name


def legal_form(name: str) -> str:
    """The start of a company's legal form, so that "Corp." and "Corporation" are one; or ""."""
    ending = "".join(map(fold, split(name[len(without_legal_form(name)) :])))
    return ending.replace("limited", "ltd").replace("company", "co")[:3]


def split_qualifier(name: str) -> tuple[str, str]:
    """ "Mercury (planet)" as "Mercury" and "planet"."""
    match = _QUALIFIER.search(name)
    return (name[: match.start()], match[1]) if match else (name, "")


def forms_by_key(vocabulary: Vocabulary) -> dict[Key, list[Form]]:
    proper = proper_names(vocabulary)
    found = defaultdict(list)
    for entity in vocabulary.entities.values():
        for key, form in _forms(entity, entity.iri in proper):
            found[key].append(form)
    for forms in found.values():
        if len(forms) > _MOST_BEARERS:  # nothing could settle "Wang" among a million authors
            forms[:] = [form for form in forms if form.strength <= Strength.SHORT]
    return {key: forms for key, forms in found.items() if 0 < len(forms) <= _MOST_BEARERS}


def proper_names(vocabulary: Vocabulary) -> set[str]:
    """The entities whose capitals mean something.

    "Apple" is a name in a vocabulary that also has "melodrama"; "Polymers" is none beside "Thin films".
    """
    topics = {types for types in {e.types for e in vocabulary.entities.values()} if _is_topic(vocabulary, types)}
    capitals_matter: Counter[str] = Counter()
    for entity in vocabulary.entities.values():
        first, _, rest = entity.label.partition(" ")
        if entity.types in topics:
            capitals_matter[source(entity.iri)] += first.islower() - (first.istitle() and rest.islower())

    def is_proper(entity: Entity) -> bool:
        label, _ = split_qualifier(entity.label)
        first, _, rest = label.partition(" ")
        if label.islower() or (rest.islower() and not is_acronym(first)):
            return False
        if entity.types in topics and (evidence := capitals_matter[source(entity.iri)]):
            return evidence > 0
        if entity.types in topics or not entity.types:
            return not _ABSTRACT_NOUN.search(label) or lexicon.tag(fold(label)) == "NNP"
        return True

    return {
        iri
        for iri, entity in vocabulary.entities.items()
        if not iri.startswith(CONCEPT) and is_capitalised(entity.label) and is_proper(entity)
    }


def _is_topic(vocabulary: Vocabulary, types: tuple[str, ...]) -> bool:
    return bool(vocabulary.classes(types) & TOPIC_TYPES)


@lru_cache(maxsize=100_000)  # mining and linking both ask
def _forms(entity: Entity, proper: bool) -> tuple[tuple[Key, Form], ...]:
    return (*_whole_forms(entity, proper), *(_partial_forms(entity) if proper else ()))


def _whole_forms(entity: Entity, proper: bool) -> Iterator[tuple[Key, Form]]:
    curated = not entity.iri.startswith(iris.VALUE)
    names = dict.fromkeys(entity.names, Strength.FULL)
    for name in entity.names:
        bare, qualifier = split_qualifier(name)
        names.setdefault(bare, Strength.FULL)
        if is_acronym(qualifier) and acronyms.spells(qualifier, split(bare)):
            names.setdefault(qualifier, Strength.SHORT)
        if is_capitalised(bare):
            for short in (without_legal_form(bare), *_countries().get(bare, ())):
                names.setdefault(short, Strength.SHORT)
        if proper and (inverted := re.fullmatch(r"([^, ]+), ([^,]+)", without_legal_form(bare))):
            names.setdefault(f"{inverted[2]} {inverted[1]}", Strength.SHORT)  # "Austen, Jane"
    for name, strength in names.items():
        words = Words(name)
        is_vague_alias = name != entity.label and not proper and not is_acronym(name) and lexicon.is_vague(name.lower())
        if is_vague_alias or not _can_name(words.written, curated):
            continue
        is_name = (proper or strength == Strength.SHORT) and is_capitalised(name)
        breaks = tuple(i for i in range(1, len(words)) if not words.follows_on(i))
        yield tuple(words.keys), Form(entity.iri, tuple(words.written), strength, is_name, breaks)


def _partial_forms(entity: Entity) -> Iterator[tuple[Key, Form]]:
    whole = tuple(split(without_legal_form(split_qualifier(entity.label)[0])))
    may_be_person = all(type_ in TOPIC_TYPES or type_.endswith("Person") for type_ in entity.types)
    for part, strength in _parts(whole):
        if len(part) == 1 and lexicon.is_ordinary(part[0].lower()) and not may_be_person:
            continue  # "Baker" may be Ann Baker, but "Glass" is not Acme Glass
        if entity.iri.startswith((iris.VALUE, NAME)):  # nobody chose these as all that the texts are about
            strength = Strength.HINT
        given_name = fold(whole[0]) if part == whole[-1:] else ""
        yield tuple(map(word_key, part)), Form(entity.iri, part, strength, True, given_name=given_name)


def _can_name(written: list[str], curated: bool) -> bool:
    """False for what would link everywhere: numbers, stop words, and readers' tags such as "to-read"."""
    if not 0 < len(written) <= _LONGEST_NAME or not any(map(str.isalpha, "".join(written))):
        return False
    if len(written) == 1 and is_acronym(written[0]):
        return True
    first, last = fold(written[0]), fold(written[-1])
    if len(written) == 1 and (lexicon.is_function_word(first) or (len(first) == 1 and first.islower())):
        return False
    if curated or is_capitalised(written[-1]):
        return True
    if lexicon.is_function_word(first) or all(lexicon.is_vague(fold(word)) for word in written):
        return False
    if len(written) == 1 and len(first) < 3 and first.isascii():
        return False
    return lexicon.tag(last).startswith(("NN", "VBG")) or not lexicon.is_ordinary(last)


def _parts(words: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Strength]]:
    """The beginnings and endings of a proper name, its first word with its last, and its initials."""
    if not 1 < len(words) <= 8:
        return
    parts = {words[:i] for i in range(1, len(words))} | {words[i:] for i in range(1, len(words))}
    if len(words) > 2:
        parts.add((words[0], words[-1]))
    if len(initials := "".join(word[0] for word in words if is_capitalised(word))) > 2:
        yield (initials,), Strength.HINT
    for part in sorted(parts):
        ends = (part[0], part[-1])
        if any(len(w) < 2 or not is_capitalised(w) or lexicon.is_function_word(fold(w)) for w in ends):
            continue
        folded = [fold(word) for word in part]
        rare = any(not lexicon.is_ordinary(word) and lexicon.per_million(word) < 10 for word in folded)
        yield part, Strength.PART if rare or len(part) > 1 else Strength.HINT


@cache
def _countries() -> dict[str, list[str]]:
    """Each name of a country -> its other names and its adjectives."""
    rows = [[part.split(", ") for part in line.split(": ")] for line in lexicon.word_list("countries")]
    return {name: names + adjectives for names, adjectives in rows for name in names}
