"""Labelled sentences: read from a user's file, or made from the facts that a graph already has."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import permutations
from pathlib import Path
from typing import Any

from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Mention, Name, Reading, Refusal
from kgrec_ingest.relations.alignment import locate
from kgrec_ingest.relations.assertion import is_asserted
from kgrec_ingest.relations.facts import Types, by_span
from kgrec_ingest.relations.literals import find_literals
from kgrec_ingest.sentences import sentence_spans
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology

LONGEST_EXAMPLE = 2000  # characters

Argument = str | Name
Triple = tuple[Argument, str, Argument]


@dataclass(frozen=True)
class Example:
    """A sentence or a few, with every fact that they state. Relations and types are IRIs or labels."""

    text: str
    triples: tuple[Triple, ...] = ()
    names: tuple[Name, ...] = ()
    file: str = field(default="examples", compare=False)
    line: int | None = field(default=None, compare=False)


def read_labelled(path: str | Path, needed: str = "triples") -> Reading[list[Example]]:
    """The examples of a JSON Lines file, each with the key `needed`. docs/relations.md has the format."""
    reading: Reading[list[Example]] = Reading([])
    try:
        lines = Path(path).read_bytes().splitlines()
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", str(path)) from error
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                reading.records.append(_example(json.loads(line), needed, str(path), number))
        except json.JSONDecodeError as error:
            reading.refusals.append(Refusal(str(path), number, f"not JSON: {error.msg}"))
        except (ValueError, RecursionError) as error:
            reading.refusals.append(Refusal(str(path), number, str(error)))
    return reading


def _example(row: Any, needed: str, file: str, line: int) -> Example:
    text = _field(row, str, "text", "sent")
    if not text.strip() or len(text) > LONGEST_EXAMPLE:
        raise ValueError(f"the text must have 1 to {LONGEST_EXAMPLE} characters: label a few sentences a line")
    text.encode()  # JSON can spell half of a character, which no tokeniser takes
    _field(row, list, needed)
    names = [
        Name(_field(name, int, "start"), _field(name, int, "end"), _field(name, str, "type"))
        for name in (_field(row, list, "names") if "names" in row else [])
    ]
    end = 0
    for name in sorted(names, key=lambda name: name.start):
        if not end <= name.start < name.end <= len(text) or text[name.start : name.end].isspace():
            raise ValueError(f"the name at {name.start} to {name.end} is empty, outside the text or overlaps")
        end = name.end

    def argument(triple: Any, *keys: str) -> Argument:
        given = _field(triple, (str, int), *keys)
        if isinstance(given, str):
            return given
        if not 0 <= given < len(names):
            raise ValueError(f'"{keys[0]}" is {given}, which is no position in "names": put a value in quotes')
        return names[given]

    triples = tuple(
        (argument(one, "subject", "sub"), _field(one, str, "relation", "rel"), argument(one, "object", "obj"))
        for one in (_field(row, list, "triples") if "triples" in row else [])
    )
    return Example(text, triples, tuple(names), file, line)


def _field(row: Any, kind: type | tuple[type, ...], *keys: str) -> Any:
    value = next((row[key] for key in keys if key in row), None) if isinstance(row, dict) else None
    if not isinstance(value, kind) or isinstance(value, bool) or value == "":
        wanted = {list: "a list", int: "a whole number"}.get(kind, "a string")  # type: ignore[arg-type]
        raise ValueError(f'an object with "{keys[0]}" as {wanted} is needed')
    return value


def distant_examples(
    ontology: Ontology,
    texts: Sequence[str],
    mentions: list[list[Mention]],
    types: Types,
    triples: Iterable[tuple[str, str, str]],
    limit: int = 2000,
) -> list[Example]:
    """Examples that take a sentence which names both ends of a known triple to state it.

    Sentences with like entities and no known triple teach what is no fact. At most half of `limit` are
    of each kind, chosen whatever the order of the texts.
    """
    known = defaultdict(set)
    values = defaultdict(set)
    for subject, predicate, target in triples:
        if predicate in ontology.relations and ontology.relations[predicate].literal:
            values[subject].add((predicate, target))
        elif predicate in ontology.relations:
            known[subject, target].add(predicate)

    def narrowest(entity: str) -> str:
        own = sorted(types.get(entity, ()))
        return max(own, key=lambda iri: len(ontology.ancestors(iri)), default=iris.THING)

    related = set(values).union(*known)
    classes = set(map(narrowest, related))
    stating, silent = set(), set()
    for text, linked in zip(texts, mentions, strict=True):
        for (start, end), inside in by_span(sentence_spans(text), linked):
            sentence = text[start:end]
            named = {
                Name(mention.start - start, mention.end - start, type_): mention.entity
                for mention in inside
                if (type_ := narrowest(mention.entity)) in classes
            }
            if not named or len(sentence) > LONGEST_EXAMPLE:
                continue
            stated: list[Triple] = [
                (one, predicate, other)
                for one, other in permutations(named, 2)
                for predicate in sorted(known.get((named[one], named[other]), ()))
                if is_asserted(sentence, min(one.start, other.start), max(one.end, other.end))
            ]
            stated += [
                (name, predicate, value)
                for name, entity in named.items()
                for predicate, value in sorted(values.get(entity, ()))
                if locate(value, sentence) and is_asserted(sentence, name.start, len(sentence))
            ]
            if stated:
                stating.add(Example(sentence, tuple(stated), tuple(named)))
            elif len(named) > 1 or (values and find_literals(sentence)):
                silent.add(Example(sentence, (), tuple(named)))
    chosen = in_fixed_order(stating)[: limit // 2]
    return chosen + in_fixed_order(silent)[: len(chosen)]


def in_fixed_order(examples: Iterable[Example]) -> list[Example]:
    """Examples shuffled by their content alone."""
    return sorted(examples, key=lambda one: sha256(repr((one.text, one.triples, one.names)).encode()).digest())
