"""Covariate adjustment and train/test splits."""
