"""The paper's six ways of splitting points (kappa_c, v_c) into two clusters."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def clusterings(points):
    """Return each method's labels. Like the authors, it leaves the two axes unscaled."""
    means = k_means(points)
    labels = {"k-means": means, "k-medoids": k_medoids(points)}
    for diagonal, shared in itertools.product((True, False), repeat=2):
        name = f"mixture, {'diagonal' if diagonal else 'full'}, {'' if shared else 'not '}shared"
        labels[name] = gaussian_mixture(points, means, diagonal, shared)
    return labels


def k_means(points):
    """Return the tightest result of Lloyd's algorithm, started from every pair of points."""
    results = []
    for centres in itertools.combinations(points, 2):
        for _ in range(20):
            squares = cdist(points, centres, "sqeuclidean")
            labels = squares.argmin(axis=1)
            centres = [points[labels == label].mean(axis=0) for label in (0, 1)]
        results.append((squares.min(axis=1).sum(), labels))
    return min(results, key=lambda result: result[0])[1]


def k_medoids(points):
    """Return the labels by the best pair of medoids, from all pairs."""
    pairs = (cdist(points, pair, "sqeuclidean") for pair in itertools.combinations(points, 2))
    return min(pairs, key=lambda squares: squares.min(axis=1).sum()).argmin(axis=1)


def gaussian_mixture(points, labels, diagonal, shared):
    """Return the labels after expectation-maximisation, started from the labels given."""
    shares = np.eye(2)[labels].T
    for _ in range(300):
        weights = shares.mean(axis=1)
        means = [np.average(points, axis=0, weights=share) for share in shares]
        spreads = [np.cov(points.T, aweights=share, ddof=0) for share in shares]
        if shared:
            spreads = [np.average(spreads, axis=0, weights=weights)] * 2
        if diagonal:
            spreads = [np.diag(np.diag(spread)) for spread in spreads]
        # The floor keeps a component from collapsing onto one or two points.
        floor = 1e-4 * np.diag(points.var(axis=0))
        likelihood = np.log(weights)[:, None] + [
            multivariate_normal.logpdf(points, mean, spread + floor)
            for mean, spread in zip(means, spreads, strict=True)
        ]
        shares = np.exp(likelihood - logsumexp(likelihood, axis=0))
    return shares.argmax(axis=0)
