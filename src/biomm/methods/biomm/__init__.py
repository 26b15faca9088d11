"""BioMM (Chen and Schwarz 2017): a model for each category, then a model of their scores."""
