"""The English sentence shapes in which a trigger phrase states its relation.

Patterns match a sentence's lower-case words, each followed by one space, with `§7` for argument 7.
The groups `subject` and `object` each hold one argument or a list of them.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from kgrec_ingest.entities import lexicon

_PREPOSITIONS = "of|to|from|by|in|at|on|for|with|as|into|under|near|against|than|about|like|without|through"
_AUXILIARIES = "is|are|was|were|be|been|being|has|have|had|does|do|did"
_CONJUNCTIONS = "and|or|but|which|that|who|whose|where|when|while|after|before|because|since|so"
_NOT_QUITE = "former|ex-\\S+|late|future|deputy|vice|assistant|formerly|previously|nearly|hardly|rarely"
_IRREGULAR = [  # the plain form, then the past and the participle
    *("make made made", "sell sold sold", "buy bought bought", "lead led led", "hold held held"),
    *("write wrote written", "build built built", "run ran run", "win won won", "pay paid paid"),
    *("send sent sent", "teach taught taught", "grow grew grown", "give gave given", "take took taken"),
    *("speak spoke spoken", "draw drew drawn", "meet met met", "bring brought brought", "sing sang sung"),
]

_ARGUMENT = r"(?:the )?§\d+ "
_LIST = rf"(?:{_ARGUMENT}(?:, {_ARGUMENT}){{0,20}}(?:, )?(?:and|as well as) )?{_ARGUMENT}"
_SUBJECT, _OBJECT = f"(?P<subject>{_LIST})", f"(?P<object>{_LIST})"
_WORD = rf"(?:(?!(?:{_PREPOSITIONS}|{_AUXILIARIES}|{_CONJUNCTIONS}|{_NOT_QUITE}) )\w\S* )"  # of a noun phrase
_ADVERBS = (
    rf"(?:(?!{_NOT_QUITE})(?:also|now|still|already|first|just|both|then|later|since|long|not only|[a-z]+ly) ){{0,2}}"
)
_HELPERS = rf"{_ADVERBS}(?:(?:has|have|had|does|do|did) )?{_ADVERBS}"
_BE = rf"{_HELPERS}(?:is|are|was|were|been|became|remains) {_ADVERBS}"
_ASIDE = r"(?:, (?!and |but )(?:[^,;\s]+ ){1,14}, |\( (?:[^)\s]+ ){1,14}\) )"
_DETERMINER = r"(?:(?:the|a|an|its|their|his|her|one of the) )"
_TITLES = rf"(?:{_WORD}{{1,2}}and )?{_WORD}{{0,2}}"  # "founder and", "new"
_ALSO = r"(?:and [a-z]+ )??"  # "makes and sells"
_WHEN = r"(?:in \S+ )??"  # "founded in 1990 by"
_GOODS = rf"(?:{_WORD}|§\d+ |and |of ){{0,6}}?"  # "buys its kraftliner from"
_THING = (  # what describes the argument that follows: "the can maker", "a new tray,"
    rf"(?:{_DETERMINER}?(?:{_WORD}{{1,4}}?(?<!ing )(?<!s ))??(?:called |named |[$€£] )?"
    rf"|{_DETERMINER}{_WORD}{{1,5}}, (?!§\d+ (?:said|says) ))"
)
_NOT_OWNER = r"(?!'s )"
# Where a clause's subject can start: not in "a rival of X", nor in the middle of a list.
_OPENING = "(?<= )" + "".join(rf"(?<! {word} )" for word in [*_PREPOSITIONS.split("|"), "the", "and"])


def pattern_text(words: list[str]) -> str:
    """The words joined, with ";" for an "and" that joins clauses: A supplies B and C supplies D."""

    def is_verb(at: int) -> bool:
        tag = lexicon.tag(words[at])
        return tag.startswith(("VB", "MD")) or (tag == "NNS" and words[at - 1].startswith("§"))

    marked, after_verb = ["", *words, ""], False
    for at, word in enumerate(words[:-2]):
        if word == "and" and after_verb and words[at + 1].startswith("§") and is_verb(at + 2):
            marked[at + 1] = ";"
        after_verb = word not in ("said", "says", "that") and (after_verb or (at > 0 and is_verb(at)))
    return " ".join(marked)


@dataclass(frozen=True)
class Trigger:
    """A phrase, read as a verb, a passive verb or a noun. `head` is its first word after any "is" or "has"."""

    head: str
    rest: tuple[str, ...]
    auxiliary: str

    @classmethod
    def from_words(cls, words: list[str]) -> "Trigger":
        auxiliary = ""
        while len(words) > 1 and re.fullmatch(f"{_AUXILIARIES}|a|an|the", words[0]):
            auxiliary, words = auxiliary or words[0], words[1:]
        return cls(words[0], tuple(words[1:]), auxiliary)

    @cached_property
    def cues(self) -> frozenset[str]:
        """No pattern can match a sentence that has none of these words."""
        return frozenset([self.head, self.head + "s", *self._verb[0], *self._verb[1]])

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """Each is a look-ahead, so that statements may share an argument."""
        phrase = re.escape(" ".join([self.head, *self.rest]))
        has_preposition = bool(self.rest and re.fullmatch(_PREPOSITIONS, self.rest[-1]))
        is_participle = self.head in self._verb[1] or self.head == "born"
        is_inflected = is_participle or bool(re.search("[^su]s$", self.head))
        is_verb = is_inflected or lexicon.tag(self.head).startswith("VB")
        if is_participle and (has_preposition or self.auxiliary in ("is", "are", "was", "were")):
            shapes = self._passive_shapes(phrase)
        elif has_preposition and not is_verb:
            shapes = _is_shapes(_SUBJECT, f"{phrase} {_OBJECT}")  # "S is a maker of O"
        else:
            is_role = not (has_preposition or is_inflected) or (self.auxiliary == "has" and not is_participle)
            shapes = (_role_shapes(phrase) if is_role else []) + (self._active_shapes() if is_verb else [])
        return [re.compile(f"(?={shape})") for shape in shapes]

    @cached_property
    def _verb(self) -> tuple[list[str], list[str]]:
        """The head's forms in an active clause, and its participles. Some are not English, and never match."""
        stem = re.sub(r"(?<=\w\w)(?:ie[sd]|e?s|ed|e|y)$", "", self.head)
        stem = re.sub(r"(?<=[aeiou])([bgmnprt])\1$", r"\1", stem)
        for plain, past, participle in map(str.split, _IRREGULAR):
            if self.head in (plain, plain + "s", plain + "es", past, participle):
                return [plain, plain + "s", plain + "es", past, participle], [participle]
        participles = [stem + ending for ending in ("ed", "ied", "yed", stem[-1] + "ed")]
        present = [stem + ending for ending in ("", "e", "y", "s", "es", "ies", "ys")]
        return present + participles, participles

    def _active_shapes(self) -> list[str]:
        """For "supplies": S supplies O, and O is supplied by S. For "sells to" also: S sells boxes to O."""
        active, participle = (_either(forms) for forms in self._verb)
        rest = "".join(re.escape(word) + " " for word in self.rest)
        if not rest:
            passive = _is_shapes(_OBJECT, f"{participle}{_ALSO}{_WHEN}by {_THING}{_SUBJECT}", participle=True)
            return _verb_shapes(_SUBJECT, f"{active}{_ALSO}{_THING}{_OBJECT}") + passive
        return _verb_shapes(_SUBJECT, f"{active}{_GOODS}{rest}{_THING}{_OBJECT}")

    def _passive_shapes(self, phrase: str) -> list[str]:
        """For "is led by": S is led by O, and O leads S."""
        phrase = phrase.replace("\\ ", f" {_ALSO}{_WHEN}", 1)
        shapes = _is_shapes(_SUBJECT, f"{phrase} {_THING}{_OBJECT}", participle=True)
        if self.rest == ("by",):
            shapes += _verb_shapes(_OBJECT, f"{_either(self._verb[0])}{_ALSO}{_THING}{_SUBJECT}")
        return shapes


def _either(words: list[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))}) "


def _verb_shapes(who: str, does: str) -> list[str]:
    does = f"{_HELPERS}{does}{_NOT_OWNER}"
    return [
        rf"{_OPENING}{who}(?:(?:of|in) §\d+ )?{_ASIDE}?{does}",
        rf"(?<= ){who}(?:, )?(?:which|who|that) {does}",
        rf"^ {who}{_ASIDE}?(?:said|says|announced|confirmed) (?:that )?it {does}",
        rf"^ {who}{_ASIDE}?(?!'s )(?:(?!(?:which|who|that|said|says) )[^,;\s]+ ){{2,16}}and {does}",
    ]


def _is_shapes(who: str, what: str, participle: bool = False) -> list[str]:
    """X is ..., X, which is ... and X, ...: `what` starts with a noun or with a participle."""
    what = what + _NOT_OWNER if participle else f"{_DETERMINER}?{_TITLES}{what}{_NOT_OWNER}"
    kind = rf"(?:(?:a|an) {_WORD}{{1,4}})?" if participle else ""  # "X is a tray made by"
    shapes = _verb_shapes(who, f"{_BE}{kind}{what}")
    return [*shapes, rf"(?<= ){who}(?:[,(] {'|' * participle}){kind}{what}"]


def _role_shapes(role: str) -> list[str]:
    """For "director": O is the director of S, the director of S is O, S's director O, and the like."""
    role += "s? "
    naming = rf"(?:, |: |{_BE}|of (?=[$€£] |§))?(?:[$€£] )?"
    its = r"(?:[^§\s]+ ){0,12}(?:its|(?:has|had) (?:an?|the)) "
    return [
        *_is_shapes(_OBJECT, f"{role}(?:of|at) {_WORD}{{0,3}}?{_SUBJECT}"),
        rf"(?<= ){role}(?:of|at) {_SUBJECT}(?:, |{_BE}){_OBJECT}{_NOT_OWNER}",
        rf"(?<= )(?P<subject>§\d+ )(?:'s {_TITLES}|, whose )?{role}{naming}{_OBJECT}{_NOT_OWNER}",
        rf"(?<= ){_OBJECT}(?:, |{_BE})(?:the )?(?P<subject>§\d+ )'s {_TITLES}{role}(?!{_WORD})",
        rf"^ {_SUBJECT}{_ASIDE}?{its}{role}{naming}{_OBJECT}{_NOT_OWNER}",
    ]
