"""The statistics, against independent implementations and planted answers."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway
from sklearn.metrics import adjusted_rand_score, silhouette_score
from statsmodels.multivariate.factor_rotation import rotate_factors
from statsmodels.multivariate.pca import PCA

from kgrec import InputError
from kgrec.portraits.clusters import Clusters, silhouette
from kgrec.portraits.factors import RotatedFactors, varimax
from kgrec.portraits.findings import anova


def correlated(factors, seed):
    rng = np.random.default_rng(seed)
    pattern = np.eye(factors).repeat(4, axis=0) + rng.normal(0, 0.25, (4 * factors, factors))
    return rng.normal(size=(600, factors)) @ pattern.T + rng.normal(3, 0.6, (600, 4 * factors))


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_loadings_match_statsmodels(count):
    matrix = correlated(count, seed=count)
    components = PCA(matrix, standardize=True)
    eigenvalues = components.eigenvals / len(matrix)
    plain = (components.eigenvecs * np.sqrt(eigenvalues))[:, eigenvalues > 1]
    lengths = np.linalg.norm(plain, axis=1, keepdims=True)  # Kaiser's normalisation
    theirs = rotate_factors(plain / lengths, "varimax", tol=1e-8, max_tries=5000)[0] * lengths

    ours = RotatedFactors.fit(matrix)
    assert ours.eigenvalues == pytest.approx(eigenvalues)
    assert ours.loadings.shape == theirs.shape
    agreement = theirs.T @ ours.loadings  # order and sign are arbitrary
    order = np.abs(agreement).argmax(axis=0)
    assert ours.loadings == pytest.approx(theirs[:, order] * np.sign(agreement[order].diagonal()), abs=1e-5)


def test_varimax_undoes_a_turn_of_45_degrees():
    simple = np.eye(2).repeat(3, axis=0) * 0.8
    assert np.sort(np.abs(varimax(simple @ [[1, 1], [-1, 1]] / 2**0.5))) == pytest.approx(np.sort(simple))


def test_scores_are_uncorrelated_and_a_constant_or_repeated_label_does_no_harm():
    matrix = correlated(3, seed=0)
    matrix = np.column_stack([matrix, matrix[:, 0], np.ones(len(matrix))])
    factors = RotatedFactors.fit(matrix)
    scores = (matrix - factors.means) @ factors.weights()
    assert np.cov(scores.T, ddof=0) == pytest.approx(np.eye(3), abs=1e-8)
    assert np.corrcoef(matrix[:, 5], scores.T)[0, 1:] == pytest.approx(factors.loadings[5])
    assert factors.loadings[-1] == pytest.approx(0)


def test_anova_and_silhouette_match_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    members = rng.integers(4, size=200)
    scores = rng.normal(size=(200, 3)) + members[:, None] * [1, 0.1, 0]
    expected = f_oneway(*(scores[members == cluster] for cluster in range(4)))
    *_, f, p = anova(scores, members)
    assert f == pytest.approx(expected.statistic)
    assert p == pytest.approx(expected.pvalue)
    assert silhouette(cdist(scores, scores), members) == pytest.approx(silhouette_score(scores, members))


@pytest.mark.parametrize("sizes", [(60, 60), (150, 40, 15), (30,) * 5, (80, 60, 50, 40, 30, 20, 20, 15, 15)])
def test_planted_groups_and_their_number_are_found(ws, plant, sizes):
    gallery = plant(ws, sizes, loyalty=0.75).portraits()
    planted = [user.split("-")[0] for user in gallery.members]
    assert (gallery.findings.proposed, len(gallery.portraits), len(planted)) == (len(sizes), len(sizes), sum(sizes))
    assert adjusted_rand_score(planted, list(gallery.members.values())) > 0.9


@pytest.mark.parametrize("k", [1, 2, 3, 7, 8])
def test_there_are_k_clusters_of_five_or_more_despite_an_outlier(k):
    points = np.vstack([np.random.default_rng(0).normal(size=(40, 2)), [[90, 90]]])
    sizes = np.bincount(Clusters.fit(points, k, 0).members)
    assert (len(sizes), sizes.tolist()) == (k, sorted(sizes, reverse=True))
    assert sizes.min() >= 5


def test_more_clusters_than_people_or_tastes_allow_are_refused():
    with pytest.raises(InputError, match="from 1 to 8, not 9"):
        Clusters.fit(np.random.default_rng(0).normal(size=(41, 2)), 9, 0)
    with pytest.raises(InputError, match="from 1 to 2, not 3"):
        Clusters.fit(np.eye(2).repeat(50, axis=0), 3, 0)
