"""The part of the catalogue, and of the topic classifier, that a bundle holds."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.catalogue import Catalogue
from kgrec.edge.bundle import Classifier, Packed, Shelf
from kgrec.edge.lstm import SmallLstm
from kgrec.jobs.knowledge import FILED_UNDER
from kgrec.jobs.learned import learned
from kgrec.recommend.live import View
from kgrec.text.words import terms
from kgrec_ontology.iris import local_name

# An item's strongest; so few that their numbers fit in 16 bits.
TERMS, ANNOTATIONS = 12, 6
ENTITY_TERMS = 4
LONGEST_NAME = 200  # characters: a title or label is cut here, and a longer term is left out
LONGEST_IRI = 1000


class Exported(NamedTuple):
    packed: Classifier | None
    entities: list[str]  # that the shelf needs for it


def shelf(catalogue: Catalogue, items: ndarray, more_entities: list[str]) -> Shelf:
    """With only the terms and entities of these items, so nothing of an item that the user may not see."""
    weights, edges = catalogue.weights, catalogue.annotations
    text = catalogue.text.rows.take(items).top(TERMS)
    words = {n: word for n in np.unique(text.columns).tolist() if len(word := weights.terms[n]) <= LONGEST_NAME}
    word_numbers = np.array(list(words), int)

    starts, cells = edges.rows.cells_of(items)
    about = edges.rows.of_cells(starts, cells)
    is_kept = (about.top(ANNOTATIONS).at(about) > 0) & (edges.relations[cells] != 0)
    about, codes = about.where(is_kept), edges.relations[cells][is_kept]
    asked = catalogue.entities.lookup(more_entities)
    numbers = np.unique(np.concatenate([about.columns, np.abs(codes) - 1, asked[asked >= 0]]))
    iris = {n: iri for n in numbers.tolist() if len(iri := catalogue.entities[n]) <= LONGEST_IRI}
    numbers = np.array(list(iris), int)
    is_kept = np.isin(about.columns, numbers) & np.isin(np.abs(codes) - 1, numbers)
    about, codes = about.where(is_kept), codes[is_kept]
    unlisted = [iri for iri, number in zip(more_entities, asked, strict=True) if number < 0]
    entity_text = catalogue.entity_text.rows.take(np.concatenate([numbers, asked[asked < 0]]))

    unheard_of = np.log(1 + weights.documents) + 1  # the weight of a term that came after training
    return Shelf(
        items=[catalogue.items[item] for item in items.tolist()],
        titles=[catalogue.titles[item][:LONGEST_NAME] for item in items.tolist()],
        terms=list(words.values()),
        cidf=np.append(weights.cidf, unheard_of).take(word_numbers, mode="clip").round(2).tolist(),
        documents=weights.documents,
        text=Packed.of(renumbered(text, word_numbers)),
        entities=[*iris.values(), *unlisted],
        labels=[*(catalogue.labels[n][:LONGEST_NAME] for n in iris), *map(local_name, unlisted)],
        entity_text=Packed.of(renumbered(entity_text, word_numbers).top(ENTITY_TERMS)),
        annotations=Packed.of(renumbered(about, numbers)),
        relations=(np.sign(codes) * (numbers.searchsorted(np.abs(codes) - 1) + 1)).tolist(),
    )


def renumbered(rows: Rows, columns: ndarray) -> Rows:
    """Only the cells in these columns, which are numbered by their places."""
    places = np.full(max(rows.width, columns.max(initial=0) + 1), -1, np.int32)
    places[columns] = np.arange(len(columns))
    return Rows(rows.starts, places[rows.columns], rows.values, len(columns)).where(places[rows.columns] >= 0)


def classifier(view: View, visible: ndarray | None) -> Exported:
    """It keeps no word or topic that only forgotten items had, or items that the user may not see."""
    if not (model := learned(view.records, "topics")):
        return Exported(None, [])
    catalogue, whole = view.data.catalogue, SmallLstm.of(model.read(view.records))

    def in_use(rows: Rows) -> ndarray:
        """By column, and then False for the number -1."""
        rows = rows if visible is None else rows.where(rows.spread(visible[: len(rows)]))
        return np.append(rows.column_counts() > 0, False)

    has_term, has_entity = in_use(catalogue.text.rows), in_use(catalogue.annotations.rows)

    def may_know(word: str) -> bool:
        # `terms` keeps a function word only when it is alone, and those tell of no item.
        return all(has_term[catalogue.weights.terms.number(term)] for term in terms(f"{word} 0")[:-1])

    topics = [iri for iri in whole.topics if has_entity[catalogue.entities.number(iri)] and len(iri) <= LONGEST_IRI]
    return Exported(Classifier(whole.limited(may_know, topics).to_bytes(), FILED_UNDER), [*topics, FILED_UNDER])
