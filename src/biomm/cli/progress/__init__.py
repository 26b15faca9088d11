"""The progress display of `biomm run` and `biomm check`, as a Snakemake logger plugin."""
