"""Split text into sentences by rule, without loading a model."""

import re

# Words whose full stop ends no sentence, whatever follows.
_LEADING = re.compile(
    r"mr|mrs|ms|messrs|dr|prof|st|mt|ft|gen|gov|sen|rep|rev|hon|lt|col|sgt|capt|maj|adm|pres"
    r"|figs?|eqs?|vol|pp|vs|cf|approx|e\.g|i\.e"
)
# Words and initials whose full stop ends a sentence only before one of the openers.
_TRAILING = re.compile(
    r"inc|ltd|co|corp|bros|plc|llc|dept|univ|jr|sr|etc|al|no|ph\.d|ave|blvd|calif|fla"
    r"|jan|feb|apr|aug|sept?|oct|nov|dec|[^\W\d_](?:\.[^\W\d_])*"
)
_OPENER = re.compile(
    r"(?:An?|After|Also|Although|As|At|Both|But|By|For|He|Her|Here|His|However|I|If|In|Its?|Many|On|Our|She"
    r"|Since|Some|Such|That|The|Their|There|These|They|This|Those|To|We|When|While|With|You)[\s,]"
)
_LAST_WORD = re.compile(r"[\w.]*\Z")
_BOUNDARY = re.compile(
    r"""(?P<stop>[.!?…])["'”’)\]]{0,3}(?=\s)
      | [。！？][」』”）]?
      | \n(?=[^\S\n]*(?:\n | (?:[-*•]|\#{1,6}|\d{1,2}[.)])[ \t]))  # a blank line, list item or heading
      | ^\#{1,6}[ ].*  # a Markdown heading
    """,
    re.VERBOSE | re.MULTILINE,
)
_NEXT = re.compile(r"\s*(\S?)")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end. Together they hold all of the text but the space between them.

    A single line break is taken for wrapping, and ends no sentence.
    """
    cuts = [m.end() for m in _BOUNDARY.finditer(text) if not m["stop"] or _ends_sentence(text, m)]
    spans = []
    for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
        piece = text[start:end]
        if length := len(piece.strip()):
            start += len(piece) - len(piece.lstrip())
            spans.append((start, start + length))
    return spans


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    following = _NEXT.match(text, stop.end())
    assert following
    if following[1].islower() or following[1] in ",;:":
        return False
    if stop[0] != ".":
        return True
    before = text[max(0, stop.start() - 12) : stop.start()]
    last = _LAST_WORD.search(before)
    assert last
    word = last[0].lower()
    if _LEADING.fullmatch(word):
        return False
    if _TRAILING.fullmatch(word):
        return bool(_OPENER.match(text, following.start(1)))
    is_list_number = word.isdigit() and len(word) < 3 and before[: last.start()].rstrip(" ")[-1:] in ("", "\n")
    return not is_list_number
