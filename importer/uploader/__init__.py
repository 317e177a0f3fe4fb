"""Trainings -> runs.

A training becomes a `Subject`, which `claims` a run of the experiment's `Ledger`. The `planner` weighs what that run
holds against the files, and keeps it or plans a successor. `reconcile` then gives the writes, and `Upload` sends them.
"""
