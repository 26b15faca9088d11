"""scikit-learn estimators that wrap the methods."""
