"""Ranking texts that the server has never seen."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.data.profiles import ItemProfile, Profiles, Tie
from kgrec.data.queries import Queries
from kgrec.edge.bundle import Bundle
from kgrec.edge.lstm import TopicReader
from kgrec.errors import InputError
from kgrec.models.annotation import Annotation
from kgrec.models.content import Tfidf
from kgrec.recommend.reasons import Reasons
from kgrec.recommend.results import Recommendation
from kgrec.text.tfidf import Contributions

TITLE_LENGTH = 80


def placed_among(
    results: list[Recommendation], texts: Mapping[str, str], query: Queries, bundle: Bundle, reader: TopicReader | None
) -> list[Recommendation]:
    """A text that is the nth best match to the interests, of all the candidates, goes before the nth result.

    Its words and its topics count equally, or its words alone if it has no topic. One that matches nothing is left out.
    """
    if taken := [id for id in texts if id in query.data.catalogue.items]:
        raise InputError(f"'{taken[0]}' is already an item: give the text another id")
    profiles = [_profile(id, text, bundle, reader) for id, text in texts.items()]
    catalogue = query.data.catalogue.updated(Profiles(profiles, []))
    query = replace(query, data=replace(query.data, catalogue=catalogue))
    rivals = np.setdiff1d(np.arange(len(bundle.prior)), query.barred.columns)
    items = np.concatenate([catalogue.items.lookup(texts), rivals])

    models = (Tfidf(), Annotation())
    scores = [model.score(query) for model in models]
    matches = np.array([each.at(Rows.repeated(1, items, len(catalogue))) for each in scores])
    matches /= np.maximum(matches.max(axis=1, keepdims=True), 1e-20)
    standings = []
    for at, profile in enumerate(profiles):
        totals = matches.mean(axis=0) if profile.annotations else matches[0]
        if totals[at] > 0:
            standings.append((int(np.sum(totals[len(texts) :] > totals[at])), totals[at], at))

    merged, reasons = list(results), Reasons(query, bundle.user)
    for place, _, at in sorted(standings, key=lambda standing: (-standing[0], standing[1])):  # from the bottom up
        score = results[min(place, len(results) - 1)].score if results else 1.0
        result = Recommendation(bundle.user, profiles[at].id, 0, score, profiles[at].title, bundle.model, False)
        best = matches[:, at].argmax()
        reasons.add([result], [items.item(at)], models[best].causes(query, scores[best], 0, items[at : at + 1]))
        merged.insert(min(place, len(results)), result)
    for rank, result in enumerate(merged, 1):
        result.rank = rank
    return merged


def _profile(id: str, text: str, bundle: Bundle, reader: TopicReader | None) -> ItemProfile:
    profile = ItemProfile(id, text.strip().partition("\n")[0][:TITLE_LENGTH])
    profile.terms = Contributions.of({"": text}, {"": 1}).frequency
    if reader and bundle.classifier:
        profile.annotations = [Tie(iri, bundle.classifier.relation, True, p) for iri, p in reader.predict(text)]
    return profile
