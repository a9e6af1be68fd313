"""Vega-Lite specifications. The browser draws them, at the width that it has.

Users' text goes only into data and titles, never into a field's name or an expression.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import polars as pl

Spec = dict[str, Any]

MOST_DOTS = 400

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, ORANGE, SKY, GREEN, YELLOW, PURPLE, GREY = (
    *("#0072B2", "#D55E00", "#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#6B7280"),
)
_DASHES = [[1, 0], [5, 3], [2, 2], [7, 2, 2, 2]]
_VOLUME_COLOURS = {"original": BLUE, "not covered": ORANGE, "reposts": "#B8BEC7"}
_DIGITS = 4
_TICKS = (
    *((14, "1d", "%-d %b"), (100, "1w", "%-d %b"), (300, "1mo", "%-d %b")),
    *((1100, "3mo", "%b %Y"), (date.max.toordinal(), "1y", "%Y")),
)

CONFIG = {
    "font": "'Segoe UI', 'Helvetica Neue', Arial, 'Hiragino Sans', 'Noto Sans CJK JP', sans-serif",
    "view": {"stroke": None},
    "axis": {
        **{"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 400, "labelColor": "#374151"},
        **{"titleColor": "#374151", "gridColor": "#E5E7EB", "domainColor": "#9CA3AF", "tickColor": "#9CA3AF"},
        **{"labelOverlap": "parity", "labelSeparation": 8, "labelLimit": 110},
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "symbolOpacity": 1},
    "header": {
        "labelFontSize": 13,
        "labelFontWeight": 600,
        "labelAnchor": "start",
        "title": None,
        "labelLimit": 300,
    },
    "facet": {"spacing": 18},
    "aria": False,
}


def _packed(frame: pl.DataFrame, *by: str) -> Spec:
    """The rows as a list for each column and group, which takes a fraction of the bytes."""
    compact = frame.with_columns(
        pl.selectors.float().round_sig_figs(_DIGITS), pl.selectors.date().cast(pl.Int32)
    )
    lists = [column for column in frame.columns if column not in by]
    groups = compact.group_by(by, maintain_order=True).agg(lists)
    same = [column for column in lists if groups[column].n_unique() == 1]
    return {
        "data": {"values": groups.drop(same).to_dicts()},
        "params": [{"name": f"every_{column}", "value": groups[column][0].to_list()} for column in same],
        "transform": [*({"calculate": f"every_{each}", "as": each} for each in same), {"flatten": lists}],
    }


def _quantity(name: str, title: str | None, number_format: str = "~f", **more: Any) -> Spec:
    axis = {"format": number_format, "tickCount": 4}
    return {"field": name, "type": "quantitative", "title": title, "axis": axis, **more}


def _colours(names: Sequence[str], colours: Sequence[Any]) -> Spec:
    scale = {"domain": list(names), "range": list(colours)}
    return {
        "field": "series",
        "type": "nominal",
        "scale": scale,
        **({} if len(names) > 1 else {"legend": None}),
    }


def _in_order(frame: pl.DataFrame, column: str) -> list[str]:
    return frame[column].unique(maintain_order=True).to_list()


def _panels(frame: pl.DataFrame, panel: Spec, least_width: int, own_scales: str) -> Spec:
    return {
        "facet": {"field": "panel", "type": "nominal", "sort": _in_order(frame, "panel")},
        "spec": panel,
        "resolve": {"scale": dict.fromkeys(own_scales, "independent")},
        "usermeta": {"leastPanelWidth": least_width},
    }


def _time_axis(first: date, last: date) -> Spec:
    """In days since 1970, with ticks chosen here, so that the reader's own time zone cannot shift a date."""
    interval, spelling = next(each for longest, *each in _TICKS if (last - first).days <= longest)
    start = pl.Series([first]).dt.truncate(interval).item()
    ticks = pl.date_range(start, last, interval, eager=True)
    axis = {"values": ticks.filter(ticks >= first).cast(pl.Int32).to_list(), "grid": False}
    axis["labelExpr"] = f"utcFormat(datum.value * 864e5, '{spelling}')"
    scale = {"domain": [_day_number(first), _day_number(last)], "nice": False, "zero": False}
    return {"field": "day", "type": "quantitative", "title": None, "scale": scale, "axis": axis}


def _day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def _tooltip(*fields: tuple[str, str, str]) -> list[Spec]:
    when = {"field": "day_name", "title": "from"}
    return [when, *({"field": f, "type": "quantitative", "title": t, "format": n} for f, t, n in fields)]


_DAY_NAME = {"calculate": "utcFormat(datum.day * 864e5, '%-d %b %Y')", "as": "day_name"}


def _model_marks(days: Sequence[date], x: Spec) -> list[Spec]:
    values = [{"day": _day_number(day)} for day in days]
    rule = {"type": "rule", "strokeDash": [3, 3], "color": "#111827"}
    text = {"type": "text", "text": "new model", "y": 0, "dx": 3, "align": "left", "baseline": "top"}
    return [{"data": {"values": values}, "mark": mark, "encoding": {"x": x}} for mark in (rule, text) if days]


def lines(
    frame: pl.DataFrame,
    step: timedelta,
    y: tuple[str, str],
    colours: Sequence[str],
    model_changes: Sequence[date] = (),
    span: tuple[date, date] | None = None,
) -> Spec:
    """`value` by `day` for each `series`: in bands if there are `low` and `high`, and apart by any `panel`.

    A missing step breaks the line. `y` is the axis's title and number format.
    """
    by = [column for column in ("panel", "series") if column in frame.columns]
    known = frame["day"].unique()
    days = pl.concat([known, known + step]).unique().sort().head(-1).to_frame()
    everything = (
        frame.select(by).unique(maintain_order=True).join(days, how="cross", maintain_order="left_right")
    )
    filled = everything.join(frame, [*by, "day"], how="left", maintain_order="left")
    first, last = span or (days["day"][0], days["day"][-1])
    x, names = _time_axis(first, max([last, *model_changes])), _in_order(frame, "series")
    shared = {"x": x, "color": _colours(names, colours)}
    value = shared | {"y": _quantity("value", *y)}
    dashes = {"strokeDash": _colours(names, _DASHES)}
    neighbours = [{"op": op, "field": "value", "as": op} for op in ("lag", "lead")]
    alone = {"condition": {"test": "!isValid(datum.lag) && !isValid(datum.lead)", "value": 1}, "value": 0}
    bounds = [(each, each, y[1]) for each in ("low", "high") if each in frame.columns]
    layers: list[Spec] = [
        {"mark": {"type": "line", "strokeWidth": 1.6}, "encoding": value | dashes},
        {
            "transform": [{"window": neighbours, "groupby": by}, _DAY_NAME],
            "mark": {"type": "circle", "size": 22},
            "encoding": value
            | {"opacity": {"value": 1} if bounds and len(days) < 60 else alone}
            | {"tooltip": _tooltip(("value", y[0], y[1]), *bounds)},
        },
        *_model_marks(model_changes, x),
    ]
    if bounds:
        # One period with few posts would otherwise set the scale, and flatten the rest.
        top = (1.25 * pl.max_horizontal(pl.max("value"), pl.median("high"))).over(by[:-1] or pl.lit(0))
        filled = filled.with_columns(top=pl.col("high").clip(upper_bound=top))
        band = shared | {"y": _quantity("low", *y, scale={"nice": False}), "y2": {"field": "top"}}
        layers.insert(0, {"mark": {"type": "area", "opacity": 0.16}, "encoding": band})
    if "panel" in by:
        return _packed(filled, *by) | _panels(frame, {"layer": layers, "height": 110}, 290, "xy")
    return _packed(filled, *by) | {"layer": layers, "height": 230}


def stacked_volume(frame: pl.DataFrame, step: timedelta, model_changes: Sequence[date]) -> Spec:
    """`value` by `day` for each `series`, as bars."""
    names, (first, last) = _in_order(frame, "series"), frame.select(a=pl.min("day"), b=pl.max("day")).row(0)
    stacked = frame.with_columns(top=pl.col("value").cum_sum().over("day"))
    x, spec = _time_axis(first, last + step), _packed(stacked, "series")
    spec["transform"] += [
        {"calculate": f"datum.day + {step.days * 0.88}", "as": "end"},
        {"calculate": "datum.top - datum.value", "as": "bottom"},
        _DAY_NAME,
    ]
    encoding = {
        **{"x": x, "x2": {"field": "end"}, "y": _quantity("top", "posts", ",d"), "y2": {"field": "bottom"}},
        "color": _colours(names, [_VOLUME_COLOURS[name] for name in names]),
        "tooltip": _tooltip(("value", "posts", ",d")),
    }
    return spec | {
        "layer": [{"mark": "rect", "encoding": encoding}, *_model_marks(model_changes, x)],
        "height": 170,
    }


def boxes(frame: pl.DataFrame) -> Spec:
    """From the numbers of `emotions.distributions`."""
    data = frame.rename({"perspective": "series"})
    names = _in_order(data, "series")
    place = {
        "y": {"field": "emotion", "type": "nominal", "title": None, "sort": _in_order(frame, "emotion")},
        "yOffset": {"field": "series", "sort": names, "scale": {"paddingOuter": 0.3}},
    }
    colour = {"color": _colours(names, [ORANGE, SKY])}

    def layer(mark: Spec, start: str, **more: Any) -> Spec:
        return {"mark": mark, "encoding": place | {"x": _quantity(start, "intensity, from 0 to 3")} | more}

    return _packed(data, "series") | {
        "height": 42 * frame["emotion"].n_unique(),
        "layer": [
            layer({"type": "rule", "color": GREY}, "low_whisker", x2={"field": "high_whisker"}),
            layer({"type": "bar"}, "q1", x2={"field": "q3"}, **colour),
            layer({"type": "tick", "color": "#111827", "thickness": 2, "opacity": 1}, "median"),
            layer({"type": "circle", "color": "#111827", "size": 26, "opacity": 1}, "mean"),
        ],
    }


def quantiles(frame: pl.DataFrame) -> Spec:
    """The `reader`'s against the `writer`'s for each `emotion`, with the line of equality."""
    data = frame.select("writer", "reader", panel="emotion", equal=pl.max_horizontal("writer", "reader"))
    axes = {"x": _quantity("writer", "writer"), "y": _quantity("reader", "reader")}
    equal = {"x": _quantity("equal", "writer"), "y": _quantity("equal", "reader")}
    layers = [
        {"mark": {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1}, "encoding": equal},
        {"mark": {"type": "circle", "color": BLUE, "size": 14}, "encoding": axes},
    ]
    return (
        _packed(data, "panel") | _panels(data, {"layer": layers, "height": 140}, 150, "xy") | {"columns": 4}
    )


def stacked_shares(frame: pl.DataFrame) -> Spec:
    """Each `emotion`'s `share` in each `group`, with a panel for each `perspective`."""
    data = frame.select("group", "share", panel="perspective", series="emotion")
    names = _in_order(data, "series")
    data = data.with_columns(place=pl.col("series").replace_strict(names, range(len(names))))
    encoding = {
        "y": {"field": "group", "type": "nominal", "title": None, "sort": _in_order(frame, "group")},
        "x": _quantity("share", None, ".0%", scale={"domain": [0, 1]}),
        "color": _colours(names, [YELLOW, BLUE, ORANGE, SKY, VERMILION, "#374151", PURPLE, GREEN]),
        "order": {"field": "place"},
        "tooltip": [{"field": "series", "title": "emotion"}, {"field": "share", "format": ".1%"}],
    }
    panel = {"mark": {"type": "bar", "stroke": "white"}, "encoding": encoding, "height": {"step": 26}}
    spec = _packed(data, "panel", "series") | _panels(data, panel, 400, "xy")
    return spec | {"usermeta": spec["usermeta"] | {"axisWidth": 115}}


def scatter(frame: pl.DataFrame, x_title: str, y: tuple[str, str], columns: int) -> Spec:
    """`y` against `x` in each `panel`, with the least-squares line of all the rows, even those not drawn."""
    slope = (pl.cov("x", "y") / pl.var("x")).over("panel").fill_nan(0)
    fitted = frame.with_columns(
        slope=slope, intercept=(pl.mean("y").over("panel") - slope * pl.mean("x").over("panel"))
    )
    drawn = fitted.filter((pl.int_range(pl.len()) % (pl.len() / MOST_DOTS).ceil() == 0).over("panel"))
    loose: Spec = {"scale": {"zero": False}}
    x = _quantity("x", x_title, "~r", **loose)
    large = "abs(datum.value) >= 1000 ? format(datum.value, '~s') : datum.label"
    x["axis"] |= {"labelExpr": large, "tickCount": 3, "titleLimit": 190}
    line = {"calculate": "datum.intercept + datum.slope * datum.x", "as": "y"}
    layers = [
        {"mark": {"type": "circle", "color": BLUE, "size": 16, "opacity": 0.55}},
        {"mark": {"type": "line", "color": VERMILION}, "transform": [line]},
    ]
    panel = {"layer": layers, "encoding": {"x": x, "y": _quantity("y", *y, **loose)}, "height": 125}
    return (
        _packed(drawn, "panel", "slope", "intercept")
        | _panels(frame, panel, 920 // columns, "xy")
        | {"columns": columns}
    )
