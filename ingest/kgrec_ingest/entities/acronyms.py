"""Acronyms that a text defines, after Schwartz and Hearst (2003)."""

import re

from kgrec_ingest.entities.words import Words, fold, is_acronym, word_key


def spells(acronym: str, words: list[str]) -> bool:
    """Whether the acronym's letters come in order in the words, starting with the first."""
    letters, long_form = word_key(acronym), " ".join(map(fold, words))
    rest = iter(long_form)
    return len(long_form) > len(letters) + 2 and long_form[0] == letters[0] and all(c in rest for c in letters)


def definitions(words: Words) -> dict[str, tuple[int, int]]:
    """The words that each acronym's key stands for, from "long form (LF)" and "LF (long form)"."""
    found: dict[str, tuple[int, int]] = {}
    if "(" not in words.text:
        return found
    for i in range(1, len(words)):
        if not re.fullmatch(r"[.\"”’']?\s*\([\"“‘']?", words.gaps[i]):
            continue
        if is_acronym(words.written[i]) and re.match(r"[\"”’']?[),;]", words.gaps[i + 1]):
            if span := _long_form_before(words, i):
                found.setdefault(words.keys[i], span)
        elif is_acronym(words.written[i - 1]):
            end = i + 1
            while end - i < 12 and words.follows_on(end):
                end += 1
            if ")" in words.gaps[end] and spells(words.written[i - 1], words.written[i:end]):
                found.setdefault(words.keys[i - 1], (i, end))
    return found


def _long_form_before(words: Words, i: int) -> tuple[int, int] | None:
    """The words whose initials are the acronym, or else the fewest words that spell it."""
    letters = words.keys[i]
    starts = []
    for start in range(i - 1, max(i - min(len(letters) + 5, 2 * len(letters)), 0) - 1, -1):
        if spells(words.written[i], words.written[start:i]):
            starts.append(start)
        if words.opens_sentence(start):
            break
    for start in starts:
        if "".join(key[:1] for key in words.keys[start:i]) == letters:
            return start, i
    return (starts[0], i) if starts else None
