"""Encoder counts as evidence: a reading says only that the position lay within one count.

A balanced pole stays within a count or two, where rounding is nothing like white noise. A filter
that meets each count once, in order, is then biased: it finds friction that isn't there.
Expectation propagation removes that bias. It gives each coarse reading a Gaussian stand-in, or
site, exp(ν·z − τ·z²/2) in z = position − reading, and refines it given all the other readings.
"""

import math

import numpy as np

from sim.jit import Floats, inline, kernel, scratch

OUTLIER = 3.0  # in standard deviations: beyond this the model is doubted
COARSE = 1.5  # a count of more standard deviations than this gets a site
DAMPING = 0.6  # all sites move at once, so each goes only part of the way


@inline
def within_count(error: float, count_size: float, sd: float) -> tuple[float, float, float, float]:
    """Condition N(0, sd²) on lying within half a count of `error`.

    Returns the new mean and variance, the negative log-likelihood, and by how many sd the count
    was missed. Past OUTLIER the tails are so heavy that a push has almost no say in the fit.
    """
    width = max(count_size / sd, 0.01)
    miss = abs(error) / sd - 0.5 * width
    low = min(miss, OUTLIER)
    high = low + width
    mass = 0.5 * (math.erfc(low * math.sqrt(0.5)) - math.erfc(high * math.sqrt(0.5)))
    at_low = math.exp(-0.5 * low**2) / (math.sqrt(math.tau) * mass)
    at_high = math.exp(-0.5 * high**2) / (math.sqrt(math.tau) * mass)
    mean = at_low - at_high
    variance = max(1.0 + low * at_low - high * at_high - mean**2, 0.0)
    cost = math.log(width * sd / mass)
    if miss > OUTLIER:
        cost += OUTLIER**2 * math.log(miss / OUTLIER)
    return math.copysign(sd * (mean + miss - low), error), variance * sd**2, cost, miss


@inline
def at_site(error: float, variance: float, tau: float, nu: float) -> tuple[float, float, float]:
    """As `within_count`, with a site in place of the count. The cost lacks a constant."""
    shrink = 1.0 / (1.0 + tau * variance)
    exponent = shrink * (variance * nu**2 - 2.0 * error * nu - tau * error**2)
    cost = -0.5 * (math.log(shrink) + exponent)
    return variance * shrink * (nu + tau * error), variance * shrink, cost


@inline
def site_for(
    error: float, variance: float, shift: float, left: float, count_size: float
) -> tuple[float, float]:
    """The τ and ν with which `at_site` would give `shift` and `left`."""
    tau = max(1.0 / max(left, 1e-6 * variance) - 1.0 / variance, 1e-3 / count_size**2)
    return tau, shift * (tau + 1.0 / variance) - tau * error


@kernel
def refine_sites(trace: Floats, slopes: Floats, count_sizes: Floats, sites: Floats) -> None:
    """Go back through a filter's `trace`, and match each site to what all the others predict.

    For each reading, `trace` has the gain K, then e/S and 1/S for the innovation e and its
    variance S; 1/S is negative where the filter started anew. With de Jong's smoothing
    recursions for r and N, u/D is the error with that reading left out, and 1/D its variance.
    """
    m = len(count_sizes)
    n = 2 * m
    r, NK = scratch(n, np.float64), scratch(n, np.float64)
    N, NF = scratch(n * n, np.float64), scratch(n * n, np.float64)
    for row in range(len(trace) - 1, -1, -1):
        restarted = trace[row, 0, n + 1] < 0.0
        if restarted or row == len(trace) - 1:
            for j in range(n * n):
                r[j % n] = N[j] = 0.0
        if restarted:
            continue
        for i in range(m - 1, -1, -1):
            u, D = trace[row, i, n], trace[row, i, n + 1]
            for j in range(n):
                total = 0.0
                for k in range(n):
                    total += N[j * n + k] * trace[row, i, k]
                NK[j] = total
                u -= trace[row, i, j] * r[j]
                D += trace[row, i, j] * total
            r[i] += u
            for j in range(n):
                N[i * n + j] -= NK[j]
                N[j * n + i] -= NK[j]
            N[i * (n + 1)] += D
            tau, nu = sites[row, i, 0], sites[row, i, 1]
            if tau > 0.0 and 0.0 < D < tau:
                variance, error = 1.0 / D - 1.0 / tau, u / D - nu / tau
                shift, left, _, _ = within_count(error, count_sizes[i], math.sqrt(variance))
                new_tau, new_nu = site_for(error, variance, shift, left, count_sizes[i])
                sites[row, i, 0] += DAMPING * (new_tau - tau)
                sites[row, i, 1] += DAMPING * (new_nu - nu)
        for j in range(n):  # r ← Fᵀ·r and N ← Fᵀ·N·F, where slopes holds Fᵀ
            NK[j] = 0.0
            for k in range(n):
                NK[j] += slopes[row, j, k] * r[k]
                total = 0.0
                for inner in range(n):
                    total += slopes[row, j, inner] * N[inner * n + k]
                NF[j * n + k] = total
        for j in range(n):
            r[j] = NK[j]
            for k in range(j + 1):
                total = 0.0
                for inner in range(n):
                    total += NF[j * n + inner] * slopes[row, k, inner]
                N[j * n + k] = N[k * n + j] = total
