"""The statements that change runs, each equal in effect to MLflow's own."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from importer.errors import RunError
from importer.uploader.stores.base import RunUpdate, StoredRun
from importer.uploader.stores.points import LARGEST, times_of
from importer.uploader.stores.sql.database import Points, Session, marks

RUN_NAME = "mlflow.runName"

_RAISE_LATEST = """(key, run_uuid) DO UPDATE
    SET step = excluded.step, timestamp = excluded.timestamp, value = excluded.value, is_nan = excluded.is_nan
    WHERE (excluded.step, excluded.timestamp, excluded.value)
        > (latest_metrics.step, latest_metrics.timestamp, latest_metrics.value)"""


def create_runs(session: Session, runs: Sequence[StoredRun]) -> None:
    session.insert(
        "runs (run_uuid, experiment_id, name, user_id, status, start_time, artifact_uri, lifecycle_stage,"
        " source_type, source_name, entry_point_name, source_version)",
        [
            (
                *(run.id, int(run.experiment_id), run.name, run.tags.get("mlflow.user", ""), run.status, run.started),
                *(run.artifact_uri, "active", "UNKNOWN", "", "", ""),
            )
            for run in runs
        ],
    )
    _set_tags(session, ((run.id, run.tags) for run in runs))


def read_pairs(session: Session, table: str, run_ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """The tags or params of each run."""
    found: dict[str, dict[str, str]] = {run_id: {} for run_id in run_ids}
    sql = f"SELECT run_uuid, key, value FROM {table} WHERE run_uuid IN {marks(len(run_ids))}"
    for run_id, key, value in session.query(sql, run_ids) if run_ids else ():
        found[run_id][sys.intern(key)] = value or ""  # All runs have the same few keys.
    return found


def begin_updates(session: Session, updates: Sequence[RunUpdate]) -> list[RunError | None]:
    """Write what comes before the points, for the updates that MLflow would accept."""
    ids = [update.run.id for update in updates]
    sql = f"SELECT run_uuid FROM runs WHERE lifecycle_stage = 'active' AND run_uuid IN {marks(len(ids))}"
    active = {run_id for (run_id,) in session.query(sql, ids)}
    params = read_pairs(session, "params", [update.run.id for update in updates if update.params])
    errors = [_refusal(update, update.run.id in active, params.get(update.run.id, {})) for update in updates]
    accepted = [update for update, error in zip(updates, errors, strict=True) if error is None]
    _set_tags(session, ((update.run.id, update.opening_tags) for update in accepted))
    rows = [(update.run.id, *param) for update in accepted for param in update.params.items()]
    session.insert("params (run_uuid, key, value)", rows)
    return errors


def _refusal(update: RunUpdate, is_active: bool, params: Mapping[str, str]) -> RunError | None:
    if not is_active:
        return RunError(f"Run {update.run.id} has been deleted")
    if changed := [key for key, value in params.items() if update.params.get(key, value) != value]:
        return RunError(f"Run {update.run.id} has another value of the param {changed[0]}, which cannot be changed")
    return None


def point_batches(updates: Sequence[RunUpdate], size: int) -> Iterator[list[Points]]:
    """The updates' points as MLflow encodes them, at most `size` in a batch."""
    batch: list[Points] = []
    room = size
    for update in updates:
        for key, series in update.series.items():
            is_nan = np.isnan(series.values)
            values = series.values
            if not np.isfinite(values).all():
                values = np.nan_to_num(values, nan=0.0, posinf=LARGEST, neginf=-LARGEST)
            start = 0
            while start < len(series):
                part = slice(start, min(start + room, len(series)))
                batch.append(
                    Points(update.run.id, key, series.steps[part], times_of(series)[part], values[part], is_nan[part])
                )
                room -= part.stop - start
                start = part.stop
                if not room:
                    yield batch
                    batch, room = [], size
    if batch:
        yield batch


def add_points(session: Session, batch: Sequence[Points]) -> None:
    session.insert_points(batch)
    latest = [
        (p.run_id, p.key, int(p.steps[-1]), int(p.times[-1]), float(p.values[-1]), bool(p.is_nan[-1])) for p in batch
    ]
    # MLflow locks these rows in the same order, so the two cannot deadlock.
    session.insert("latest_metrics (run_uuid, key, step, timestamp, value, is_nan)", sorted(latest), _RAISE_LATEST)


def finish_updates(session: Session, updates: Sequence[RunUpdate]) -> None:
    """Write what comes after the points and the artifacts."""
    session.execute(
        "DELETE FROM tags WHERE run_uuid = ? AND key = ?",
        [(update.run.id, key) for update in updates for key in update.removed_tags],
    )
    _set_tags(session, ((update.run.id, {**update.tags, **update.closing_tags}) for update in updates))
    session.execute(
        "UPDATE runs SET status = COALESCE(?, status), end_time = COALESCE(?, end_time), name = COALESCE(?, name)"
        " WHERE run_uuid = ?",
        [
            (*changes, update.run.id)
            for update in updates
            if (changes := (update.status, update.ended, _new_name(update))) != (None, None, None)
        ],
    )


def _new_name(update: RunUpdate) -> str | None:
    return update.closing_tags.get(RUN_NAME) or update.tags.get(RUN_NAME) or update.opening_tags.get(RUN_NAME)


def _set_tags(session: Session, tags: Iterable[tuple[str, Mapping[str, str]]]) -> None:
    rows = [(run_id, *tag) for run_id, of_run in tags for tag in of_run.items()]
    session.insert("tags (run_uuid, key, value)", rows, "(key, run_uuid) DO UPDATE SET value = excluded.value")
