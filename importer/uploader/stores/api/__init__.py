"""MLflow's API: the way to any tracking server, and to any store that bulk SQL does not know."""
