"""Mines a corpus's key concepts: the noun phrases that recur in it and say what a text is about."""

import zlib
from collections.abc import Sequence
from urllib.parse import quote

import polars as pl

from kgrec_ingest.entities import lexicon
from kgrec_ingest.entities.forms import CONCEPT, Strength, forms_by_key
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ingest.entities.words import Words, fold, is_acronym, joins, word_key
from kgrec_ontology import iris

MOST_CONCEPTS = 10_000
_CONCEPTS_PER_TEXT = 3
_SAMPLE_CHARACTERS = 10_000_000  # what recurs in a larger corpus recurs in this much of it
_TEXT_CHARACTERS = 50_000
_LONGEST_PHRASE = 4


def mine_concepts(texts: Sequence[str], vocabulary: Vocabulary) -> list[Entity]:
    """The concepts that the vocabulary lacks, commonest first. The texts' order makes no difference."""
    sample = _sample(texts)
    if len(sample) < 2:
        return []
    words = _word_table(sample)
    phrases = _recurring_phrases(words, len(sample))
    known = {
        " ".join(key)
        for key, forms in forms_by_key(vocabulary).items()
        if any(form.strength <= Strength.PART and not form.entity.startswith(CONCEPT) for form in forms)
    }
    chosen = (
        phrases.filter(_is_whole(), _is_topical(words.height, len(sample)), ~pl.col("key").is_in(known))
        .sort(pl.col("texts") * pl.col("length").clip(upper_bound=2) ** 2, "key", descending=[True, False])
        .head(min(MOST_CONCEPTS, _CONCEPTS_PER_TEXT * len(sample)))
    )
    return [_concept(key, spellings) for key, spellings in chosen.select("key", "written").rows()]


def _sample(texts: Sequence[str]) -> list[str]:
    """Distinct texts, picked by their content so that order does not matter."""
    sample, size = [], 0
    distinct = {text[:_TEXT_CHARACTERS] for text in texts if text}
    for text in sorted(distinct, key=lambda text: (zlib.crc32(text.encode()), text)):
        if size > _SAMPLE_CHARACTERS:
            break
        sample.append(text)
        size += len(text)
    return sample


def _word_table(texts: list[str]) -> pl.DataFrame:
    """A row for each word of each text, with the part that it can play in a phrase."""
    split = [Words(text) for text in texts]
    table = pl.DataFrame(
        {
            "text": [number for number, words in enumerate(split) for _ in words.written],
            "written": [word for words in split for word in words.written],
            "gap": [gap for words in split for gap in words.gaps[:-1]],
        },
        schema={"text": pl.Int32, "written": pl.String, "gap": pl.String},
    )
    traits = pl.DataFrame(
        [(w, word_key(w), _role(w), lexicon.per_million(word_key(w))) for w in table["written"].unique()],
        schema={"written": pl.String, "key": pl.String, "role": pl.String, "usual": pl.Float64},
        orient="row",
    )
    joining = [gap for gap in table["gap"].unique() if joins(gap) and "/" not in gap]
    same_text = (pl.col("text") == pl.col("text").shift()).fill_null(False)
    return table.join(traits, on="written", maintain_order="left").with_columns(
        follows=pl.col("gap").is_in(joining) & same_text,
        hyphened=pl.col("gap").is_in(["-", "‐", "‑"]),
        uses=pl.len().over("key"),
    )


def _role(word: str) -> str:
    folded = fold(word)
    tag = lexicon.tag(folded)
    if tag == "CD" or folded[:1].isdigit():
        return "number"
    if len(folded) < 2 or lexicon.is_function_word(folded) or folded in lexicon.foreign_function_words():
        return "other"
    if not lexicon.word_set("vague_words").isdisjoint((folded, word_key(word))):
        return "vague" if tag.startswith("NN") else "other"
    roles = {
        "NN": "noun",
        "NNP": "noun",
        "NNS": "plural",
        "VBG": "gerund",
        "JJ": "modifier",
        "VBN": "modifier",
    }
    return "noun" if is_acronym(word) and not lexicon.is_ordinary(folded) else roles.get(tag, "other")


def _recurring_phrases(words: pl.DataFrame, texts: int) -> pl.DataFrame:
    """Each run of modifiers and nouns that several texts have, with counts of how it is used."""
    role, follows, hyphened = pl.col("role"), pl.col("follows"), pl.col("hyphened")
    heads = ["noun", "plural", "gerund"]
    fewest = 2 if texts < 500 else 3 if texts < 5000 else 4
    tables = []
    key, written, rarest = pl.col("key"), pl.col("written"), pl.col("uses")
    opened = pl.lit(True)
    for last in range(_LONGEST_PHRASE):
        if last:
            inner = role.shift(1 - last).is_in(["noun", "gerund", "modifier"])
            opened = opened & inner & follows.shift(-last)
            key = key + " " + pl.col("key").shift(-last)
            written = (
                written + pl.col("gap").shift(-last).str.replace(r"\s+", " ") + pl.col("written").shift(-last)
            )
            rarest = pl.min_horizontal(rarest, pl.col("uses").shift(-last))
        runs_on = follows.shift(-last - 1) & role.shift(-last - 1).is_in(["noun", "plural"])
        uses = words.select(
            "text",
            "usual",
            "role",
            key=key,
            written=written,
            rarest=rarest,
            ends=~(runs_on | hyphened.shift(-last - 1)).fill_null(False),
            begins=~hyphened,
            counted=(role.shift() == "number").fill_null(False),
            fits=opened & role.shift(-last).is_in(heads),
        ).filter("fits")
        tables.append(
            uses.group_by("key")
            .agg(
                pl.col("ends", "begins", "counted").mean(),
                pl.col("usual", "rarest").first(),
                "written",
                verbal=(role == "gerund").mean(),
                texts=pl.col("text").n_unique(),
                uses=pl.len(),
            )
            .filter(pl.col("texts") >= fewest)
            .with_columns(length=last + 1)
        )
    phrases = pl.concat(tables)
    longer = phrases.filter(pl.col("length") > 1)
    nested = pl.concat(
        longer.select(pl.col("key").str.replace(edge, ""), nested="uses") for edge in (r"^\S+ ", r" \S+$")
    )
    return phrases.join(nested.group_by("key").max(), on="key", how="left").fill_null(0)


def _is_whole() -> pl.Expr:
    """Not a piece of something longer, as "vector machine" is."""
    return (pl.col("nested") < 0.7 * pl.col("uses")) & (pl.col("ends") >= 0.3) & (pl.col("begins") >= 0.4)


def _is_topical(words: int, texts: int) -> pl.Expr:
    """A phrase whose words belong together, or a word far commoner here than in general English."""
    uses, usual = pl.col("uses"), pl.col("usual")
    phrase = (uses >= 0.02 * pl.col("rarest")) & (usual < 1e9)
    word = (usual < 30) & (uses / words * 1e6 > 25 * usual) & (pl.col("key").str.len_chars() > 2)
    word &= (pl.col("verbal") < 0.5) & (pl.col("texts") >= 3)
    is_unit = pl.col("counted") > 0.5
    everywhere = pl.col("texts") > max(10, texts / 3)
    return pl.when(pl.col("length") > 1).then(phrase).otherwise(word) & ~is_unit & ~everywhere


def _concept(key: str, spellings: list[str]) -> Entity:
    """Labelled as running text writes it most often: in lower case, unless it never is."""
    counts: dict[str, int] = {}
    for spelling in spellings:
        counts[spelling] = counts.get(spelling, 0) + 1
    ranked = sorted(counts, key=lambda s: (not s.islower(), -counts[s], s))
    variants: dict[str, str] = {}
    for spelling in ranked:
        variants.setdefault(spelling.lower(), spelling)
    label, *aliases = variants.values()
    return Entity(CONCEPT + quote(key.replace(" ", "-")), label, tuple(aliases[:5]), (iris.TOPIC,))
