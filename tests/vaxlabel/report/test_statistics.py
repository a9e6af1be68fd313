from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy import signal, stats

from tests.support.made_up_results import MONDAY, result, stream, study_of
from vaxlabel.analysis import emotions, statistics
from vaxlabel.analysis.rising import find_rises
from vaxlabel.analysis.vaccinations import Figures
from vaxlabel.report.findings import findings


def figures_of(values):
    days = [MONDAY + timedelta(days=day) for day in range(len(values))]
    frame = pl.DataFrame({"day": days, "measure": "doses", "value": np.array(values, float)})
    return Figures("Utopia", frame, ["doses"])


@pytest.mark.parametrize(("count", "total"), [(0, 5), (5, 5), (17, 120), (40_000, 3_000_000)])
def test_intervals_are_scipys(count, total):
    found = pl.select(**statistics.wilson(pl.lit(count), pl.lit(total))).row(0)
    assert found == pytest.approx(
        (count / total, *stats.binomtest(count, total).proportion_ci(method="wilson"))
    )


def test_the_change_from_the_day_before_has_newcombes_interval():
    days = [(0, 48, 80), (1, 56, 70), (3, 1, 2)]  # the first two are example (a) of Newcombe, 1998
    posts = [
        result(concerns=["rushed"] * (n < count), day=day) for day, count, total in days for n in range(total)
    ]
    changes = study_of(posts).over_time.filter(label="concern:rushed").select("^change.*$").rows()
    assert changes[1] == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert changes[0] == changes[2] == (None, None, None)


def test_fishers_test_is_scipys():
    found = statistics.fisher_greater(*(np.array([each], float) for each in (30, 200, 55, 800)))
    assert found[0] == pytest.approx(stats.fisher_exact([[30, 170], [55, 745]], "greater").pvalue)


def test_holms_adjustment_passes_over_missing_tests():
    adjusted = pl.DataFrame({"p": [0.04, None, 0.01, 0.03, 0.6]}).select(statistics.holm(pl.col("p")))
    assert adjusted.to_series().to_list() == pytest.approx([0.09, None, 0.04, 0.09, 0.6])


def test_the_correction_recovers_a_known_share():
    seen = 0.3 * 0.7 + 0.7 * 0.2
    corrected = statistics.rogan_gladen(pl.lit(seen * 10_000), pl.lit(10_000), (70, 100), (100, 500))
    share, low, high, fits = pl.select(**corrected).row(0)
    assert fits
    assert share == pytest.approx(0.3)
    assert (low, high) == pytest.approx((0.224, 0.376), abs=0.002)


@pytest.mark.parametrize(("true", "caught", "false_alarms"), [(0.1, 0.7, 0.01), (0.9, 1.0, 0.2)])
def test_error_rates_that_do_not_fit_give_a_bound_that_holds(true, caught, false_alarms):
    seen = true * caught + (1 - true) * false_alarms
    corrected = statistics.rogan_gladen(pl.lit(seen * 10_000), pl.lit(10_000), (70, 100), (100, 500))
    _, low, high, fits = pl.select(**corrected).row(0)
    assert not fits
    assert low < true < high < low + 0.2


def test_box_plots_and_quantiles_are_numpys():
    results = [*stream(5), result(joy=9)]
    boxes, quantiles = emotions.distributions(study_of(results).originals)
    joy = np.array([each["emotions"]["reader"]["joy"] for each in results])
    box = boxes.filter(perspective="reader", emotion="joy")
    assert box.select("q1", "median", "q3").row(0) == pytest.approx(np.percentile(joy, [25, 50, 75]))
    assert box.select("mean", "high_whisker").row(0) == pytest.approx((joy.mean(), joy[:-1].max()))
    assert quantiles.filter(emotion="joy")["reader"].to_list() == pytest.approx(
        np.percentile(joy, range(1, 100))
    )


def test_keywords_are_compared_as_scipy_does_in_any_letter_case():
    results = [*stream(10), *(result("ＭＯＤＥＲＮＡ or pfizer?", joy=3) for _ in range(9))]
    tests = study_of(results, compare=("moderna", "PFIZER")).emotions_compared
    row = tests.filter(perspective="writer", emotion="joy").row(0, named=True)
    a, b = (
        [each["emotions"]["writer"]["joy"] for each in results if each["text"].startswith(start)]
        for start in ("Moderna", "#Pfizer")
    )
    assert (row["d"], row["p"]) == pytest.approx(tuple(stats.ks_2samp(a, b)))
    assert (row["paper_d"], row["paper_p"]) == pytest.approx(tuple(stats.ks_2samp(a + [3] * 9, b + [3] * 9)))


def test_the_concerns_of_two_keywords_are_compared_as_scipy_does():
    counts = {"Moderna": (12, 30), "Pfizer": (3, 40), "Moderna, Pfizer": (5, 5)}
    posts = [
        result(text, ["rushed"] * (n < count))
        for text, (count, total) in counts.items()
        for n in range(total)
    ]
    study = study_of(posts, compare=("Moderna", "Pfizer"))
    expected = stats.fisher_exact([[12, 18], [3, 37]]).pvalue
    assert study.concerns_compared.filter(label="concern:rushed")["p"].item() == pytest.approx(expected)
    assert "“rushed” (40.0% against 7.5%)" in dict(findings(study))["Comparison"]


def test_correlations_are_scipys_and_skip_days_without_posts():
    results = [each for each in stream(20, 8)[3:] if "03-05" not in each["created_at"]]
    doses = np.random.default_rng(1).uniform(100, 200, 20)
    found = study_of(results, figures=figures_of(doses)).correlations
    row = found.filter(signal="reader_fear").row(0, named=True)
    by_day = {}
    for each in results:
        by_day.setdefault(int(each["created_at"][8:10]) - 1, []).append(each["emotions"]["reader"]["fear"])
    for name, summary in (("sum", np.sum), ("mean", np.mean)):
        x, y = doses[list(by_day)], list(map(summary, by_day.values()))
        assert (row[f"{name}_r"], row[f"{name}_p"]) == pytest.approx(tuple(stats.pearsonr(x, y)), abs=1e-6)
        assert row[f"{name}_slope"] == pytest.approx(stats.linregress(x, y).slope, abs=1e-6)
    assert row["days"] == 19


def test_volume_alone_is_no_finding_but_a_real_link_is():
    chance = np.random.default_rng(0)
    doses = chance.integers(5, 25, 40)

    def finding(joy):
        results = [result(day=day, joy=joy(n)) for day, n in enumerate(doses) for _ in range(n)]
        study = study_of(results, figures=figures_of(doses))
        assert study.correlations.filter(signal="reader_joy")["sum_p"].item() < 1e-6
        return dict(findings(study))["Daily figures"]

    assert finding(lambda _: chance.random()).startswith("No emotion or concern was found")
    assert "reader joy is higher on days with more doses" in finding(lambda n: n / 20 + chance.random())


@pytest.mark.parametrize("memory", [0.8, 1.0])
def test_unrelated_series_that_drift_are_seldom_significant(memory):
    chance, days = np.random.default_rng(0), np.delete(np.arange(120), [7, 8, 50, 90])
    pairs = signal.lfilter([1], [1, -memory], chance.normal(size=(300, 2, 120)))[:, :, days]
    naive = np.mean([stats.pearsonr(*pair).pvalue < 0.05 for pair in pairs])
    sound = np.mean([statistics.adjusted_association(*pair, days, days[:, None]).p < 0.05 for pair in pairs])
    assert sound < 0.08 < 0.25 < naive


@pytest.mark.parametrize("share", [0.002, 0.01, 0.2])
def test_a_steady_concern_is_seldom_linked_to_a_figure_that_only_brings_more_posts(share):
    chance, days = np.random.default_rng(0), np.arange(120)
    doses = chance.lognormal(4, 0.7, (400, 120))
    posts = 1 + chance.poisson(doses)
    pairs = zip(doses, chance.binomial(posts, share) / posts, strict=True)
    assert (
        np.mean([statistics.adjusted_association(*pair, days, days[:, None]).p < 0.05 for pair in pairs])
        < 0.08
    )


def test_the_adjusted_r_is_scipys_on_what_the_trend_leaves():
    days, (x, y) = np.arange(50), np.random.default_rng(0).normal(size=(2, 50)).cumsum(axis=1)
    expected = stats.pearsonr(signal.detrend(stats.rankdata(x)), signal.detrend(y)).statistic
    assert statistics.adjusted_association(x, y, days, days[:, None]).r == pytest.approx(expected)


def flags(shares, volumes, seed):
    """Only the columns that the test reads, for one concern with a share for each day."""
    days = np.repeat(np.arange(len(shares)), volumes)
    has = np.random.default_rng(seed).random(len(days)) < np.asarray(shares)[days]
    day = pl.Series(days + (MONDAY - MONDAY.replace(1970, 1, 1)).days).cast(pl.Date)
    return (
        pl.DataFrame({"day": day, "concern:rushed": has})
        .with_row_index("wording")
        .with_columns(concern_model=pl.lit("m"))
    )


@pytest.mark.parametrize("period", ["day", "week"])
def test_a_planted_rise_is_found_and_shuffled_dates_are_quiet(period):
    posts = flags([0.05] * 63 + [0.15] * 7, 60, seed=0)
    (rise,) = find_rises(posts, period)[0].to_dicts()
    assert (rise["from"], rise["recent"]) == (MONDAY + timedelta(days=63), True)
    orders = (np.random.default_rng(seed).permutation(len(posts)) for seed in range(40))
    shuffles = (posts.with_columns(pl.col("day").gather(order)) for order in orders)
    assert sum(len(find_rises(each, period)[0]) > 0 for each in shuffles) <= 1


def test_a_rise_that_is_one_text_pasted_many_times_says_so():
    def rising(texts):
        added = [result(text, ["pharma"], day=13) for text in texts]
        return dict(findings(study_of(stream(14) + added)))["Rising"]

    pasted = rising(f"@name{n} It is all for profit https://example.org/{n}" for n in range(20))
    assert "not clear without the 19 of its 20 posts that copy another" in pasted
    varied = rising(f"It is all for profit, reason {n % 18}" for n in range(20))
    assert "“pharma”" in varied
    assert "copy" not in varied


def test_a_slow_climb_and_an_old_spike_are_found():
    assert find_rises(flags(np.linspace(0.05, 0.14, 112), 60, seed=0), "week")[0].height
    (spike,) = find_rises(flags([0.05] * 28 + [0.2] * 7 + [0.05] * 28, 60, seed=0), "week")[0].to_dicts()
    assert (spike["from"], spike["recent"]) == (MONDAY + timedelta(days=28), False)


def test_more_posts_and_everyday_swings_are_no_rise():
    assert find_rises(flags([0.1] * 70, [50] * 63 + [2000] * 7, seed=0), "week")[0].is_empty()
    swings = np.random.default_rng(0).normal(0.1, 0.03, (20, 70))  # chance alone would give 0.01
    assert (
        sum(len(find_rises(flags(each, 900, seed), "week")[0]) > 0 for seed, each in enumerate(swings)) <= 3
    )
