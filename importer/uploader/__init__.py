"""Trainings -> runs. `Upload` takes each batch of trainings through four stages:

mapping/       what MLflow should hold for a training
matching/      which stored run is its own, and how the two differ
reconciling/   whether to keep or supersede that run, and the updates that it needs
writing.py     sends the updates to one of the `stores/`, or in a dry run only counts them
"""
