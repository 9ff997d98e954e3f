"""Learning text models from labelled text, or from the workspace's own documents and graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from kgrec.errors import InputError, NotFoundError, WorkspaceError
from kgrec.jobs.annotate import apply_everywhere, refresh
from kgrec.jobs.cache import content_hash
from kgrec.jobs.context import Context
from kgrec.jobs.embed import HAS_TEXT, HAS_WORDS, prose
from kgrec.jobs.knowledge import IS_DERIVED, IS_FROM_TEXT, Knowledge
from kgrec.jobs.learned import Skill, learned, store_learned
from kgrec.jobs.mentions import NO_NAMES, find_names, fused, link
from kgrec.jobs.topics import lstm_vectors, topic_tags
from kgrec.stores.frames import among
from kgrec_ingest.entities.linking import Linker
from kgrec_ingest.entities.vocabulary import TOPIC_TYPES
from kgrec_ingest.names import DEFAULT_NAME_MODEL
from kgrec_ingest.records import Name, Reading, Refusal
from kgrec_ingest.relations.examples import Example, distant_examples, read_labelled
from kgrec_ingest.relations.facts import label_words
from kgrec_ontology.ontology import Ontology

SAMPLE_CHARACTERS = 2_000_000  # of text for the teachers to mark
FEWEST_EXAMPLES = 3  # of a topic
MOST_TOPICS = 300


@dataclass
class LearnReport:
    learned: str
    refusals: list[Refusal] = field(default_factory=list)

    def __str__(self) -> str:
        return f"learned {self.learned}"


Lesson = tuple[bytes, LearnReport]


def learn(context: Context, skill: Skill, file: str | Path | None) -> LearnReport:
    """Learn a model in the place of the last one of its kind, and annotate everything with it."""
    teach = _teacher(skill)
    if file is not None and skill == "topics":
        raise InputError("topics are learned from the tagged items, not from a file: ingest that as items")
    labelled = None if file is None else read_labelled(file, "names" if skill == "names" else "triples")
    if labelled and not labelled.records:
        raise InputError(f"no example could be read{''.join(f' ({one})' for one in labelled.refusals[:1])}", str(file))
    with context.knowledge_lock():
        knowledge, documents = Knowledge(context.stores.graph.statements()), context.stores.annotations.documents()
        # A model must not carry what a text with an audience says over to other texts.
        public = documents.filter(HAS_WORDS, ~among("item", knowledge.stated.restricted))
        with context.progress(f"Learning {skill}", None):
            model, report = teach(context, knowledge, public, labelled)
        store_learned(context.stores.records, skill, model)
        apply_everywhere(context)
    if skill == "topics":
        lstm_vectors(context)  # so that the first `similar` need not make them
    return report


def unlearn(context: Context, skill: Skill) -> None:
    _teacher(skill)
    with context.knowledge_lock():
        if not learned(context.stores.records, skill):
            raise NotFoundError(f"the workspace has no learned model of {skill}")
        store_learned(context.stores.records, skill, None)
        apply_everywhere(context)


def _teacher(skill: Skill) -> Callable[[Context, Knowledge, pl.DataFrame, Reading[list[Example]] | None], Lesson]:
    teachers = {"names": _names, "relations": _relations, "topics": _topics}
    if skill not in teachers:
        raise InputError(f"kgrec learns {', '.join(teachers)}, but not '{skill}'")
    return teachers[skill]


def _names(
    context: Context, knowledge: Knowledge, documents: pl.DataFrame, labelled: Reading[list[Example]] | None
) -> Lesson:
    from kgrec_ingest.names.lstm import LstmTagger

    if labelled:
        typed = _with_class_iris(labelled.records, knowledge.ontology)
        examples, refusals = typed.records, labelled.refusals + typed.refusals
        if refusals and not examples:
            raise InputError(refusals[-1].cause, refusals[-1].file, refusals[-1].line)
    else:
        examples, refusals = _marked(context, knowledge, _sample(documents.filter(HAS_TEXT))), []
    names = [example.names for example in examples]
    tagger = LstmTagger.fit([example.text for example in examples], names, context.settings.seed)
    classes = {name.type for marked in names for name in marked}
    summary = f"{len(classes)} classes of name from {sum(map(len, names))} names in {len(examples)} texts"
    return tagger.to_bytes(), LearnReport(summary, refusals)


def _with_class_iris(examples: list[Example], ontology: Ontology) -> Reading[list[Example]]:
    """An example with a class that the ontology lacks is refused whole, or it would teach that a name is none."""
    from kgrec_ingest.relations.training import by_name

    classes, reading = by_name(ontology.classes), Reading(list[Example]())
    for example in examples:
        types = {
            name.type: name.type if ":" in name.type else classes.get(label_words(name.type), "")
            for name in example.names
        }
        if unknown := [type for type, iri in types.items() if not iri]:
            cause = f'"{unknown[0]}" does not name one class of the ontology'
            reading.refusals.append(Refusal(example.file, example.line, cause))
        else:
            names = tuple(replace(name, type=types[name.type]) for name in example.names)
            reading.records.append(Example(example.text, names=names))
    return reading


def _marked(context: Context, knowledge: Knowledge, documents: pl.DataFrame) -> list[Example]:
    """Texts with the names that the graph has a class for, and elsewhere those that the name model finds."""
    vocabulary = fused(knowledge.restated(IS_DERIVED)).vocabulary
    classes = {
        iri: _narrowest(knowledge.ontology, entity.types)
        for iri, entity in vocabulary.entities.items()
        if entity.types and not vocabulary.classes(entity.types) & TOPIC_TYPES
    }
    texts, examples = documents["text"].to_list(), []
    found = find_names(context, documents, context.settings.names)
    for text, mentions, names in zip(texts, Linker(vocabulary).link(texts), found, strict=True):
        covered = {at for mention in mentions for at in range(mention.start, mention.end)}
        known = [Name(one.start, one.end, classes[one.entity]) for one in mentions if one.entity in classes]
        new = [name for name in names if not covered.issuperset((name.start, name.end - 1))]
        examples.append(Example(text, names=(*known, *new)))
    return examples


def _narrowest(ontology: Ontology, types: tuple[str, ...]) -> str:
    return max(types, key=lambda type: len(ontology.ancestors(type)))


def _sample(documents: pl.DataFrame) -> pl.DataFrame:
    """Chosen by content, so that neither ids nor order matter."""
    hashes = pl.Series([content_hash("", text) for text in documents["text"]], dtype=pl.String)
    lengths = pl.col("text").str.len_chars()
    return documents[hashes.arg_sort()].filter(lengths.cum_sum() - lengths < SAMPLE_CHARACTERS)


def _relations(
    context: Context, knowledge: Knowledge, documents: pl.DataFrame, labelled: Reading[list[Example]] | None
) -> Lesson:
    if not knowledge.ontology.relations:
        raise WorkspaceError("the graph declares no relations: load an ontology with `kgrec ingest graph` first")
    reading = labelled or Reading(_distant(context, documents.filter(HAS_TEXT)))
    if not reading.records:
        raise WorkspaceError(
            "no sentence names both ends of a fact that the graph has: give a file of labelled sentences"
        )

    from kgrec_ingest.relations.learned import LearnedExtractor

    names = context.settings.names
    model = DEFAULT_NAME_MODEL if names == NO_NAMES or names.startswith("spacy:") else names
    extractor = LearnedExtractor.fit(knowledge.ontology, reading.records, context.settings.seed, model)
    summary = f"relations from {sum(len(one.triples) for one in reading.records)} facts in {len(reading.records)} texts"
    return extractor.to_bytes(), LearnReport(summary, reading.refusals + extractor.refusals)


def _distant(context: Context, documents: pl.DataFrame) -> list[Example]:
    knowledge = refresh(context)
    known = fused(knowledge.restated(IS_FROM_TEXT))
    linked = link(context, known, knowledge, documents)
    facts = known.stated.statements.filter(among("predicate", known.ontology.relations))
    triples = facts.select(pl.col("subject", "predicate", "object").replace(known.kept)).iter_rows()
    return distant_examples(known.ontology, linked.texts, linked.mentions, linked.types, triples)


def _topics(context: Context, knowledge: Knowledge, documents: pl.DataFrame, labelled: object) -> Lesson:
    tags = topic_tags(fused(knowledge.restated(IS_DERIVED)), documents["item"])
    counts = tags.group_by("entity").len().filter(pl.col("len") >= FEWEST_EXAMPLES)
    topics = set(counts.sort("len", "entity", descending=[True, False])["entity"].head(MOST_TOPICS))
    if not topics:
        raise WorkspaceError(
            f"no topic has {FEWEST_EXAMPLES} public items to learn from: ingest items with tags or keywords"
        )

    from kgrec.text.topics import TopicClassifier

    tagged = documents.join(tags.group_by("item").agg("entity"), on="item")
    labels = [sorted(topics.intersection(own)) for own in tagged["entity"].to_list()]
    classifier = TopicClassifier.fit(prose(tagged), labels, context.settings.seed)
    return classifier.to_bytes(), LearnReport(f"{len(topics)} topics from {len(tagged)} tagged items")
