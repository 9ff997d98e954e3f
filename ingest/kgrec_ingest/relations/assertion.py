"""Tell what an English sentence asserts from what it denies, supposes, plans or asks."""

import re

_CLAUSE_BREAK = re.compile(r";|\b(?:but|although|though|whereas|because)\b")
_CONDITION = re.compile(r"\b(?:[Ii]f|[Uu]nless|[Ww]hether)\b|^(?:Should|Had|Were|Suppose)\b|\?\W*$")
_DENIAL = re.compile(
    r"""\b(?:not(?!\s+only)|no(?!\.)|never|neither|nor|none|cannot|den(?:y|ies|ied)|false(?:ly)?|untrue
        |wrongly|(?:fail|refus|declin|ceas)(?:e|s|es|ed)?\s+to|stopped|yet\s+to)\b|n\s?['’]t\b""",
    re.VERBOSE | re.IGNORECASE,
)
_DOUBT = re.compile(
    r"""\b(?:(?-i:may|will)|might|could|would|should|perhaps|maybe|possibly|(?:un)?likely|doubts?
        |rumou?r\w*|alleged(?:ly)?|reportedly|supposedly|in\s+talks|considering
        |(?:plan|hope|want|intend|aim|expect|propose|seek|tr[yi]|offer)\w{0,4}\s+to)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def is_asserted(sentence: str, start: int, end: int) -> bool:
    """Whether the statement at `start:end` holds: nothing in its clause, up to its end, takes it back."""
    opening = max((found.end() for found in _CLAUSE_BREAK.finditer(sentence, 0, start)), default=0)
    clause = sentence[opening:end]
    return not (_CONDITION.search(sentence) or _DENIAL.search(clause) or _DOUBT.search(clause))
