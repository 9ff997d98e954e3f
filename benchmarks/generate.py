"""A made-up library with long tails on both sides: python benchmarks/generate.py FOLDER --events N --items N

Items fall into topics, which have their own words, tags and authors. A user keeps to two topics, is also drawn to what
is popular anywhere, and sometimes takes the next part of a series. There are a tenth as many users as events. Words,
tags and authors grow with the catalogue. Writes items.csv, events.csv, users.txt, users.csv, groups.csv, graph.tsv,
and 100 texts under documents/.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from numpy import ndarray

EVENTS_A_USER = 10
ITEMS_A_TOPIC = 200
OWN_WORDS, OWN_TAGS, OWN_AUTHORS = 60, 12, 40  # of each topic
COMMON_WORDS, COMMON_TAGS = 3000, 50
ACTIONS = {"download": 0.6, "click": 0.3, "share": 0.05, "collect": 0.03, "skip": 0.02}
LANGUAGES = ["en", "fr", "de", "es", "it", "nl"]
DOCUMENTS, SENTENCES = 100, 20
START, YEAR = 1_700_000_000, 365 * 86_400


class Library:
    def __init__(self, items: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.size, self.topics = items, max(items // ITEMS_A_TOPIC, 1)
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        self.words = self.rng.permutation(list(map("".join, product(syllables, repeat=3))))

    def long_tail(self, count: int, size: int | tuple[int, ...], power: float = 1.0) -> ndarray:
        """Numbers under `count`, by Zipf's law."""
        weights = np.cumsum(np.arange(1.0, count + 1) ** -power)
        return weights.searchsorted(self.rng.random(size) * weights[-1])

    def mixed(self, topics: ndarray, each: int, own: int, common: int, share: float) -> ndarray:
        """For each of the topics a few numbers, of which this share is the topic's own."""
        shape = (len(topics), each)
        theirs = common + topics[:, None] * own + self.long_tail(own, shape)
        return np.where(self.rng.random(shape) < share, theirs, self.long_tail(common, shape))

    def word(self, numbers: ndarray) -> ndarray:
        return self.words.take(numbers, mode="wrap")

    def tag(self, numbers: ndarray) -> ndarray:
        """Made of words that the same topic's titles use."""
        topics, places = np.divmod(numbers - COMMON_TAGS, OWN_TAGS)
        first = np.where(topics < 0, 10 * numbers + 100, COMMON_WORDS + topics * OWN_WORDS + 3 * places)
        return np.where(numbers % 2, self.word(first), self.word(first) + " " + self.word(first + 1))

    def author(self, topics: ndarray) -> ndarray:
        numbers = topics * OWN_AUTHORS + self.long_tail(OWN_AUTHORS, len(topics), 0.7)
        return np.strings.title(self.word(-1 - numbers % 997) + " " + self.word(-1000 - numbers // 2))

    def phrases(self, topics: ndarray, shortest: int, longest: int) -> list[str]:
        words = self.word(self.mixed(topics, longest, OWN_WORDS, COMMON_WORDS, 0.5))
        words[:, 2::3] = self.rng.choice(["of", "and", "in", "for", "with"], words[:, 2::3].shape)
        lengths = self.rng.integers(shortest, longest + 1, len(topics))
        return [" ".join(row[:length]).capitalize() for row, length in zip(words.tolist(), lengths, strict=True)]

    def items(self) -> pl.DataFrame:
        topics = np.arange(self.size) // ITEMS_A_TOPIC % self.topics
        tags, counts = self.tag(self.mixed(topics, 6, OWN_TAGS, COMMON_TAGS, 0.7)), self.rng.integers(1, 7, self.size)
        columns = {
            "item": named("i", np.arange(self.size)),
            "title": self.phrases(topics, 4, 11),
            "tags": ["|".join(dict.fromkeys(row[:count])) for row, count in zip(tags.tolist(), counts, strict=True)],
            "author": self.author(topics),
            "language": np.take(LANGUAGES, self.long_tail(len(LANGUAGES), self.size, 2)),
            "year": 2024 - self.long_tail(70, self.size),
        }
        return pl.DataFrame(columns)

    def events(self, count: int) -> pl.DataFrame:
        rng, people = self.rng, count // EVENTS_A_USER
        activity = rng.lognormal(0, 1.3, people)
        lengths = 1 + rng.multinomial(count - people, activity / activity.sum())
        users, firsts = np.arange(people).repeat(lengths), (lengths.cumsum() - lengths).repeat(lengths)
        tastes = self.long_tail(self.topics, (people, 2), 0.6)[users, (rng.random(count) < 0.3).astype(int)]
        topics = np.where(rng.random(count) < 0.8, tastes, self.long_tail(self.topics, count, 1.1))
        items = topics * ITEMS_A_TOPIC + rng.permutation(ITEMS_A_TOPIC)[self.long_tail(ITEMS_A_TOPIC, count, 0.9)]
        in_series = np.flatnonzero((rng.random(count) < 0.15) & (np.arange(count) > firsts))
        items[in_series] = items[in_series - 1] + 1

        # Minutes apart within a sitting, and sittings spread over the rest of the year.
        starts = rng.random(people) * YEAR
        breaks = ((YEAR - starts) / lengths)[users] * 2 * (rng.random(count) < 0.3)
        clock = np.cumsum(1 + rng.exponential(120 + breaks))
        columns = {
            "user": named("u", users),
            "item": named("i", items % self.size),
            "action": pl.Series(list(ACTIONS))[rng.choice(len(ACTIONS), count, p=list(ACTIONS.values()))],
            "timestamp": (START + (starts[users] + clock - clock[firsts]) % YEAR).astype(int),
        }
        return pl.DataFrame(columns).sort("timestamp", maintain_order=True)

    def users(self, ids: pl.Series) -> pl.DataFrame:
        tags = self.tag(self.rng.integers(COMMON_TAGS + self.topics * OWN_TAGS, size=(2, len(ids))))
        return pl.DataFrame({"user": ids, "interests": tags[0] + "|" + tags[1]})

    def graph(self) -> pl.DataFrame:
        """A tenth of the items cite a near one."""
        heads = np.arange(0, self.size, 10)
        tails = (heads + 1 + self.long_tail(50, len(heads))) % self.size
        return pl.DataFrame({"head": named("i", heads), "relation": "cites", "tail": named("i", tails)})

    def document(self) -> str:
        """About 250 words on one topic, which name some of its authors."""
        topics = np.full(SENTENCES, self.rng.integers(self.topics))
        title, *sentences = self.phrases(topics, 8, 17)
        sentences[::7] = map(", by ".join, zip(sentences[::7], self.author(topics), strict=False))
        return f"# {title}\n\n{'. '.join(sentences)}.\n"


def named(prefix: str, numbers: ndarray) -> pl.Series:
    """Ids whose order says nothing of the numbers', so that alike items do not lie together in memory."""
    return prefix + pl.Series(numbers * 2_654_435_761 % 2**32).cast(pl.String)


def generate(folder: Path, events: int, items: int, seed: int = 0) -> None:
    library, people = Library(items, seed), named("u", np.arange(events // EVENTS_A_USER))
    (folder / "documents").mkdir(parents=True, exist_ok=True)
    library.items().write_csv(folder / "items.csv")
    library.events(events).write_csv(folder / "events.csv")
    people.to_frame().write_csv(folder / "users.txt", include_header=False)  # in no order, so any part is a fair sample
    few = people.head(len(people) // 20)
    library.users(few).write_csv(folder / "users.csv")
    pl.DataFrame({"group": named("g", np.arange(len(few)) // 4), "user": few}).write_csv(folder / "groups.csv")
    library.graph().write_csv(folder / "graph.tsv", separator="\t")
    for number in range(DOCUMENTS):
        (folder / "documents" / f"{number}.md").write_text(library.document())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    generate(**vars(parser.parse_args()))
