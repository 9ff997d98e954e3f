"""Text as the terms that TF-IDF counts."""

import re
from functools import lru_cache
from unicodedata import normalize

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese put no space between words
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")

_FUNCTION_WORDS = """
    a about after all also an and any are as at be been before being between both but by can could did do does
    each for from had has have he her here his how however i if in into is it its may more most much no not of
    on one only or other our out over s she should so some such than that the their them then there these they
    this those through to two under up us very was we were what when where which while who whose will with
    would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def terms(text: str) -> list[str]:
    """Lower-case words in the singular. Function words go, unless they are all there is ("The Who")."""
    words = _WORD.findall(normalize("NFKC", text).casefold())
    return [_singular(word) for word in words if word not in _STOP_WORDS] or words


def folded(name: str) -> str:
    """A name as it is compared: case and spacing make no difference."""
    return " ".join(normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=2**17)
def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word[:-1]
