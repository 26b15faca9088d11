"""A study's config, and the files and jobs that follow from it."""
