"""The annotation store on Elasticsearch or OpenSearch. The requests are the same; a subclass brings the client."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import polars as pl
from msgspec import json

from kgrec.stores.frames import ANNOTATIONS, DOCUMENTS, among
from kgrec.stores.protocols import FORMAT_VERSION
from kgrec.stores.servers.server import NotYetError, Server, batches, key

PAGE = 2000
BULK_BYTES = 5_000_000
TRANSIENT_STATUSES = {408, 429, 502, 503, 504}
EVERYTHING: dict[str, Any] = {"match_all": {}}
# As the embedded store reads words.
STEMMED = {"tokenizer": "standard", "filter": ["lowercase", "asciifolding", "porter_stem"]}

Write = tuple[str, bytes]  # an item's id, and its lines of a bulk request


class SearchAnnotations(Server):
    """Two indices, each with one entry for an item, so that its annotations are replaced in one step."""

    @abstractmethod
    def _status(self, error: Exception) -> int | None:
        """The HTTP status of a refusal, or None if there was no answer."""

    @property
    def _documents(self) -> str:
        return f"{self.address.workspace}.documents"

    @property
    def _annotations(self) -> str:
        return f"{self.address.workspace}.annotations"

    def put_documents(self, documents: pl.DataFrame) -> None:
        rows = documents.select(DOCUMENTS.names()).unique("item", keep="last")
        self._bulk(self._documents, (_indexing(row) for row in rows.iter_rows(named=True)))

    def documents(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self._entries(self._documents, "key", items), DOCUMENTS).sort("item")

    def replace(self, items: Iterable[str], annotations: pl.DataFrame) -> None:
        grouped = annotations.group_by("item").agg(annotations=pl.struct("entity", "relation", "similarity"))
        writes = [_deleting(item) for item in set(items) - set(grouped["item"])]
        for item, rows in grouped.iter_rows():
            entities = [key(row["entity"]) for row in rows]
            writes.append(_indexing({"item": item, "annotations": rows, "entities": entities, "count": len(rows)}))
        self._bulk(self._annotations, writes)

    def annotations(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        return self._triples("key", items).sort("item", "entity")

    def annotated_with(self, entities: Iterable[str]) -> pl.DataFrame:
        entities = list(entities)
        found = self._triples("entities", entities).filter(among("entity", entities))
        return found.unique().sort("entity", "item")

    def search(self, words: str, limit: int) -> list[tuple[str, float]]:
        words = words.replace(":", " ")  # the standard tokeniser would keep "a:b" as one word
        query = {"multi_match": {"query": words, "fields": ["title^2", "text"], "type": "most_fields"}}
        request = {"query": query, "sort": ["_score", "key"], "_source": ["item"], "size": min(limit, PAGE)}
        return [(hit["_source"]["item"], hit["sort"][0]) for hit in islice(self._hits(self._documents, request), limit)]

    def count(self) -> int:
        request = {"size": 0, "aggs": {"all": {"sum": {"field": "count"}}}}
        return int(self._search(self._annotations, request)["aggregations"]["all"]["value"])

    def erase(self, item: str) -> None:
        for index in (self._annotations, self._documents):
            self._bulk(index, [_deleting(item)])

    def is_empty(self) -> bool:
        return not self._search(f"{self._documents},{self._annotations}", {"size": 1, "_source": False})["hits"]["hits"]

    def clear(self) -> None:
        indices = f"{self._documents},{self._annotations}"
        self.call(lambda client: client.indices.delete(index=indices, ignore_unavailable=True))
        self._prepared = False

    def _triples(self, field: str, values: Iterable[str] | None) -> pl.DataFrame:
        entries = self._entries(self._annotations, field, values)
        return pl.DataFrame([row | {"item": e["item"]} for e in entries for row in e["annotations"]], ANNOTATIONS)

    def _entries(self, index: str, field: str, values: Iterable[str] | None) -> list[dict[str, Any]]:
        queries = [EVERYTHING]
        if values is not None:
            queries = [{"terms": {field: batch}} for batch in batches(sorted(set(map(key, values))), 10 * PAGE)]
        request = {"sort": ["key"], "size": PAGE, "_source": {"excludes": ["key", "entities", "count"]}}
        return [hit["_source"] for query in queries for hit in self._hits(index, request | {"query": query})]

    def _hits(self, index: str, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while page := self._search(index, request)["hits"]["hits"]:
            yield from page
            if len(page) < request["size"]:
                return
            request = request | {"search_after": page[-1]["sort"]}

    def _search(self, index: str, request: dict[str, Any]) -> Any:
        # A shard that is still recovering would otherwise be left out without a word.
        return self.call(lambda client: client.search(index=index, body=request, allow_partial_search_results=False))

    def _bulk(self, index: str, writes: Iterable[Write]) -> None:
        for batch in batches(writes, BULK_BYTES, lambda write: len(write[1])):
            self.call(partial(self._send, index, batch))

    def _send(self, index: str, waiting: list[Write], client: Any) -> None:
        """Leaves in `waiting` the writes that the server had no room for, so that a retry sends only those."""
        answer = client.bulk(index=index, body=b"".join(lines for _, lines in waiting).decode(), refresh="true")
        results = [result for item in answer["items"] for result in item.values()]
        failed = [(write, result) for write, result in zip(waiting, results, strict=True) if "error" in result]
        if refused := [(item, result) for (item, _), result in failed if result["status"] not in TRANSIENT_STATUSES]:
            item, result = refused[0]
            raise self.error(f"refused {len(refused)} of the items, such as '{item}': {_reason(result)}")
        waiting[:] = [write for write, _ in failed]
        if failed:
            raise NotYetError(_reason(failed[0][1]))

    def _is_transient(self, error: Exception) -> bool:
        status = self._status(error)
        return status is None or status in TRANSIENT_STATUSES

    def _prepare(self, client: Any) -> int:
        analyser = self.address.options.get("analyser")
        prose = {"type": "text", "analyzer": analyser or "stemmed"}
        settings = {} if analyser else {"analysis": {"analyzer": {"stemmed": STEMMED}}}
        annotations = {"entities": {"type": "keyword"}, "count": {"type": "integer"}}
        versions = {
            self._create(client, self._documents, {"title": prose, "text": prose}, settings),
            self._create(client, self._annotations, annotations, {}),
        }
        return min(versions - {FORMAT_VERSION}, default=FORMAT_VERSION)

    def _create(self, client: Any, index: str, fields: dict[str, Any], settings: dict[str, Any]) -> int:
        if not client.indices.exists(index=index):
            properties = {"key": {"type": "keyword"}, **fields}
            mappings = {"dynamic": False, "_meta": {"format": FORMAT_VERSION}, "properties": properties}
            body = {"mappings": mappings, "settings": {"auto_expand_replicas": "0-1", **settings}}
            try:
                client.indices.create(index=index, body=body)
            except self.ERRORS:
                if not client.indices.exists(index=index):  # otherwise another process was first
                    raise
        (found,) = dict(client.indices.get_mapping(index=index)).values()
        if "format" not in (meta := found["mappings"].get("_meta", {})):
            raise self.error(f"has an index '{index}' that kgrec did not make")
        return meta["format"]

    def _node(self) -> str:
        """The server's own URL."""
        self.address.allow_options("analyser", "ca_certs")
        host = self.address.host
        port = "" if host.rpartition(":")[2].isdigit() else ":9200"
        return f"{self.address.scheme.partition('+')[2] or 'http'}://{host}{port}"


def _indexing(entry: dict[str, Any]) -> Write:
    id = key(entry["item"])
    return entry["item"], b"%s\n%s\n" % (json.encode({"index": {"_id": id}}), json.encode({"key": id, **entry}))


def _deleting(item: str) -> Write:
    return item, json.encode({"delete": {"_id": key(item)}}) + b"\n"


def _reason(result: dict[str, Any]) -> str:
    return f"{result['status']} {result['error'].get('reason')}"
