"""A training's params and name, from its states, its logs and the files beside them."""

import re
from collections.abc import Sequence

from importer.assembly import paths
from importer.assembly.building.drafts import LaunchDraft, merged_setup
from importer.assembly.groups import Group
from importer.model import Precedence, Setup

_PER_LAUNCH = re.compile(
    r"resume(?:_from(?:_checkpoint)?|_checkpoint|_path)?|logging_dir|tensorboard_dir|(?:.*_)?port|master_addr|dist_url"
    r"|(?:local_|global_|node_)rank|load|hostname|job_id|slurm_job_id|trainer\.ckpt_path"
)
_NUMBERED = re.compile(r"version_\d+")
_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zstd?)$", re.IGNORECASE)


def setup_of(group: Group, launches: Sequence[Setup] = ()) -> Setup:
    """The arguments that the Trainer pickled are exact, so they beat what a log printed, which beats any other file."""
    companions = sorted(
        (each.companion for each in group.companions if each.companion), key=lambda each: each.precedence
    )
    arguments = [each.setup for each in companions if each.precedence is Precedence.TRAINING_ARGUMENTS]
    others = [each.setup for each in companions if each.precedence is not Precedence.TRAINING_ARGUMENTS]
    setup = merged_setup((*others, *launches, *arguments[-1:]))
    if group.history:
        state = group.history.main.trace.setup
        stand_ins = Setup({} if arguments else state.params, state.run_name, state.output_dir)
        setup = merged_setup((stand_ins, setup, Setup(planned_steps=state.planned_steps)))
    if group.is_trainer and setup.planned_steps:
        setup.params.setdefault("max_steps", str(setup.planned_steps))
    return setup


def params_of(setup: Setup) -> dict[str, str]:
    return {key: value for key, value in setup.params.items() if not _PER_LAUNCH.fullmatch(key)}


def provisional(group: Group, params: dict[str, str]) -> frozenset[str]:
    exact = any(
        each.companion and each.companion.precedence is Precedence.TRAINING_ARGUMENTS for each in group.companions
    )
    return frozenset(params if group.is_trainer and not exact else ())


def launch_settings(drafts: Sequence[LaunchDraft], setup: Setup) -> list[dict[str, str]]:
    """For each launch, the settings that are a launch's own, or that it did not share with the others."""
    given = [draft.setup.params for draft in drafts if draft.setup.params]
    varying = {key for params in given[1:] for key, value in params.items() if given[0].get(key, value) != value}
    latest = next((draft for draft in reversed(drafts) if draft.stepped), None)
    return [
        {
            key: value
            for key, value in ((setup.params if draft is latest else {}) | draft.setup.params).items()
            if (key in varying or _PER_LAUNCH.fullmatch(key)) and value != "None"
        }
        for draft in drafts
    ]


def name_of(group: Group, setup: Setup) -> str:
    # Many versions of the Trainer name a run after its output folder's whole path.
    if setup.run_name and paths.parts_of(setup.run_name) != paths.parts_of(setup.output_dir or ""):
        return setup.run_name
    for folder in (group.output_folder, setup.output_dir, group.output_dir):
        if parts := paths.parts_of(folder or ""):
            return _with_project(parts) if _NUMBERED.fullmatch(parts[-1]) else parts[-1]
    return _COMPRESSED.sub("", paths.name(group.main.path))


def _with_project(parts: tuple[str, ...]) -> str:
    """Lightning numbers its folders from 0 in each project."""
    above = [part for part in parts[:-1] if part != "lightning_logs"]
    return "/".join((*above[-1:], parts[-1]))
