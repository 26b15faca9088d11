"""Interpret a result: its most important features, sample profiles and subgroups of cases."""
