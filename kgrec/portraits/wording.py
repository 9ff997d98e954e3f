"""Names and sentences, for someone who has never heard of factor analysis."""

from collections.abc import Iterable, Sequence

from kgrec.portraits.results import AttributeShare, Portrait, TopicShare
from kgrec.text.words import terms

MOST = 0.5  # of the members must have chosen its topics, for a portrait to be named after them


def distinct(names: Iterable[str], most: int) -> list[str]:
    """The first few that say something new. Beside "social networks", neither "network" nor "sn" does."""
    words = {name: terms(name) for name in names}
    initials = [["".join(word[0] for word in own)] for own in words.values() if len(own) > 1]
    kept: dict[str, list[str]] = {}
    for name, own in words.items():
        repeats = any(_within(own, other) or _within(other, own) for other in kept.values())
        if len(kept) < most and own not in initials and not repeats:
            kept[name] = own
    return list(kept)


def _within(words: list[str], others: list[str]) -> bool:
    """Whether each word is among the others, or starts one of them as "tag" does "tagging"."""
    return all(
        any(word == other or (len(word) > 2 and other.isalpha() and other.startswith(word[:7])) for other in others)
        for word in words
    )


def listed(names: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else "".join(names)


def heading(names: Iterable[str]) -> str:
    text = listed(distinct(names, 3))
    return text[:1].upper() + text[1:]


def name(topics: list[TopicShare], reach: float) -> str:
    """`reach` is the share of the members who chose any of the first topics."""
    if not topics:
        return "A bit of everything"
    return heading(topic.topic for topic in topics) if reach >= MOST else f"Mixed interests, some {topics[0].topic}"


def told_apart(portrait: Portrait, portraits: list[Portrait]) -> str:
    """Its name; and where another has the same first topics, a topic that the other lacks."""
    own = [topic.topic for topic in portrait.topics]
    others = [[topic.topic for topic in other.topics] for other in portraits if other is not portrait]
    twins = [topics for topics in others if set(topics[:3]) == set(own[:3])]
    extra = [topic for topic in own[3:] if twins and not any(topic in topics for topics in twins)]
    return f"{portrait.name}, with {extra[0]}" if extra else portrait.name


def summary(
    topics: list[TopicShare],
    reach: float,
    avoided: list[TopicShare],
    attributes: dict[str, list[AttributeShare]],
    activity: float,
) -> str:
    """`activity` is the median member's likings, over the median reader's."""
    sentences = ["No one topic unites them."] * (reach < MOST)
    if topics:
        first, others = topics[0], [f"“{topic.topic}”" for topic in topics[1:4]]
        share, overall = percent(first.share), percent(first.overall)
        sentences.append(f"“{first.topic}” makes up {share} of what they choose, against {overall} for all readers.")
        sentences += [f"They also go for {listed(others)}."] * (bool(others) and reach >= MOST)
    if avoided:
        sentences.append(f"They choose less {listed([f'“{topic.topic}”' for topic in avoided[:3]])} than others do.")
    if not 2 / 3 < activity < 1.5:
        sentences.append(f"They are {'heavier' if activity > 1 else 'lighter'} users than most.")
    notable = [(share, column) for column, shares in attributes.items() for share in shares if share.notable]
    notable.sort(key=lambda pair: -pair[0].share)
    if common := [f"{column} “{share.value}” ({share.share:.0%})" for share, column in notable[:3]]:
        sentences.append(f"More of them than usual have {listed(common)}.")
    return " ".join(sentences)


def percent(share: float) -> str:
    return f"{share:.0%}" if not 0 < share < 0.01 else "under 1%"
