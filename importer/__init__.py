"""Turn old training output into MLflow runs."""
