"""The files of MovieLens, Amazon's reviews and RecBole, in the terms of kgrec's own tables."""

import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.tables.grid import LINE, Cells, Refused
from kgrec_ingest.tables.roles import RECBOLE_TYPE, Roles, squash
from kgrec_ingest.tables.values import is_prose, names_parties

_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
)
_RATINGS = "user item rating timestamp"
# MovieLens has no headers: what its first lines look like, their separator, and the columns that its README names.
_MOVIELENS = [
    (r"\d+::\d+::[\d.]+::\d+$", "::", _RATINGS),  # ratings.dat
    (r"\d+::[FM]::\d+::\d+::", "::", "user gender age occupation zip"),  # users.dat
    (r"\d+::(?!\d+::.*::).*::", "::", "item title genres"),  # movies.dat
    (r"\d+\|\d+\|[FM]\|\w+\|\w+$", "|", "user age gender occupation zip"),  # u.user
    (r"\d+\|.*(\|[01]){19}$", "|", f"item title released video url {_GENRES}"),  # u.item
]
# Four numbers between tabs could be in any order, so only the name tells.
_MOVIELENS_LOG = re.compile(r"u\w?\.(data|base|test)(\.gz)?")

_REVIEW_PROSE = {"reviewText", "summary", "style", "image", "images", "title", "text"}
# Pictures, shop rankings, page furniture, and lists of what others bought, which no catalogue has.
_PRODUCT_CLUTTER = {
    *("imUrl", "image", "images", "imageURL", "imageURLHighRes", "videos", "salesRank", "rank", "details", "fit"),
    *("tech1", "tech2", "related", "also_buy", "also_view", "similar_item", "bought_together"),
}
_PRODUCT_SIGNS = {"imUrl", "salesRank", "related", "also_buy", "also_view", "main_cat", "main_category", "categories"}


def read_movielens(text: str, roles: Roles, path: Path) -> Cells | None:
    """None for any other file."""
    first = text[:2000].lstrip().partition("\n")[0]
    layouts = [(r"\d+\t\d+\t", "\t", _RATINGS)] if _MOVIELENS_LOG.fullmatch(path.name) else _MOVIELENS
    layout = next((layout for layout in layouts if re.match(layout[0], first)), None)
    if layout is None:
        return None
    separator, header, refused = layout[1], layout[2].split(), Refused(str(path))
    if [name for name in header if name in ("user", "item")] != list(roles.required):
        kind = "events" if "rating" in header else f"{header[0]}s"
        raise InputError(f"a MovieLens file of {kind}; give it to `kgrec ingest {kind}`", str(path))
    rows = pl.DataFrame({"text": pl.Series([text]).str.split("\n").explode()})
    rows = rows.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)).filter(pl.col("text").str.contains(r"\S"))
    fits = rows["text"].str.count_matches(separator, literal=True) == len(header) - 1
    for row, line in rows.filter(~fits).iter_rows():
        refused.add(line, f"does not have MovieLens's {len(header)} cells", row.split(separator))
    cells = pl.col("text").str.split_exact(separator, len(header) - 1).struct.rename_fields(header)
    frame = rows.filter(fits).select(cells, LINE).unnest("text")
    if "Western" in header:  # a column of 0 or 1 for each genre
        flagged = (pl.when(pl.col(genre) == "1").then(pl.lit(genre)) for genre in _GENRES.split()[1:])
        genres = pl.concat_str(flagged, separator="|", ignore_nulls=True)
        frame = frame.select(*header[:5], genres.alias("genres"), LINE)
    return Cells(frame.columns[:-1], frame, refused)


def without_recbole_types(cells: Cells, roles: Roles) -> Cells:
    """RecBole names a column `genre:token_seq`, and parts the values in such a column with spaces."""
    if not all(RECBOLE_TYPE.search(name) for name in cells.header):
        return cells
    header, frame = [RECBOLE_TYPE.sub("", name) for name in cells.header], cells.frame
    if "rating" in roles.optional and "rating" not in header:  # a label of 0 says that it was shown and not wanted
        header = ["rating" if name == "label" else name for name in header]
    for position, name in enumerate(header):
        is_words = is_prose(name) or names_parties(name) or squash(name).endswith(("title", "name"))
        if cells.header[position].endswith(":token_seq") and not is_words:
            column = frame.to_series(position)
            if column.str.contains("^'|', ['\"]|, '").any():  # 'Hair Care', 'Shampoos'
                column = column.str.replace(r"^.+$", "[${0}]")
            elif not column.str.contains("[,|]").any():
                column = column.str.replace_all(" +", "|")
            frame = frame.with_columns(column)
    return Cells(header, frame, cells.refused)


def from_amazon(row: Mapping[Any, Any], roles: Roles) -> Mapping[Any, Any]:
    """A review or a product of the 2014, 2018 or 2023 release, less what kgrec has no use for. Other rows stay."""
    if roles.chosen or not ("asin" in row or "parent_asin" in row):
        return row
    if "reviewerID" in row or "user_id" in row:
        # Since 2023 the products are listed under their parents' ids.
        unwanted = _REVIEW_PROSE | {"asin"} if "parent_asin" in row else _REVIEW_PROSE
        return {key: value for key, value in row.items() if key not in unwanted}
    if _PRODUCT_SIGNS.isdisjoint(row):
        return row
    product = {key: value for key, value in row.items() if key not in _PRODUCT_CLUTTER}
    if isinstance(author := product.get("author"), dict):
        product["author"] = author.get("name")
    parts = (product.pop(key, None) or [] for key in ("description", "feature", "features"))
    product["description"] = "\n\n".join(str(text) for part in parts for text in _as_list(part))
    return {key: _without_html(value) for key, value in product.items()}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _without_html(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_html(part) for part in value]
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", value)) if isinstance(value, str) else value
