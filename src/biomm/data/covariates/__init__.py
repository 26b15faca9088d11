"""Measured and estimated covariates."""
