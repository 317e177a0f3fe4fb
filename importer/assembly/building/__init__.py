"""A group -> its training: launches in order, the surviving history, times, outcome and checkpoints."""

from collections import Counter
from collections.abc import Sequence

from importer.assembly import fingerprints
from importer.assembly.building import clock, outcomes, settings, survival
from importer.assembly.building.checkpoints import best_of, checkpoints_of
from importer.assembly.building.drafts import LaunchDraft, best_counted, draft_of
from importer.assembly.building.merging import overlay
from importer.assembly.building.ordering import in_order
from importer.assembly.building.states import with_history
from importer.assembly.groups import Group
from importer.assembly.saving import epoch_saves, save_interval
from importer.model import EXACT, Launch, Outcome, Resume, Series, Setup, Source, Training

__all__ = ["build"]


def build(group: Group) -> Training:
    drafts = _drafts(group)
    setup = settings.setup_of(group, [draft.setup for draft in sorted(drafts, key=lambda draft: draft.stepped)])
    verdicts = outcomes.verdicts(drafts, setup)
    outcome, failure = outcomes.training_verdict(drafts, verdicts)
    stepped = [draft for draft in drafts if draft.stepped]
    for draft, (ended, _) in zip(drafts, verdicts, strict=True):
        if draft.stepped and ended is Outcome.FINISHED:
            _add_results(draft, group.companions if draft is stepped[-1] else ())
    times_estimated = clock.assign_times(drafts)
    series = survival.surviving(drafts)
    launches = _launches(drafts, verdicts, setup)
    best, params, main = best_of(group, series, setup), settings.params_of(setup), group.main
    rounding = EXACT
    for draft in drafts:
        rounding |= draft.rounding
    return Training(
        name=settings.name_of(group, setup),
        path=group.output_folder or main.path,
        format=main.source.format,
        outcome=outcome,
        started=min(launch.started for launch in launches),
        ended=max(launch.ended for launch in launches),
        series=series,
        rounding=rounding,
        params=params,
        provisional_params=settings.provisional(group, params),
        members=group.members,
        fingerprints=tuple(sorted({account.fingerprint for account in group.accounts})),
        launches=launches,
        resumes=tuple(dict.fromkeys(Resume(draft.resumed_from, draft.evidence) for draft in stepped if draft.resumed)),
        forked_from=(group.history.forked_from if group.history else None) or group.forked_from,
        failure=failure,
        followed=any(account.followed for account in drafts[-1].accounts),
        last_step=stepped[-1].last if stepped else None,
        planned_steps=(stepped[-1].setup.planned_steps if stepped else None) or setup.planned_steps,
        diverged_at=outcomes.diverged_at(series),
        best=best,
        checkpoints=checkpoints_of(group, drafts, series, setup, best),
        rank_memory=next(
            (each.trace.rank_memory for draft in drafts[::-1] for each in draft.accounts if each.trace.rank_memory), ()
        ),
        output_dir=setup.output_dir or group.output_dir or group.output_folder,
        owner=main.source.file.owner,
        script=setup.script,
        git_commit=setup.git_commit,
        times_estimated=times_estimated,
        steps_estimated=any(draft.steps_estimated and draft.series for draft in drafts),
    )


def _drafts(group: Group) -> list[LaunchDraft]:
    history, setup = group.history, settings.setup_of(group)
    state, yardstick = history.main if history else None, best_counted(group.launches)
    drafts = [draft_of(launch, state, yardstick, setup) for launch in group.launches]
    drafts = in_order([draft for draft in drafts if outcomes.is_launch(draft)])
    saved = {folder.step for folder in group.folders}
    if history:
        saved |= {*history.checkpoint_steps, *epoch_saves(setup.params, history.main.trace.series)}
    interval = save_interval(settings.setup_of(group, [draft.setup for draft in drafts]).params)
    survival.find_resumes(drafts, saved, interval)
    if history:
        drafts = with_history(drafts, history, saved, interval)
    survival.abandon(drafts)
    return drafts


def _add_results(draft: LaunchDraft, companions: Sequence[Source]) -> None:
    """Results add the keys that the last step lacks, unless they contradict it and so are another training's."""
    last = draft.last or 0
    in_files = [each.companion.results for each in reversed(companions) if each.companion]
    for results in (*in_files, *(account.trace.results for account in draft.accounts)):
        logged = {key: draft.series[key].at(last) for key in results if key in draft.series}
        runtime = logged.get("train_runtime")
        if runtime is None or abs(runtime - results["train_runtime"]) <= draft.rounding.relative * runtime + 1e-3:
            added = {key: Series.of([last], [value]) for key, value in results.items() if logged.get(key) is None}
            draft.series = overlay(draft.series, added, same_events=True)


def _launches(drafts: Sequence[LaunchDraft], verdicts: Sequence[outcomes.Verdict], setup: Setup) -> tuple[Launch, ...]:
    launches: list[Launch] = []
    seen: Counter[str] = Counter()
    for draft, (outcome, failure), own in zip(drafts, verdicts, settings.launch_settings(drafts, setup), strict=True):
        point = _first_point(draft)
        launches.append(
            Launch(
                number=len(launches) + 1,
                outcome=outcome,
                started=draft.started or 0,
                ended=draft.ended or 0,
                series=draft.series,
                digest=fingerprints.digest(point, seen[point]),
                first_step=draft.start,
                last_step=draft.last,
                resumed_from=draft.resumed_from if draft.resumed else None,
                abandoned_after=draft.abandoned_after,
                failure=failure,
                job_id=draft.setup.job_id,
                settings=own,
                paths=tuple(dict.fromkeys(account.path for account in draft.accounts)),
            )
        )
        seen[point] += 1
    return tuple(launches)


def _first_point(draft: LaunchDraft) -> str:
    """From the console, if any: it is a launch's first file, so later ones leave its identity alone."""
    logging = sorted(
        (account for account in draft.accounts if account.digest), key=lambda each: each.folder is not None
    )
    return fingerprints.first_point(logging[0].rows if logging else draft.series)
