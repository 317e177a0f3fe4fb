"""Bulk SQL: the rows that MLflow would write, without MLflow."""
