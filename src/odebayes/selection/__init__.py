"""Evidence estimators and model comparison, over arrays."""
