"""Saved models, and scoring of new samples."""
