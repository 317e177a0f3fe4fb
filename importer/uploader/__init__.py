"""Trainings -> runs."""
