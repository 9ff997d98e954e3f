"""A batch of requests. Each carries its history, so new users, visitors and live events need no retraining."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.histories import MAX_HISTORY, Histories
from kgrec.text.tfidf import Contributions

INTEREST_TERMS = 100
FOLLOWED_ENTITIES = 60
KEYWORD_MATCH = 0.4  # the least cosine at which a keyword names an entity

_UNKNOWN = np.empty(0)


@dataclass
class Queries:
    data: Dataset
    users: ndarray  # numbers in the dataset, or -1
    histories: Histories
    keywords: list[list[str]]
    barred: Rows  # items that each one's list must leave out
    allowed: ndarray | None = None  # a mask over the catalogue, for the whole batch
    attributes: list[list[str]] | None = None  # as in `Dataset.attributes`

    @classmethod
    def of(cls, data: Dataset, users: ndarray, allowed: ndarray | None = None) -> Queries:
        """For users as the dataset knows them."""
        histories, numbers = data.histories.take(users), users.tolist()
        keywords, attributes = data.keywords_of(numbers), data.attributes_of(numbers)
        return cls(data, users, histories, keywords, histories.seen, allowed, attributes)

    def __len__(self) -> int:
        return len(self.users)

    @lazy
    def liked(self) -> Rows:
        return self.histories.liked

    @property
    def informed(self) -> ndarray:
        """Who has a liking or a keyword to go by."""
        spans = zip(pairwise(self.liked.starts.tolist()), self.keywords, strict=True)
        return np.array([end > start or bool(keywords) for (start, end), keywords in spans], bool)

    @property
    def themselves(self) -> Rows:
        """Queries x users: to bar each from being their own neighbour."""
        return Rows.one_each(self.users, len(self.data.users)).where(self.users >= 0)

    def take(self, rows: ndarray) -> Queries:
        keywords = [self.keywords[row] for row in rows]
        return Queries(
            self.data,
            self.users[rows],
            self.histories.take(rows),
            keywords,
            self.barred.take(rows),
            self.allowed,
            self.attributes and [self.attributes[row] for row in rows],
        )

    def within(self, visible: ndarray | None) -> Queries:
        """With only their likings of these items. None stands for all."""
        return self if visible is None else replace(self, histories=self.histories.where(visible[self.liked.columns]))

    def liking(self, liked: Rows) -> Queries:
        """With other likings, whose times and actions are not known."""
        histories = Histories(liked, _UNKNOWN, _UNKNOWN, self.histories.seen)
        return Queries(self.data, self.users, histories, self.keywords, self.barred, self.allowed, self.attributes)

    @lazy
    def parts(self) -> Queries:
        """A single query as one query for each liking and then each keyword, to see what each brings."""
        likings, keywords = len(self.liked.columns), self.keywords[0]
        starts, nobody, nothing = _blank_parts(likings, len(keywords))
        liked = Rows(starts, self.liked.columns, self.liked.values, self.liked.width)
        histories = Histories(liked, self.histories.times, self.histories.actions, nothing)
        alone: list[list[str]] = [[]] * likings + [[keyword] for keyword in keywords]
        return Queries(self.data, nobody, histories, alone, nothing)

    @lazy
    def interests(self) -> Rows:
        """Users x terms: the stated keywords, plus the terms of the items that they liked."""
        learned = self.liked.times(self.data.catalogue.text.rows, INTEREST_TERMS)
        return self._with_stated(learned, 0, INTEREST_TERMS)

    @lazy
    def follows(self) -> Rows:
        """Users x entities: those that their keywords name, plus the annotations of what they liked."""
        learned = self.liked.times(self.data.catalogue.about.rows, FOLLOWED_ENTITIES)
        return self._with_stated(learned, 1, FOLLOWED_ENTITIES)

    @lazy
    def meaning(self) -> ndarray:
        """The sum of the embeddings of what they liked."""
        return self.liked.dense_times(self.data.catalogue.embeddings.vectors)

    @lazy
    def _stated(self) -> list[Rows]:
        """Users x terms, and users x entities."""
        keywords = [keyword for keywords in self.keywords for keyword in keywords]
        owners = Rows.of(list(map(len, self.keywords)), range(len(keywords)), np.ones(len(keywords)), len(keywords))
        return [owners.times(vectors) for vectors in keyword_vectors(self.data, keywords)]

    def _with_stated(self, learned: Rows, space: int, n: int) -> Rows:
        return Rows.summed([learned, self._stated[space]], n) if any(self.keywords) else learned


@lru_cache(maxsize=MAX_HISTORY)
def _blank_parts(likings: int, keywords: int) -> tuple[ndarray, ndarray, Rows]:
    count = likings + keywords
    return np.minimum(np.arange(count + 1), likings), np.full(count, -1), Rows.empty(count)


def keyword_vectors(data: Dataset, keywords: list[str]) -> tuple[Rows, Rows]:
    """Each keyword's terms, and the entities that it names."""
    catalogue = data.catalogue
    terms = catalogue.weights.vectors([Contributions.of({"": word}, {"": 1}).frequency for word in keywords])
    named = terms.times(catalogue.entity_text.postings, 3)
    return terms, named.where((named.values >= KEYWORD_MATCH) & (named.scaled().values > 0.9))


@dataclass
class Groups:
    """A batch of groups. `own` has each group's own history, and what its list must leave out."""

    own: Queries
    members: Queries
    membership: Rows  # groups x rows of `members`; each row belongs to one group, in order

    @classmethod
    def of(cls, own: Queries, members: Queries, sizes: ndarray) -> Groups:
        """Leaves out what the group itself, or every member, has had."""
        membership = Rows.of(sizes, np.arange(len(members)), np.ones(len(members)), len(members))
        had = membership.times(members.barred.with_values(np.ones(len(members.barred.columns))))
        by_all = had.where(had.values >= had.spread(sizes))
        return cls(replace(own, barred=Rows.summed([own.barred, by_all])), members, membership)

    @classmethod
    def stored(cls, data: Dataset, groups: ndarray, allowed: ndarray | None = None) -> Groups:
        members = data.members.take(groups)
        return cls.of(Queries.of(data, groups, allowed), Queries.of(data, members.columns, allowed), members.lengths)

    def __len__(self) -> int:
        return len(self.own)

    def take(self, rows: ndarray) -> Groups:
        membership = self.membership.take(rows)
        renumbered = replace(membership, columns=np.arange(len(membership.columns), dtype=np.int32))
        return Groups(self.own.take(rows), self.members.take(membership.columns), renumbered)
