"""Readers and writers of tables, matrices, annotation and downloads."""
