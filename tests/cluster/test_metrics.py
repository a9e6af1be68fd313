import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn import metrics

from vaxlabel_cluster.training.metrics import bootstrap, concern_scores, emotion_scores


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_concern_scores_match_scikit_learn(rng):
    chosen, truth = rng.random((2, 200, 3)) > 0.5
    chosen[:, 0] |= ~chosen.any(axis=1)
    scores = concern_scores(("a", "b", "c"), chosen, truth, np.ones_like(truth))
    assert scores["macro-F1"] == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert scores["Jaccard per tweet"] == pytest.approx(
        metrics.jaccard_score(truth, chosen, average="samples")
    )
    assert scores["Jaccard per class"] == pytest.approx(metrics.jaccard_score(truth, chosen, average="macro"))


def test_emotion_scores_use_only_the_rows_that_have_the_label(rng):
    predicted, truth = rng.random((2, 100, 1))
    known = np.arange(100)[:, None] < 60
    pair = truth[:60, 0], predicted[:60, 0]
    scores = emotion_scores([("reader", "joy")], predicted, truth, known, binary=False)
    assert scores["MSE"] == pytest.approx(metrics.mean_squared_error(*pair))
    assert scores["Pearson"] == pytest.approx(pearsonr(*pair)[0])
    presence = emotion_scores([("reader", "joy")], predicted, truth.round(), known, binary=True)
    assert presence["AUC"] == pytest.approx(metrics.roc_auc_score(pair[0].round(), pair[1]))


def test_the_interval_of_a_mean_is_about_two_standard_errors_each_way(rng):
    values = rng.normal(size=400)
    value, low, high = bootstrap(lambda rows: {"mean": values[rows].mean()}, 400)["mean"]
    assert (value - low, high - value) == pytest.approx((0.098, 0.098), abs=0.015)
