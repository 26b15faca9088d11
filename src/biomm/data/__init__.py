"""Cohorts, samples, features, categories and covariates."""

MAIN_LAYER = "main"  # the layer of `cohorts.<id>.matrix`
