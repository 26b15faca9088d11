"""Errors, files, logging, configuration and random number generators."""
