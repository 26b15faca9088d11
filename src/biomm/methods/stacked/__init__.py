"""The method `stacked`: ridge regressions with different priors, weighted by out-of-fold loss."""
