"""All the analyses of one set of posts, each computed when it is first asked for."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import polars as pl

from vaxlabel.analysis import correlations, emotions, rising, shares
from vaxlabel.analysis.columns import (
    CONCERN_FLAG,
    CONCERN_SCORE,
    HESITANT_FLAG,
    concern_flags,
    emotion_scores,
    keyword_flag,
)
from vaxlabel.analysis.groups import Groups, by_flags
from vaxlabel.analysis.options import Options, Period, View
from vaxlabel.analysis.posts import select
from vaxlabel.analysis.vaccinations import Figures
from vaxlabel_shared.labels import TASKS

ALL_POSTS = "all posts"

_LONGEST_BY_DAY = 42


@dataclass(frozen=True)
class Study:
    posts: pl.DataFrame
    options: Options
    view: View
    figures: Figures | None = None

    @classmethod
    def of(cls, posts: pl.DataFrame, options: Options, view: View, figures: Figures | None = None) -> "Study":
        return cls(select(posts, view), options, view, figures)

    @cached_property
    def originals(self) -> pl.DataFrame:
        """Every share and test is of these. A repost repeats one opinion; it does not add another."""
        posts = self.posts.drop(pl.selectors.starts_with(CONCERN_SCORE), "id", "text", "repost_of")
        return select(posts.filter(~pl.col("is_repost")), View())

    @cached_property
    def volume(self) -> dict[str, Any]:
        return shares.volume(self.posts).row(0, named=True)

    @cached_property
    def span(self) -> tuple[date, date] | None:
        first, last = self.posts.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0)
        return (first, last) if first else None

    @cached_property
    def has_timeline(self) -> bool:
        return self.originals["day"].drop_nulls().n_unique() > 1

    @cached_property
    def period(self) -> Period:
        short = not self.span or (self.span[1] - self.span[0]).days < _LONGEST_BY_DAY
        return self.view.period or ("day" if short else "week")

    @property
    def has_stance(self) -> bool:
        return HESITANT_FLAG in self.originals.columns

    @property
    def can_correct(self) -> bool:
        """Posts that were picked by their concern are no sample to estimate hesitancy from."""
        return self.has_stance and not self.view.concern

    @property
    def has_concerns(self) -> bool:
        """Whether a concern model covered any original post, whatever it found."""
        return bool(concern_flags(self.originals))

    @property
    def has_emotions(self) -> bool:
        return bool(emotion_scores(self.originals))

    @cached_property
    def models(self) -> pl.DataFrame:
        return pl.concat(
            self.posts.group_by(task=pl.lit(task), model=pl.col(f"{task}_model").cast(pl.String))
            .agg(posts=pl.len(), first_day=pl.col("day").min(), last_day=pl.col("day").max())
            .drop_nulls("model")
            .sort("first_day", "model")
            for task in TASKS
        )

    @cached_property
    def model_changes(self) -> dict[str, pl.DataFrame]:
        return {task: shares.model_changes(self.originals, task) for task in TASKS}

    @cached_property
    def volume_over_time(self) -> pl.DataFrame:
        return shares.volume_over_time(self.posts, self.period)

    @cached_property
    def over_time(self) -> pl.DataFrame:
        return shares.over_time(self.originals, self.period, self.model_changes["concern"]["day"].to_list())

    @cached_property
    def hesitancy(self) -> pl.DataFrame:
        return shares.hesitancy(self.originals)

    @cached_property
    def concerns(self) -> pl.DataFrame:
        return shares.concerns_overall(self.posts)

    @cached_property
    def voiced(self) -> list[str]:
        """The flags of the concerns that occur, commonest first."""
        if not self.has_concerns:
            return []
        occurring = self.concerns.filter(pl.col("posts") > 0)["label"]
        return [flag for flag in occurring if flag.startswith(CONCERN_FLAG)]

    @cached_property
    def rises(self) -> tuple[pl.DataFrame, int]:
        return rising.find_rises(self.originals, self.period)

    @cached_property
    def emotions_by_concern(self) -> pl.DataFrame:
        covered = {ALL_POSTS: pl.col("concern_model").is_not_null()}
        return emotions.means(
            self.originals, by_flags(covered | {flag: pl.col(flag) for flag in self.voiced})
        )

    @cached_property
    def keywords(self) -> Groups:
        """All posts, the keywords that the user named, and the default ones that occur."""
        named = {each.lower() for each in (*self.options.keywords, *(self.options.compare or ()))}
        flags = {
            keyword: pl.col(keyword_flag(keyword))
            for keyword in self.options.all_keywords
            if keyword.lower() in named or self.posts[keyword_flag(keyword)].any()
        }
        return by_flags({ALL_POSTS: pl.col("is_repost").is_not_null()} | flags)

    @cached_property
    def emotions_by_keyword(self) -> pl.DataFrame:
        return emotions.means(self.originals, self.keywords)

    @cached_property
    def emotions_compared(self) -> pl.DataFrame:
        return (
            emotions.compare(self.originals, self.options.compare) if self.options.compare else pl.DataFrame()
        )

    @cached_property
    def concerns_compared(self) -> pl.DataFrame:
        return (
            shares.compare(self.originals, self.options.compare) if self.options.compare else pl.DataFrame()
        )

    @cached_property
    def daily(self) -> pl.DataFrame:
        return correlations.daily(self.originals)

    @cached_property
    def correlations(self) -> pl.DataFrame:
        """Empty without figures, labels or days in common."""
        if not self.figures or not (self.has_emotions or self.has_concerns):
            return pl.DataFrame()
        return correlations.correlate(self.daily, self.figures.days)
