"""What search reads, whether or not anything has been trained."""

from dataclasses import replace

from kgrec.data.catalogue import Catalogue
from kgrec.data.likeness import Embeddings
from kgrec.jobs.context import Context
from kgrec.jobs.embed import HAS_TEXT, NO_ENCODER, embed, encoder
from kgrec.recommend.live import Live
from kgrec.recommend.search import Index
from kgrec.stores.protocols import Kind


def search_index(context: Context, live: Live) -> Index:
    """The trained catalogue. What training has not made is made for this one search, from the stores."""
    stores, name = context.stores, NO_ENCODER
    if stores.records.snapshot():
        view = live.view()
        catalogue, name = view.data.catalogue, view.snapshot.encoder
    else:
        from kgrec.jobs.dataset import describe
        from kgrec.jobs.knowledge import Knowledge

        with context.knowledge_lock():
            knowledge = Knowledge(stores.graph.statements())
            weights, profiles = describe(context, knowledge, stores.records.get(Kind.ITEM), with_embeddings=False)
        catalogue = Catalogue.empty(weights).updated(profiles)
    if name == NO_ENCODER and (name := context.settings.encoder) != NO_ENCODER:
        with context.knowledge_lock():
            vectors = embed(context, stores.annotations.documents().filter(HAS_TEXT))
        vectors = {item: vector for item, vector in vectors.items() if item in catalogue.items}
        embeddings = Embeddings.empty().with_rows(catalogue.items.lookup(vectors), len(catalogue), [*vectors.values()])
        catalogue = replace(catalogue, embeddings=embeddings)
    return Index(stores, catalogue, lambda text: encoder(name).encode([text])[0])
