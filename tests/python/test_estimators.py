"""The scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import NAMES, average_precision, blobs

from nestgrad import AUCClassifier, LabelCleaner


@parametrize_with_checks([AUCClassifier(), LabelCleaner(steps=300)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.1, 0.9)])
def test_either_class_may_be_the_rare_one(shares):
    X, y = blobs(600, seed=1, shares=shares)
    assert cross_val_score(AUCClassifier(), X, NAMES[y], scoring="roc_auc", cv=2).min() > 0.95
    fitted = AUCClassifier().fit(X, NAMES[y])
    assert fitted.positive_class_ == NAMES[np.argmin(shares)]
    assert fitted.predict_proba(X).mean(0) == pytest.approx(shares, abs=0.04)


def test_a_pipeline_with_wide_sparse_rows_works_in_a_grid_search():
    codes = np.random.default_rng(0).integers(300, size=(3000, 1))
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), AUCClassifier())
    search = GridSearchCV(pipeline, {"aucclassifier__steps": [50, 100]}, scoring="roc_auc", cv=2)
    assert search.fit(codes, codes[:, 0] < 30).best_score_ > 0.95


@pytest.mark.parametrize("trusts", [False, True])
def test_the_cleaner_finds_wrong_labels(trusts):
    X, truth = blobs(700, seed=1)
    wrong = (np.arange(700) % 10 == 0) & (np.arange(700) >= 100)
    trusted = np.arange(700) < 100 if trusts else None
    cleaner = LabelCleaner().fit(X, NAMES[(truth + wrong) % 3], trusted=trusted)
    assert average_precision(wrong[np.argsort(-cleaner.scores_)]) > 0.9
    assert wrong[cleaner.suspects_].mean() > 0.85
    assert (cleaner.suggested_labels_ == NAMES[truth]).mean() > 0.97
    assert (cleaner.scores_[:100] == 0).all() == trusts
