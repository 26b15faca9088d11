"""Published scores: weight tables that are applied to unadjusted features."""
