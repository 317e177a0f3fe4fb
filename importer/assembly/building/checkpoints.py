"""A training's checkpoints: those on disk, those that a log saw saved, and those that were rotated away."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.building.drafts import LaunchDraft
from importer.assembly.groups import Group
from importer.assembly.saving import MOST_IMPLIED, epoch_saves, save_interval
from importer.model import Best, Checkpoint, CheckpointFolder, Metrics, Setup

_OPTIMIZER = re.compile(r"optimizer[^/]*\.(?:pt|bin)$|optimizer_\d+/|optim_states\.pt$")
_SCHEDULER = re.compile(r"scheduler\.(?:pt|bin)$|model_states\.pt$")  # DeepSpeed keeps it with the model's state.
_MEGATRON_STATE = re.compile(r"optim[^/]*\.pt$|\.distcp$|(?:^|/)optimizer\.")


def best_of(group: Group, series: Metrics, setup: Setup) -> Best | None:
    best = next((account.trace.best for account in _latest_first(group) if account.trace.best), None)
    if best is None or best.value is None:
        return best
    named = best.metric or setup.params.get("metric_for_best_model", "")
    # The Trainer keeps the best value, but not whose it is.
    for key in sorted(series, key=lambda key: (key not in (named, f"eval_{named}"), not key.startswith("eval"))):
        steps = series[key].steps[series[key].values == best.value].tolist()
        if steps and (best.step is None or best.step in steps or key.startswith("eval")):
            return replace(best, metric=best.metric or key, step=steps[0] if best.step is None else best.step)
    return best


def _latest_first(group: Group) -> list[Account]:
    return [group.history.main] if group.history else list(group.accounts)[::-1]


def checkpoints_of(
    group: Group, drafts: Sequence[LaunchDraft], series: Metrics, setup: Setup, best: Best | None
) -> tuple[Checkpoint, ...]:
    gone = False if group.output_folder and (group.folders or group.history) else None
    found = {
        step: Checkpoint(step, _path(step, group, setup), on_disk=gone) for step in _implied(group, drafts, setup, best)
    }
    for draft in drafts:
        for save in draft.saves:
            if draft.abandoned_after is None or save.step <= draft.abandoned_after:
                path = save.path or _path(save.step, group, setup)
                found[save.step] = Checkpoint(save.step, path, time=save.time, on_disk=gone)
    for folder in sorted(group.folders, key=lambda each: paths.parent(each.path) == group.output_folder):
        resumable = _is_resumable(folder, group, setup)
        found[folder.step] = Checkpoint(
            folder.step, folder.path, size=folder.size, time=folder.modified, on_disk=True, resumable=resumable
        )
    steps = sorted(found)
    best_step = best.step if best else None
    return tuple(
        replace(found[step], epoch=metrics.pop("epoch", None), metrics=metrics, best=step == best_step)
        for step, metrics in zip(steps, _metrics_at(steps, series), strict=True)
    )


def _implied(group: Group, drafts: Sequence[LaunchDraft], setup: Setup, best: Best | None) -> list[int]:
    """Checkpoints that must have existed: the best, those resumed from, and those that the settings call for."""
    steps = [draft.resumed_from for draft in drafts if draft.resumed_from and draft.stepped and group.is_trainer]
    if best and best.checkpoint and best.step is not None:
        steps.append(best.step)
    interval = save_interval(setup.params) if "save_strategy" in setup.params else None
    if group.history and interval and group.history.last // interval <= MOST_IMPLIED:
        steps += range(interval, group.history.last + 1, interval)
    return steps + (epoch_saves(setup.params, group.main.trace.series) if group.history else [])


def _path(step: int, group: Group, setup: Setup) -> str | None:
    folder = group.output_folder or setup.output_dir
    separator = "\\" if folder and "\\" in folder else "/"
    return f"{folder.rstrip(separator)}{separator}checkpoint-{step}" if folder and group.is_trainer else None


def _is_resumable(folder: CheckpointFolder, group: Group, setup: Setup) -> bool:
    def holds(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, folder.names))

    if paths.name(folder.path).startswith("checkpoint-"):
        has_state = any(name.startswith("trainer_state.json") for name in folder.names)
        return has_state and holds(_OPTIMIZER) and holds(_SCHEDULER)
    # Megatron moves its marker only once a save is complete.
    markers = [each.companion.latest_checkpoint for each in group.companions if each.companion]
    complete = all(marker is None or folder.step <= marker for marker in markers)
    return complete and holds(_MEGATRON_STATE) and setup.params.get("no_save_optim") != "True"


def _metrics_at(steps: list[int], series: Metrics) -> list[dict[str, float]]:
    rows: list[dict[str, float]] = [{} for _ in steps]
    wanted = np.array(steps, np.int64)
    for key, points in series.items() if steps else ():
        positions = np.minimum(points.steps.searchsorted(wanted), len(points) - 1)
        logged = np.flatnonzero(points.steps[positions] == wanted)
        for row, value in zip(logged.tolist(), points.values[positions[logged]].tolist(), strict=True):
            rows[row][key] = value
    return rows
