"""A tape -> the launches on it, and what each did."""
