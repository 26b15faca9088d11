"""A fork server, so that the jobs of a local run share one import of the libraries."""
