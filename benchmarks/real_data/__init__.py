"""`stacked` beside ridge, cv.glmnet and ranger on real prediction tasks."""
