"""Plain text and Markdown."""

import re
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from kgrec_ingest.documents.content import Content, heading_of
from kgrec_ingest.documents.files import decode
from kgrec_ingest.errors import InputError

_MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)


def read_text(content: bytes, path: Path) -> Content:
    paragraphs = re.split(r"\n\s*\n", decode(content, path).strip())
    return Content(paragraphs, heading_of(paragraphs))


def read_markdown(content: bytes, path: Path) -> Content:
    text = decode(content, path).lstrip("\n")
    about = {}
    if front := _FRONT_MATTER.match(text):
        try:
            # The base loader builds only strings, lists and dicts.
            loaded = yaml.load(front[1], yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InputError("the front matter is not valid YAML; quote values that hold a colon", str(path)) from error
        if isinstance(loaded, dict):
            about, text = {key.lower(): value for key, value in loaded.items()}, text[front.end() :]

    def field(*keys: str) -> str | list[str]:
        value = next((about[key] for key in keys if key in about), "")
        if isinstance(value, str):
            return value
        names = (v.get("name") if isinstance(v, dict) else v for v in (value if isinstance(value, list) else [value]))
        return [name for name in names if isinstance(name, str)]

    tokens = _MARKDOWN.parse(text)
    heading = next((_words(tokens[i + 1]) for i, token in enumerate(tokens) if token.type == "heading_open"), "")
    return Content(
        [_words(token) for token in tokens],
        title="".join(field("title")) or heading,
        authors=field("authors", "author"),
        keywords=field("keywords", "tags"),
        date="".join(field("date")),
    )


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    if token.type.startswith("html"):
        return re.sub(r"<[^<>]*>", "", token.content)
    return " " if token.type.endswith("break") else token.content
