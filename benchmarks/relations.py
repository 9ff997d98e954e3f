"""Relation extraction on Text2KGBench and CoNLL04, trained and untrained.

python benchmarks/relations.py DATA [--only text2kg|conll04] [--extractor learned|untrained] [--split test|dev|hard]

`dev` never opens a test file: it uses CoNLL04's dev.txt, and three cuts of each train.jsonl that share no
main subject with their training part. `hard` also takes many of a cut's relations out of its training part.
"""

import argparse
import re
import time
from ast import literal_eval
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from statistics import mean

from kgrec_ingest.entities.new import adopt_names
from kgrec_ingest.entities.vocabulary import Entity
from kgrec_ingest.names import name_finder
from kgrec_ingest.rdf import read_rdf
from kgrec_ingest.records import Mention, Name
from kgrec_ingest.relations.examples import Example, read_labelled
from kgrec_ingest.relations.facts import Extraction
from kgrec_ingest.relations.learned import LearnedExtractor
from kgrec_ingest.relations.triggers import TriggerExtractor
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyClass, Relation

CONLL = "urn:conll04:"
CLASSES = {"Peop": iris.PERSON, "Org": iris.ORGANISATION, "Loc": iris.PLACE, "Other": CONLL + "Other"}
RELATIONS = {
    "Located_In": ("located in", "Loc", "Loc"),
    "Work_For": ("works for", "Peop", "Org"),
    "OrgBased_In": ("based in", "Org", "Loc"),
    "Live_In": ("lives in", "Peop", "Loc"),
    "Kill": ("kills", "Peop", "Peop"),
}

Extract = Callable[[Ontology, list[Example], list[str]], list[Extraction]]


def learned(ontology: Ontology, train: list[Example], texts: list[str]) -> list[Extraction]:
    return LearnedExtractor.fit(ontology, train).extract(texts, [[] for _ in texts], {})


def untrained(ontology: Ontology, train: list[Example], texts: list[str]) -> list[Extraction]:
    """The default name finder, then the ontology's labels as triggers."""
    entities, mentions = adopt_names(texts, name_finder().find(texts), [[] for _ in texts])
    by_iri = {entity.iri: entity for entity in entities}
    found = TriggerExtractor(ontology).extract(texts, mentions, {e.iri: e.types for e in entities})
    return [
        replace(one, mentions=own, entities=[by_iri[mention.entity] for mention in own])
        for one, own in zip(found, mentions, strict=True)
    ]


def f1(found: set, true: set) -> float:
    return 2 * len(found & true) / (len(found) + len(true))


def notations(train: list[Example]) -> dict[str, str]:
    """How the training file mostly writes each relation's objects: in quotes, as 89.0, or bare."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in train:
        for _, relation, target in example.triples:
            text = str(target)
            counts[relation]['"{}"' if text[0] == '"' else "{}.0" if text.endswith(".0") else "{}"] += 1
    return {relation: forms.most_common(1)[0][0] for relation, forms in counts.items()}


def compared(example: Example, found: Extraction, notation: dict[str, str]) -> tuple[set, set]:
    """The found and the true triples, without case, spaces and underscores."""

    def plain(*triple: object) -> tuple[str, ...]:
        return tuple(re.sub(r"[\s_]", "", str(part)).lower() for part in triple)

    labels = {entity.iri: entity.label for entity in found.entities}
    triples = set()
    for fact in found.facts:
        relation = iris.local_name(fact.predicate)
        target = notation.get(relation, "{}").format(fact.object if fact.datatype else labels[fact.object])
        triples.add(plain(labels[fact.subject], relation, target))
    return triples, {plain(*triple) for triple in example.triples}


def cuts_by_subject(examples: list[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    uses = Counter(subject for example in examples for subject, _, _ in example.triples)
    groups = defaultdict(list)
    for example in examples:
        groups[max((subject for subject, _, _ in example.triples), key=uses.__getitem__)].append(example)
    cuts: list[list[Example]] = [[], [], []]
    for group in sorted(groups.values(), key=len, reverse=True):
        min(cuts, key=len).extend(group)
    for cut in cuts:
        yield [example for other in cuts if other is not cut for example in other], cut


def without_relations(train: list[Example], held_out: list[Example]) -> list[Example]:
    """At least half of `train`, less the examples of the relations that matter most to `held_out`."""

    def relations(example: Example) -> set[str]:
        return {relation for _, relation, _ in example.triples}

    taught, asked = (Counter(r for example in part for r in relations(example)) for part in (train, held_out))
    kept = train
    for relation in sorted(asked, key=lambda r: (-asked[r] / (taught[r] + 1), r)):
        rest = [example for example in kept if relation not in relations(example)]
        kept = rest if 2 * len(rest) >= len(train) else kept
    return kept


def text2kg(data: Path, split: str, extract: Extract) -> None:
    table = []
    for folder in sorted(path for path in (data / "text2kg").iterdir() if path.is_dir()):
        ontology = Ontology.from_triples(read_rdf(folder / "ontology.ttl").records)
        examples = read_labelled(folder / "train.jsonl").records
        if split == "test":
            parts = [(examples, read_labelled(folder / "test.jsonl").records)]
        else:
            parts = [(without_relations(a, b) if split == "hard" else a, b) for a, b in cuts_by_subject(examples)]
        noted, bare = [], []
        for train, test in parts:
            results = list(zip(test, extract(ontology, train, [example.text for example in test]), strict=True))
            notation = notations(train)
            noted += [compared(example, found, notation) for example, found in results]
            bare += [compared(example, found, {}) for example, found in results]
        precision = sum(len(found & true) for found, true in noted) / max(sum(len(found) for found, _ in noted), 1)
        table.append([mean(starmap(f1, noted)), precision, mean(starmap(f1, bare))])
        _print_text2kg(folder.name, table[-1])
    _print_text2kg("mean", [mean(column) for column in zip(*table, strict=True)])


def _print_text2kg(name: str, scores: Sequence[float]) -> None:
    line = "text2kg {:12} triple F1 {:.3f}, precision {:.3f} (F1 with objects written bare: {:.3f})"
    print(line.format(name, *scores), flush=True)


def read_conll(path: Path) -> list[Example]:
    examples = []
    for block in path.read_text(encoding="utf-8").split("#doc")[1:]:
        rows = [line.split("\t") for line in block.strip().splitlines()[1:]]
        ending_at: dict[int, Name] = {}
        start = 0
        for at, (_, token, tag, *_) in enumerate(rows):
            if tag != "O":
                first = ending_at.pop(at - 1).start if tag.startswith("I") and at - 1 in ending_at else start
                ending_at[at] = Name(first, start + len(token), CLASSES[tag[2:]])
            start += len(token) + 1
        triples = tuple(
            (ending_at[at], CONLL + relation, ending_at[other])
            for at, (*_, relations, others) in enumerate(rows)
            for relation, other in zip(literal_eval(relations), literal_eval(others), strict=True)
            if relation != "N"
        )
        examples.append(Example(" ".join(row[1] for row in rows), triples, tuple(ending_at.values())))
    return examples


def conll04(data: Path, split: str, extract: Extract) -> None:
    classes = {iri: OntologyClass(iri, (iris.local_name(iri).lower(),), ()) for iri in CLASSES.values()}
    relations = {
        CONLL + name: Relation(CONLL + name, (label,), (), (CLASSES[domain],), (CLASSES[range_],), False)
        for name, (label, domain, range_) in RELATIONS.items()
    }
    ontology = Ontology(classes, relations, {})
    train, test = (read_conll(data / "conll04" / f"{part}.txt") for part in ("train", split.replace("hard", "dev")))
    texts = [example.text for example in test]
    true_names = {(i, name) for i, example in enumerate(test) for name in example.names}
    true_triples = {(i, *triple) for i, example in enumerate(test) for triple in example.triples}
    names, triples = set(), set()
    for i, one in enumerate(extract(ontology, train, texts)):
        at = {(m.start, m.end): _name(m, e) for m, e in zip(one.mentions, one.entities, strict=True)}
        names |= {(i, name) for name in at.values()}
        triples |= {(i, at.get(f.spans[0]), f.predicate, at.get(f.spans[1])) for f in one.facts if f.spans}
    precision = len(triples & true_triples) / max(len(triples), 1)
    print(
        f"conll04 entity F1 {f1(names, true_names):.3f}, relation F1 {f1(triples, true_triples):.3f}"
        f" (precision {precision:.3f} of {len(triples)})",
        flush=True,
    )


def _name(mention: Mention, entity: Entity) -> Name:
    return Name(mention.start, mention.end, CLASSES["Other"] if entity.types[0] == iris.THING else entity.types[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["text2kg", "conll04"])
    parser.add_argument("--extractor", choices=["learned", "untrained"])
    parser.add_argument("--split", choices=["test", "dev", "hard"], default="test")
    arguments = parser.parse_args()
    for extract in learned, untrained:
        if arguments.extractor in (None, extract.__name__):
            print(extract.__name__)
            for benchmark in text2kg, conll04:
                if arguments.only in (None, benchmark.__name__):
                    benchmark(arguments.data, arguments.split, extract)
    print(f"{time.process_time():.0f} s of processor time")
