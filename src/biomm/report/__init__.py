"""The HTML report, its figures, the terminal summary and the provenance record."""
