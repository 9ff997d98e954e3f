"""The annotation store on SQLite, with FTS5 for search."""

import re
from collections.abc import Iterable

import polars as pl

from kgrec.stores.embedded.database import Database, insert
from kgrec.stores.frames import ANNOTATIONS, DOCUMENTS

INDEX = "INSERT INTO words (rowid, title, text) VALUES (new.number, new.title, new.text);"
UNINDEX = "INSERT INTO words (words, rowid, title, text) VALUES ('delete', old.number, old.title, old.text);"
# Until it is merged, the index still holds the words of deleted documents.
MERGE_INDEX = "INSERT INTO words (words) VALUES ('optimize')"


class SqliteAnnotations(Database):
    SCHEMA = (
        "CREATE TABLE documents (number INTEGER PRIMARY KEY, item TEXT UNIQUE, title TEXT, text TEXT)",
        """CREATE VIRTUAL TABLE words USING fts5(title, text, content=documents, content_rowid=number,
           tokenize='porter unicode61 remove_diacritics 2')""",
        f"CREATE TRIGGER added AFTER INSERT ON documents BEGIN {INDEX} END",
        f"CREATE TRIGGER changed AFTER UPDATE ON documents BEGIN {UNINDEX} {INDEX} END",
        f"CREATE TRIGGER removed AFTER DELETE ON documents BEGIN {UNINDEX} END",
        """CREATE TABLE annotations (item TEXT, entity TEXT, relation TEXT, similarity REAL,
           PRIMARY KEY (item, entity)) WITHOUT ROWID""",
        "CREATE INDEX by_entity ON annotations (entity)",
    )

    def put_documents(self, documents: pl.DataFrame) -> None:
        with self._write() as connection:
            insert(
                connection,
                """INSERT INTO documents (item, title, text) VALUES {rows}
                   ON CONFLICT DO UPDATE SET title = excluded.title, text = excluded.text""",
                documents.select(DOCUMENTS.names()),
            )

    def documents(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        return self._frame(DOCUMENTS, f"SELECT item, title, text FROM documents {_of(items)} ORDER BY item", items)

    def replace(self, items: Iterable[str], annotations: pl.DataFrame) -> None:
        with self._write() as connection:
            connection.executemany("DELETE FROM annotations WHERE item = ?", zip(items))
            insert(connection, "INSERT INTO annotations VALUES {rows}", annotations.select(ANNOTATIONS.names()))

    def annotations(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        return self._frame(ANNOTATIONS, f"SELECT * FROM annotations {_of(items)} ORDER BY item, entity", items)

    def annotated_with(self, entities: Iterable[str]) -> pl.DataFrame:
        sql = "SELECT * FROM annotations WHERE entity IN ({keys}) ORDER BY entity, item"
        return self._frame(ANNOTATIONS, sql, entities)

    def search(self, words: str, limit: int) -> list[tuple[str, float]]:
        quoted = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", words))
        sql = """SELECT item, -bm25(words, 2, 1) AS score FROM words JOIN documents ON number = words.rowid
                 WHERE words MATCH ? ORDER BY score DESC, item LIMIT ?"""
        return self._read(sql, [quoted, limit]) if quoted else []

    def count(self) -> int:
        return self._read("SELECT count(*) FROM annotations")[0][0]

    def erase(self, item: str) -> None:
        with self._write(scrub=True) as connection:
            connection.execute("DELETE FROM annotations WHERE item = ?", [item])
            connection.execute("DELETE FROM documents WHERE item = ?", [item])
            connection.execute(MERGE_INDEX)

    def is_empty(self) -> bool:
        return not self._read("SELECT 1 FROM documents UNION ALL SELECT 1 FROM annotations LIMIT 1")

    def clear(self) -> None:
        with self._write(scrub=True) as connection:
            connection.execute("DELETE FROM annotations")
            connection.execute("DELETE FROM documents")
            connection.execute(MERGE_INDEX)


def _of(items: Iterable[str] | None) -> str:
    return "" if items is None else "WHERE item IN ({keys})"
