"""The classical models that the two papers compare with."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC, LinearSVR

from vaxlabel_cluster.training.corpus import Corpus
from vaxlabel_cluster.training.evaluation import Scorer, concern_scorer, emotion_scorer
from vaxlabel_shared.cleaning import bare_words
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import MAX_INTENSITY
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.models.spec import CONCERN_HEAD

_JAPANESE = re.compile("[\u3041-\u30ff\u4e00-\u9fff]")


def _split_words(texts: list[str]) -> list[list[str]]:
    cleaned = [bare_words(text) for text in texts]
    if not any(map(_JAPANESE.search, cleaned)):
        return [text.split() for text in cleaned]
    try:
        from fugashi import Tagger
    except ImportError:
        raise VaxlabelError("baselines on Japanese text need the `japanese` extra") from None
    tagger = Tagger()
    return [[word.surface for word in tagger(text)] for text in cleaned]


def _fit_each(make: Callable[[], Any], features: Any, train: Corpus, columns: list[int]) -> Floats:
    """One model for each output, on the rows that have its label. `features` has the training rows first."""
    count = len(train.texts)
    predicted = np.zeros((features.shape[0] - count, len(columns)), np.float32)
    for place, column in enumerate(columns):
        rows = np.flatnonzero(train.weights[:, column])
        targets = train.targets[rows, column]
        if len(set(targets)) > 1:
            predicted[:, place] = make().fit(features[rows], targets).predict(features[count:])
        elif len(targets):
            predicted[:, place] = targets[0]
    return predicted


def concern_baselines(train: Corpus, test: Corpus) -> Iterator[tuple[str, Scorer]]:
    words = _split_words(train.texts + test.texts)
    seen = words[: len(train.texts)]
    counts = CountVectorizer(analyzer=list, min_df=2).fit(seen).transform(words)
    tf_idf = TfidfVectorizer(analyzer=list, min_df=2, sublinear_tf=True).fit(seen).transform(words)
    models: dict[str, tuple[Callable[[], Any], Any]] = {
        "naive Bayes": (MultinomialNB, counts),
        "logistic regression": (lambda: LogisticRegression(class_weight="balanced", max_iter=1000), tf_idf),
        "linear SVM": (lambda: LinearSVC(class_weight="balanced", random_state=0), tf_idf),
    }
    for name, (make, features) in models.items():
        yield name, concern_scorer(test, _fit_each(make, features, train, train.columns(CONCERN_HEAD)) > 0.5)


def emotion_baselines(train: Corpus, test: Corpus, vectors_file: Path | None) -> Iterator[tuple[str, Scorer]]:
    words = _split_words(train.texts + test.texts)
    seen = words[: len(train.texts)]
    bags = CountVectorizer(analyzer=list, max_features=2000).fit(seen).transform(words)
    vectors = _word_vectors(vectors_file, seen)
    averages = np.array([vectors.get_mean_vector(each or [""], pre_normalize=False) for each in words])

    def svr() -> Any:
        return LinearSVR(C=100, loss="squared_epsilon_insensitive", dual=False)

    for name, make, features in (("bag of words", LinearRegression, bags), ("fastText SVR", svr, averages)):
        predicted = _fit_each(make, features, train, list(range(len(train.outputs))))
        yield name, emotion_scorer(test, predicted.clip(0, MAX_INTENSITY))


def _word_vectors(file: Path | None, sentences: list[list[str]]) -> Any:
    if file is None:
        return FastText(
            sentences, min_count=2, epochs=20, sg=1, min_n=1, max_n=4, bucket=200_000, workers=1
        ).wv
    try:
        return (
            load_facebook_vectors(file)
            if ".bin" in file.suffixes
            else KeyedVectors.load_word2vec_format(file)
        )
    except (ValueError, EOFError, NotImplementedError) as error:
        raise VaxlabelError(f"{file} is not a fastText .bin or .vec file: {error}") from error
