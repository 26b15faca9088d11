"""Right-censored outcomes with a known hazard."""

import numpy as np


def simulate_times(log_hazards, rng, log_censoring_hazards=-1.0, resolution=None):
    """Return exponential times and events. Rounding times up to `resolution` ties them."""
    times = rng.exponential(size=len(log_hazards)) / np.exp(log_hazards)
    censoring_times = rng.exponential(size=len(times)) / np.exp(log_censoring_hazards)
    observed = np.minimum(times, censoring_times)
    if resolution:
        observed = np.ceil(observed / resolution) * resolution
    return np.column_stack([observed, times <= censoring_times])
