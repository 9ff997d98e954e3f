"""Mines a corpus's key concepts: the noun phrases that recur in it and say what a text is about."""

import html
import zlib
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

import polars as pl

from kgrec_ingest.entities import lexicon
from kgrec_ingest.entities.forms import Strength, forms_by_key
from kgrec_ingest.entities.vocabulary import CONCEPT, Entity, Vocabulary
from kgrec_ingest.entities.words import Key, Words, fold, is_acronym, joins, name_key, split, word_key
from kgrec_ontology import iris

MOST_CONCEPTS = 10_000
_CONCEPTS_PER_TEXT = 3
_SAMPLE_CHARACTERS = 10_000_000  # what recurs in a larger corpus recurs in this much of it
_TEXT_CHARACTERS = 50_000
_LONGEST_PHRASE = 4
_ROLES = {
    "NN": "noun",
    "NNP": "noun",
    "NNS": "plural",
    "VBG": "gerund",
    "VBN": "participle",
    "VBD": "participle",
    "JJ": "adjective",
}


def mine_concepts(texts: Sequence[str], vocabulary: Vocabulary, triggers: Sequence[str] = ()) -> list[Entity]:
    """The concepts that the vocabulary lacks, commonest first. The texts' order makes no difference.

    The ontology's `triggers` word facts, so neither "chief executive" nor "Acme supplies" is a concept.
    """
    sample = _sample(texts)
    if len(sample) < 2:
        return []
    known, name_words = _known_names(vocabulary)
    words = _word_table(sample, name_words)
    phrases = _recurring_phrases(words, len(sample)).filter(_is_whole(), _is_topical(words.height, len(sample)))
    verbs = [phrase.split()[0] for phrase in triggers]
    last_word = pl.element().str.extract(r"\p{Lu}\S* (\S+s)$")
    phrases = phrases.filter(~pl.col("written").list.eval(last_word.is_in(verbs).fill_null(False)).list.all())
    phrases = phrases.filter(~pl.col("key").is_in([" ".join(name_key(phrase)) for phrase in triggers]))
    new = [key for key in phrases["key"] if not _repeats_a_name(tuple(key.split(" ")), known)]
    chosen = (
        phrases.filter(pl.col("key").is_in(new))
        .sort(pl.col("texts") * pl.col("length").clip(upper_bound=2) ** 2, "key", descending=[True, False])
        .head(min(MOST_CONCEPTS, _CONCEPTS_PER_TEXT * len(sample)))
    )
    return [_concept(key, spellings) for key, spellings in chosen.select("key", "written").rows()]


def _known_names(vocabulary: Vocabulary) -> tuple[set[Key], set[str]]:
    """The keys that link to something already, and the words that only proper names have."""
    known: set[Key] = set()
    name_words: set[str] = set()
    for key, forms in forms_by_key(vocabulary).items():
        for form in forms:
            if form.strength <= Strength.PART and not form.entity.startswith(CONCEPT):
                known.add(key)
                if form.proper:
                    name_words.update(word for word in form.written if not lexicon.is_ordinary(fold(word)))
    return known, name_words


def _repeats_a_name(key: Key, known: set[Key]) -> bool:
    """Whether a phrase is a known name, or would hide a telling one: "moulded fibre tray"."""
    pieces = (key[start:end] for end in range(1, len(key) + 1) for start in range(end))
    return key in known or any(
        piece in known and (len(piece) > 1 or lexicon.per_million(piece[0]) < 1) for piece in pieces
    )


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


def _word_table(texts: list[str], name_words: set[str]) -> pl.DataFrame:
    """A row for each word of each text, with the part that it can play in a phrase."""
    numbers, written, gaps = [], [], []
    for number, text in enumerate(texts):
        words = Words(html.unescape(text))
        numbers += [number] * len(words)
        written += words.written
        gaps += words.gaps[:-1]
    table = pl.DataFrame(
        [numbers, written, gaps], {"text": pl.Int32, "written": pl.String, "gap": pl.String}, orient="col"
    )
    traits = pl.DataFrame(
        [
            (
                word,
                word_key(word),
                "other" if word in name_words else _role(word),
                lexicon.is_vague(fold(word)),
                lexicon.per_million(word_key(word)),
            )
            for word in set(written)
        ],
        {"written": pl.String, "key": pl.String, "role": pl.String, "broad": pl.Boolean, "usual": pl.Float64},
        orient="row",
    )
    joining = [gap for gap in set(gaps) if joins(gap) and "/" not in gap]
    same_text = (pl.col("text") == pl.col("text").shift()).fill_null(False)
    return table.join(traits, on="written", maintain_order="left").with_columns(
        pl.col("gap").str.replace(r"-\s+", "-").str.replace(r"\s+", " "),
        follows=pl.col("gap").is_in(joining) & same_text,
        bound=pl.col("gap").str.contains(r"^[^\s/]+$") & same_text,
        uses=pl.len().over("key"),
    )


def _role(word: str) -> str:
    folded = fold(word)
    tag = lexicon.tag(folded)
    if tag == "CD" or folded[:1].isdigit():
        return "number"
    if len(folded) == 1 and folded not in "ai":
        return "letter"  # T cell, vitamin C
    if lexicon.is_function_word(folded) or folded in lexicon.foreign_function_words():
        return "other"
    if not lexicon.word_set("vague_words").isdisjoint((folded, word_key(word))):
        return "other"
    return "noun" if is_acronym(word) and not lexicon.is_ordinary(folded) else _ROLES.get(tag, "other")


def _phrase_uses(words: pl.DataFrame, length: int) -> pl.DataFrame:
    """A row for each run of so many modifiers and nouns that ends in a noun."""

    def each(column: str) -> list[pl.Expr]:
        return [pl.col(column).shift(-i) for i in range(length)]

    *inner, head = each("role")
    role, follows, bound = pl.col("role"), pl.col("follows"), pl.col("bound")
    plurals = [modifier == "plural" for modifier in inner]
    fits = [~modifier.is_in(["other", "number"]) for modifier in inner] + each("follows")[1:]
    is_head = head.is_in(["noun", "plural", "gerund"]) | (head == "letter") & (each("written")[-1] < "a")
    after = role.shift(-length)
    # A hyphenated compound before an adjective is a modifier itself: "protein-coding human genes".
    runs_on = follows.shift(-length) & (after.is_in(["noun", "plural"]) | each("bound")[-1] & (after != "other"))
    pieces = [piece for pair in zip(each("gap"), each("written"), strict=True) for piece in pair]
    return words.select(
        "text",
        "usual",
        fits=pl.all_horizontal(*fits, is_head, ~pl.all_horizontal(each("broad"))),
        key=pl.concat_str(each("key"), separator=" "),
        written=pl.concat_str(pieces[1:]),
        rarest=pl.min_horizontal(each("uses")),
        verbal=pl.any_horizontal(role.is_in(["gerund", "participle"]), *plurals),
        broad=pl.any_horizontal(each("broad")),
        begins=~bound,
        ends=~(runs_on | bound.shift(-length)).fill_null(False),
        counted=(follows & (role.shift() == "number")).fill_null(False),
    ).filter("fits")


def _recurring_phrases(words: pl.DataFrame, texts: int) -> pl.DataFrame:
    """The phrases that several texts have, with the shares of their uses that are of each sort."""
    fewest = 2 if texts < 500 else 3 if texts < 5000 else 4
    tables = [
        _phrase_uses(words, length)
        .group_by("key")
        .agg(
            pl.col("ends", "begins", "counted", "verbal", "broad").mean(),
            pl.col("usual", "rarest").first(),
            "written",
            texts=pl.col("text").n_unique(),
            uses=pl.len(),
        )
        .filter(pl.col("texts") >= fewest)
        .with_columns(length=length)
        for length in range(1, _LONGEST_PHRASE + 1)
    ]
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
    # "Making sense" and "global analysis" may be chance meetings, so such phrases must hold more tightly.
    doubtful = (pl.col("verbal") > 0.5) | (pl.col("broad") > 0.5)
    phrase = uses / pl.col("rarest") >= pl.when(doubtful).then(0.15).otherwise(0.03)
    word = (usual < 40) & (uses / words * 1e6 > 25 * usual) & (pl.col("key").str.len_chars() > 2)
    word &= (pl.col("verbal") < 0.5) & (pl.col("texts") >= 3)
    if words > 50 * texts:  # prose repeats the words that it is about
        word &= uses >= 1.4 * pl.col("texts")
    is_unit = pl.col("counted") > 0.5
    everywhere = pl.col("texts") > max(10, texts / 3)
    return pl.when(pl.col("length") > 1).then(phrase).otherwise(word) & ~is_unit & ~everywhere


def _emphasis(word: str) -> int:
    """How many of a word's capitals may be only for show: none of "RNA", one of "Pouch", all of "POUCH"."""
    if word.isupper() and len(word) > (3 if lexicon.is_ordinary(word.lower()) else 5):
        return len(word)
    return int(word.istitle() and len(word) > 1)


def _concept(key: str, spellings: list[str]) -> Entity:
    """Labelled with its commonest spelling, without the capitals of a title if any text does without."""
    counts = Counter(spellings)
    ranked = sorted(counts, key=lambda spelling: (max(map(_emphasis, split(spelling))), -counts[spelling], spelling))
    variants: dict[str, str] = {}
    for spelling in ranked:
        variants.setdefault(spelling.lower(), spelling)
    label, *aliases = variants.values()
    return Entity(CONCEPT + quote(key.replace(" ", "-")), label, tuple(aliases[:5]), (iris.TOPIC,))
