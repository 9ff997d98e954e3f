"""Text as words, and the keys by which two spellings of a word are the same word."""

import unicodedata
from collections.abc import Container
from functools import lru_cache
from itertools import accumulate

import regex

from kgrec_ingest.entities import lexicon

Key = tuple[str, ...]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_WORD = regex.compile(
    rf"""(
      {_UNSPACED}                                     # written without spaces: each character is a word
    | (?:[A-Z]\.){{2,}}                               # U.S.
    | (?!(?<=\w['’])(?:s|t|d|m|ll|re|ve)\b)           # the tail of "Acme's" is no word
      {_LETTER}+(?:\xad{_LETTER}+)*                   # a soft hyphen is part of the word
      (?:\+\+|\#(?!\w))?                              # C++ and C# are not C
    | &
    )""",
    regex.VERBOSE | regex.V1,
)
_LINE_END_HYPHEN = regex.compile(r"[-‐\xad][ \t]*\r?\n[ \t]*")
_JOINING_GAP = regex.compile(r"(?:['’]s?)?\s*|[-‐‑–_/]\s*")
_SENTENCE_GAP = regex.compile(r"[.!?:•|]|\n")
_ACCENTS = regex.compile(r"[\u0300-\u036f\xad.]")


@lru_cache(maxsize=200_000)
def fold(word: str) -> str:
    """A word without case or accents."""
    if word.isascii():
        return "and" if word == "&" else word.lower().replace(".", "")
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold()) or word


@lru_cache(maxsize=200_000)
def word_key(word: str) -> str:
    """A word without case, accents or plural."""
    if word.endswith("s") and word[:-1].isupper() and len(word) > 2:  # SNPs
        return fold(word[:-1])
    return fold(word) if word.isupper() and len(word) < 5 else lexicon.singular(fold(word))


def split(name: str) -> list[str]:
    return _WORD.findall(name)


def name_key(name: str) -> Key:
    return tuple(map(word_key, split(name)))


def is_capitalised(word: str) -> bool:
    return not word.islower() and any(map(str.isupper, word))


def is_acronym(word: str) -> bool:
    return sum(map(str.isupper, word)) >= max(2, len(word) / 2)


@lru_cache(maxsize=10_000)
def joins(gap: str) -> bool:
    """Whether a phrase can run over the characters between two words."""
    return bool(_JOINING_GAP.fullmatch(gap)) and gap.count("\n") < 2


class Words:
    """A text's words. `gaps[i]` is what comes before word i; the last gap ends the text.

    A word hyphenated at a line's end is made whole if it is English or its key is `known`.
    """

    def __init__(self, text: str, known: Container[str] = ()) -> None:
        parts: list[str] = _WORD.split(text)
        offsets = list(accumulate(map(len, parts)))
        self.text = text
        self.gaps, self.written = parts[::2], parts[1::2]
        self.starts, self.ends = offsets[:-1:2], offsets[1::2]
        if "\n" in text and _LINE_END_HYPHEN.search(text):
            self._mend(known)
        self.keys = list(map(word_key, self.written))

    def _mend(self, known: Container[str]) -> None:
        kept = [0] if self.written else []
        for i in range(1, len(self.written)):
            last = kept[-1]
            if _LINE_END_HYPHEN.fullmatch(self.gaps[i]):
                whole = self.written[last] + self.written[i]
                if word_key(whole) in known or lexicon.is_ordinary(fold(whole)):
                    self.written[last], self.ends[last] = whole, self.ends[i]
                    continue
            kept.append(i)
        self.gaps = [*(self.gaps[i] for i in kept), self.gaps[-1]]
        self.written = [self.written[i] for i in kept]
        self.starts, self.ends = [self.starts[i] for i in kept], [self.ends[i] for i in kept]

    def __len__(self) -> int:
        return len(self.written)

    def spelling(self, start: int, end: int) -> str:
        """Words start to end on one line."""
        rest = "".join(self.gaps[i] + self.written[i] for i in range(start + 1, end))
        return " ".join(_LINE_END_HYPHEN.sub("-", self.written[start] + rest).split())

    def follows_on(self, i: int) -> bool:
        """Whether word i can continue a phrase. The full stop of an initial or of "St." does not end one."""
        if not 0 < i < len(self.written):
            return False
        before, gap = self.written[i - 1], self.gaps[i]
        return joins(gap[1:] if gap[:1] == "." and len(before) <= 2 and before.istitle() else gap)

    def opens_sentence(self, i: int) -> bool:
        return i == 0 or (not self.follows_on(i) and bool(_SENTENCE_GAP.search(self.gaps[i])))

    def in_heading(self, i: int) -> bool:
        """Whether word i is among words that all have capitals, where a capital marks no name."""
        first = last = i
        while i - first < 8 and not self.opens_sentence(first):
            first -= 1
        while last - i < 8 and last + 1 < len(self) and not self.opens_sentence(last + 1):
            last += 1
        content = [word for word in self.written[first : last + 1] if not lexicon.is_function_word(fold(word))]
        return len(content) > 1 and not any(word.islower() and len(word) > 3 for word in content)
