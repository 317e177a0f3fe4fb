"""A training -> the run that MLflow should hold: its keys, points, params, tags and artifacts."""
