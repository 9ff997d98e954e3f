"""Find where a labelled sentence states an argument that was given as a string."""

import re
import unicodedata
from difflib import SequenceMatcher

from kgrec_ingest.relations.facts import Span
from kgrec_ingest.relations.literals import find_literals

_NEAR_ENOUGH = 0.8
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")


def spelling_key(name: str) -> str:
    """A name without its case, accents, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def label_of(argument: str) -> str:
    """An argument as words: `Viking_Press` and `"Viking Press"` are both Viking Press."""
    return " ".join(argument.replace("_", " ").strip('" ').split())


def locate(argument: str, text: str) -> list[Span]:
    """The stretches of `text` that state `argument`, in the closest form that the text has."""
    argument = label_of(argument)
    plain = _QUALIFIER.sub("", argument)
    value = next((v.value for v in find_literals(plain) if v.end - v.start == len(plain)), None)
    if value:  # a number that is nearly the same is another number
        return [(v.start, v.end) for v in find_literals(text) if v.value == value]

    words = [match.span() for match in re.finditer(r"\w+", text)]
    parts = re.findall(r"\w+", plain)
    longest = len(re.findall(r"\w+", argument)) + 2
    keys = {
        (start, end): spelling_key(text[start:end])
        for first, (start, _) in enumerate(words)
        for _, end in words[first : first + longest]
    }
    for key in spelling_key(argument), spelling_key(plain):
        if same := [span for span in keys if keys[span] == key]:
            return [_with_punctuation(span, text, argument) for span in same]

    matcher = SequenceMatcher(b=spelling_key(plain), autojunk=False)
    likeness = {}
    for span, key in keys.items():
        matcher.set_seq1(key)
        if matcher.real_quick_ratio() >= _NEAR_ENOUGH and matcher.quick_ratio() >= _NEAR_ENOUGH:
            likeness[span] = matcher.ratio()
    if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= _NEAR_ENOUGH:
        return [best]

    # "Burbank" for "Burbank, California", "English" for "English language", "U.S." for "United States"
    short = {spelling_key(plain.split(",")[0]), spelling_key(re.sub(r"( [a-z]+)+$", "", plain))}
    initials = "".join(part[0] for part in parts if part[0].isupper())
    return [
        span
        for span, key in keys.items()
        if (key and key in short) or (len(initials) > 1 and text[slice(*span)].replace(".", "") == initials)
    ]


def _with_punctuation(span: Span, text: str, argument: str) -> Span:
    """Take in the closing mark of "Acme Inc." or "Dune (novel)"."""
    start, end = span
    closes = argument[-1:] == text[end : end + 1] == "." or (text[end : end + 1] == ")" and "(" in text[start:end])
    return start, end + closes
