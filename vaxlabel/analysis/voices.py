"""A group of posts in its own words: the phrases that set it apart, and a few typical posts."""

from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse, special

from vaxlabel.analysis import text
from vaxlabel.analysis.columns import CONCERN_FLAG, CONCERN_SCORE, HESITANT_SCORE

SAMPLED_WORDINGS = 1000

_READ_CHARACTERS = 600
_SHOWN_CHARACTERS = 500
_PHRASES, _EXAMPLES = 10, 4
_FEWEST_POSTS = 2
_LEAST_RATIO = 10.83  # p < 0.001
_NEAR_DUPLICATE = 0.7  # Jaccard similarity of two posts' sets of words
# Japanese has no spaces, but a change of script is near enough to a word's end. Punctuation ends a phrase.
_TOKEN = "|".join(
    (
        r"\p{Han}+|[\p{Katakana}ー]+|\p{Hiragana}+",
        r"[\w--\p{Han}--\p{Hiragana}--\p{Katakana}]+(?:['-]\w+)*",
        r"[.,!?;:…、。]",
    )
)
_NO_CONTENT = r"^(?:.|\d+|\p{Hiragana}+)$"
_STOP_WORDS = files(__package__).joinpath("stop_words.txt").read_text().split()


@dataclass(frozen=True)
class Group:
    """The posts with this concern flag, or only those of them that meet a condition."""

    flag: str
    condition: pl.Expr | None = None


@dataclass(frozen=True)
class Voice:
    posts: int
    phrases: pl.DataFrame
    examples: pl.DataFrame


def voices(posts: pl.DataFrame, groups: list[Group], show_handles: bool) -> list[Voice]:
    reposts = posts.select(id="repost_of").drop_nulls().group_by("id").len("reposts")
    numbered = posts.with_row_index("row")
    members = [_wordings(numbered, pl.col(group.flag), group.condition) for group in groups]
    samples = [_sample(each) for each in members]
    background = _sample(_wordings(numbered, ~pl.col("has_concern"), None))
    pool = posts.select("text", "wording", "id")[pl.concat([*samples, background])["row"]].unique("wording")
    pool = pool.with_columns(tokens=_tokens(pl.col("text"))).join(reposts, "id", how="left")
    phrases = _phrases(pool).with_columns(pool_posts=pl.len().over("phrase"))
    phrases = phrases.filter(pl.col("pool_posts") >= _FEWEST_POSTS)
    found = []
    for group, everyone, sample in zip(groups, members, samples, strict=True):
        sample = sample.with_columns(_confidence(posts, group.flag).gather(sample["row"]))
        distinct = _fold(sample.join(pool, "wording", maintain_order="left"))
        own = phrases.join(distinct, "wording", how="semi")
        in_sample = phrases.join(sample, "wording", how="semi").group_by("phrase").len("sample_posts")
        counts = own.group_by("phrase", "pool_posts").len("posts").join(in_sample, "phrase")
        distinctive = _distinctive(counts, len(distinct), len(pool) - len(sample))
        examples = _typical(distinct, own.join(distinctive, "phrase", how="semi"), show_handles)
        found.append(Voice(int(everyone["copies"].sum()), distinctive, examples))
    return found


def _wordings(posts: pl.DataFrame, flag: pl.Expr, condition: pl.Expr | None) -> pl.DataFrame:
    chosen = flag & ~pl.col("is_repost") & (True if condition is None else condition)
    rows = posts.lazy().filter(chosen).group_by("wording").agg(pl.col("row").min(), copies=pl.len())
    return rows.collect()


def _sample(wordings: pl.DataFrame) -> pl.DataFrame:
    """The most copied few, and the rest at random: a wording is a hash."""
    most_copied = wordings.top_k(_EXAMPLES, by=["copies", "wording"])
    others = wordings.top_k(SAMPLED_WORDINGS - _EXAMPLES, by="wording")
    return pl.concat([most_copied, others]).unique("wording").sort("wording")


def _confidence(posts: pl.DataFrame, flag: str) -> pl.Series:
    score = posts[CONCERN_SCORE + flag.removeprefix(CONCERN_FLAG)]
    hesitancy = posts[HESITANT_SCORE].fill_null(1) if HESITANT_SCORE in posts.columns else 1
    return (score * hesitancy).alias("confidence")


def _tokens(post: pl.Expr) -> pl.Expr:
    hidden = text.for_display(post.str.head(_READ_CHARACTERS), show_handles=False)
    plain = text.folded(hidden.str.replace_all(r"@user|\[link\]|\w*…", "…"))  # a cut word is no word
    return plain.str.replace_all("’", "'", literal=True).str.extract_all(_TOKEN)


def _phrases(pool: pl.DataFrame) -> pl.DataFrame:
    """Each post's runs of one to three words that begin and end with a word of content."""
    word = pl.col("tokens")
    words = pool.select("wording", "tokens").explode("tokens").drop_nulls()
    words = words.with_columns(content=~word.is_in(_STOP_WORDS) & ~word.str.contains(_NO_CONTENT))
    runs = []
    for length in (1, 2, 3):
        whole = pl.col("wording") == pl.col("wording").shift(1 - length)
        if length == 3:
            whole &= word.shift(-1).str.contains(r"\w")
        phrase = pl.concat_str((word.shift(-step) for step in range(length)), separator=" ")
        keep = whole & pl.col("content") & pl.col("content").shift(1 - length)
        runs.append(words.select("wording", phrase=phrase).filter(words.select(keep).to_series()))
    return pl.concat(runs).unique()


def _fold(sample: pl.DataFrame) -> pl.DataFrame:
    """One post for each set of near-duplicates, with all their copies and reposts."""
    sample = sample.sort("copies", "confidence", descending=True, maintain_order=True)
    leaders = _leaders(sample["tokens"])
    return (
        sample.group_by(pl.Series("leader", leaders), maintain_order=True)
        .agg(pl.col("wording", "text", "confidence").first(), pl.col("copies", "reposts").sum())
        .drop("leader")
    )


def _leaders(tokens: pl.Series) -> NDArray[np.int64]:
    """For each post, the first that it nearly duplicates."""
    word = pl.col("tokens")
    words = (
        tokens.to_frame().with_row_index().explode("tokens").filter(word.str.contains(r"[^\W\d]")).unique()
    )
    rows, columns = words["index"].to_numpy(), words["tokens"].rank("dense").to_numpy()
    has = sparse.csr_array((np.ones(len(rows), "f"), (rows, columns)), (len(tokens), len(rows) + 1))
    shared = (has @ has.T).toarray()
    sizes = shared.diagonal()
    alike = shared >= _NEAR_DUPLICATE * np.maximum(sizes[:, None] + sizes - shared, 1)
    leaders = np.arange(len(tokens))
    free = np.ones(len(tokens), bool)
    for post in np.flatnonzero(alike.sum(axis=1) > 1):
        if free[post]:
            leaders[alike[post] & free] = post
            free &= ~alike[post]
    return leaders


def _distinctive(counts: pl.DataFrame, posts: int, other_posts: int) -> pl.DataFrame:
    """Phrases by Dunning's log-likelihood ratio against the other sampled posts, without repeats."""
    here = counts["posts"].to_numpy()
    elsewhere = (counts["pool_posts"] - counts["sample_posts"]).to_numpy()
    posts, other_posts = max(posts, 1), max(other_posts, 1)
    pooled = (here + elsewhere) / (posts + other_posts)
    ratio = 2 * sum(
        special.rel_entr(used, total * pooled) + special.rel_entr(total - used, total * (1 - pooled))
        for used, total in ((here, posts), (elsewhere, other_posts))
    )
    ranked = (
        counts.select("phrase", "posts", out_of=posts)
        .with_columns(share_elsewhere=elsewhere / other_posts, log_likelihood=ratio)
        .filter(
            pl.col("posts") >= _FEWEST_POSTS,
            pl.col("posts") / posts > pl.col("share_elsewhere"),
            pl.col("log_likelihood") >= _LEAST_RATIO,
        )
        # "blood clots" says more than "blood", so it goes first if it is nearly as telling.
        .sort(
            pl.col("log_likelihood") * 1.4 ** pl.col("phrase").str.count_matches(" "),
            "phrase",
            descending=True,
        )
        .head(20 * _PHRASES)
    )
    used: set[str] = set()
    fresh = []
    for words in ranked["phrase"].str.split(" ").to_list():
        fresh.append(used.isdisjoint(words))
        if fresh[-1]:
            used |= set(words).difference(_STOP_WORDS)
    return ranked.filter(pl.Series(fresh, dtype=pl.Boolean)).head(_PHRASES)


def _typical(distinct: pl.DataFrame, uses: pl.DataFrame, show_handles: bool) -> pl.DataFrame:
    """Posts that the model is sure of, that use the group's phrases, and that many others copied."""
    counted = distinct.join(uses.group_by("wording").len("phrases"), "wording", how="left")
    phrases = pl.col("phrases").fill_null(0).clip(upper_bound=2)
    typicality = pl.col("confidence") * (1 + phrases / 4) * (1 + pl.col("copies").log10() / 2)
    shown = text.for_display(pl.col("text"), show_handles)
    cut = shown.str.head(_SHOWN_CHARACTERS) + "…"
    return (
        counted.sort(typicality, "wording", descending=True, nulls_last=True)
        .head(_EXAMPLES)
        .select(
            pl.when(shown.str.len_chars() > _SHOWN_CHARACTERS).then(cut).otherwise(shown).alias("text"),
            near_duplicates=pl.col("copies") - 1,
            reposts="reposts",
        )
    )
