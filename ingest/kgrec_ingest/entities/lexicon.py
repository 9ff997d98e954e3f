"""What general English says of a word: its usual part of speech, its singular and how common it is."""

import re
from functools import cache, lru_cache
from importlib import metadata, resources
from pathlib import Path

# Penn Treebank tags of the words that hold a sentence together and name nothing.
_FUNCTION_TAGS = {"CC", "DT", "EX", "IN", "MD", "PDT", "PRP", "PRP$", "RP", "TO", "UH", "WDT", "WP", "WRB"}
_AUXILIARIES = {"am", "is", "are", "was", "were", "be", "been", "has", "have", "had", "do", "does", "not"}
_GUESSES = [
    (re.compile(r"(?<!i)ly$|ily$"), "RB"),
    (re.compile(r"(?<!e)ed$"), "VBN"),
    (re.compile(r"ing$"), "VBG"),
    (re.compile(r"(al|ic|ive|ous|ble|less|ful|ar|wise)$"), "JJ"),
    (re.compile(r"i[sz]es?$"), "VB"),
    (re.compile(r"(?<![sui])(?<!ic)s$"), "NNS"),
]
_PLURAL_ENDINGS = [("ies", "y"), ("s", ""), ("es", ""), ("es", "is"), ("ves", "f"), ("ves", "fe")]
_IRREGULAR_PLURALS = {
    "children": "child",
    "criteria": "criterion",
    "indices": "index",
    "matrices": "matrix",
    "men": "man",
    "mice": "mouse",
    "phenomena": "phenomenon",
    "women": "woman",
}


@cache
def _tags() -> dict[str, str]:
    """Brill's lexicon. It is read from TextBlob's files, since importing TextBlob would load all of NLTK."""
    path = Path(str(metadata.distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    rows = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {row[0]: row[1][:4].split("|")[0] for row in rows if len(row) == 2}


@cache
def word_list(name: str) -> list[str]:
    """The lines of one of this package's lists, without its comments."""
    text = resources.files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def word_set(name: str) -> frozenset[str]:
    return frozenset(word for line in word_list(name) for word in line.split())


def is_ordinary(word: str) -> bool:
    """Whether English writes this in lower case: true of "apple", false of "darmstadt"."""
    return word in _tags() and not _tags()[word].startswith("NNP")


def is_proper(spelling: str) -> bool:
    """Whether this very spelling is a well-known name, as "IBM" and "Apple" are."""
    return _tags().get(spelling, "").startswith("NNP")


def is_function_word(word: str) -> bool:
    return _tags().get(word) in _FUNCTION_TAGS or word in _AUXILIARIES


@lru_cache(maxsize=200_000)
def is_vague(word: str) -> bool:
    """Whether a word alone says nothing of a text's subject, as "novel" and "analyses" do not."""
    return any(form in word_set(name) for form in (word, singular(word)) for name in ("vague_words", "broad_words"))


@lru_cache(maxsize=200_000)
def tag(word: str) -> str:
    """The usual Penn Treebank tag of a lower-case word, guessed from its ending if the word is rare."""
    if is_ordinary(word):
        return _tags()[word]
    if not any(map(str.isalpha, word)):
        return "CD"
    if _tags().get(word.capitalize(), "").startswith("NNP"):
        return "NNP"
    return next((guess for ending, guess in _GUESSES if ending.search(word)), "NN")


def singular(word: str) -> str:
    """The singular of a lower-case word. "news", "genetics" and "paris" are no plurals."""
    if word in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[word]
    if not word.endswith("s") or len(word) < 4 or tag(word) not in ("NNS", "VBZ"):
        return word
    if word.endswith("ics"):
        return word[:-1] if tag(word[:-1]) == "NN" else word
    for ending, replacement in _PLURAL_ENDINGS:
        if word.endswith(ending) and is_ordinary(stem := word.removesuffix(ending) + replacement):
            return word if is_function_word(stem) else stem
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub(r"(?<=\w\w)ies$", "y", word))


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en", "small")


def per_million(word: str) -> float:
    """How often general English uses a lower-case word. Rare words all count as half."""
    return _frequencies().get(word, 5e-7) * 1e6


@cache
def foreign_function_words() -> frozenset[str]:
    """The commonest words of other European languages, which would otherwise pass for rare English nouns."""
    from wordfreq import top_n_list

    common = (word for language in ("de", "es", "fr", "it", "nl", "pt") for word in top_n_list(language, 150, "small"))
    return frozenset(word for word in common if not is_ordinary(word) or per_million(word) < 10 or len(word) < 3)
