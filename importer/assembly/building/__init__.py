"""A group -> its training: launches in order, the surviving history, times, outcome and checkpoints."""

from collections import Counter
from collections.abc import Sequence

from importer.assembly import fingerprints
from importer.assembly.building import clock, outcomes, settings, survival
from importer.assembly.building.checkpoints import best_of, checkpoints_of
from importer.assembly.building.legs import Leg, leg_of
from importer.assembly.building.merging import overlay
from importer.assembly.building.ordering import in_order
from importer.assembly.building.states import with_history
from importer.assembly.groups import Group
from importer.assembly.saving import save_interval
from importer.model import EXACT, Launch, Outcome, Resume, Series, Setup, Training

__all__ = ["build"]


def build(group: Group) -> Training:
    legs = _legs(group)
    setup = settings.setup_of(group, [leg.setup for leg in sorted(legs, key=lambda leg: leg.start is not None)])
    verdicts = outcomes.verdicts(legs, setup)
    outcome, failure = outcomes.training_verdict(legs, verdicts)
    stepped = [leg for leg in legs if leg.start is not None]
    if outcome is Outcome.FINISHED and stepped:
        _add_results(stepped[-1], group)
    times_estimated = clock.wind(legs)
    series = survival.surviving(legs)
    launches = _launches(legs, verdicts, setup)
    best, params, main = best_of(group, series, setup), settings.params_of(setup), group.main
    rounding = EXACT
    for leg in legs:
        rounding |= leg.rounding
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
        resumes=tuple(dict.fromkeys(Resume(leg.resumed_from, leg.evidence) for leg in stepped if leg.resumed)),
        forked_from=(group.history.forked_from if group.history else None) or group.forked_from,
        failure=failure,
        followed=any(account.followed for account in legs[-1].accounts),
        last_step=stepped[-1].last if stepped else None,
        planned_steps=(stepped[-1].setup.planned_steps if stepped else None) or setup.planned_steps,
        diverged_at=outcomes.diverged_at(series),
        best=best,
        checkpoints=checkpoints_of(group, legs, series, setup, best),
        rank_memory=next(
            (each.trace.rank_memory for leg in legs[::-1] for each in leg.accounts if each.trace.rank_memory), ()
        ),
        output_dir=setup.output_dir or group.output_dir or group.output_folder,
        owner=main.source.file.owner,
        script=setup.script,
        git_commit=setup.git_commit,
        times_estimated=times_estimated,
        steps_estimated=any(leg.steps_estimated and leg.series for leg in legs),
    )


def _legs(group: Group) -> list[Leg]:
    history, setup = group.history, settings.setup_of(group)
    legs = [leg_of(attempt, history.main if history else None, setup) for attempt in group.attempts]
    legs = in_order([leg for leg in legs if outcomes.is_launch(leg)])
    saved = {*(folder.step for folder in group.folders), *(history.checkpoint_steps if history else ())}
    interval = save_interval(settings.setup_of(group, [leg.setup for leg in legs]).params if legs else setup.params)
    survival.find_resumes(legs, saved, interval)
    if history:
        legs = with_history(legs, history, saved, interval)
    survival.abandon(legs)
    return legs


def _add_results(leg: Leg, group: Group) -> None:
    """Results files add the keys that the last step lacks, unless they contradict it and so are another training's."""
    last = leg.last or 0
    for results in (each.companion.results for each in reversed(group.companions) if each.companion):
        logged = {key: leg.series[key].at(last) for key in results if key in leg.series}
        runtime = logged.get("train_runtime")
        if runtime is None or abs(runtime - results["train_runtime"]) <= leg.rounding.relative * runtime + 1e-3:
            added = {key: Series.of([last], [value]) for key, value in results.items() if logged.get(key) is None}
            leg.series = overlay(leg.series, added, same_events=True)


def _launches(legs: Sequence[Leg], verdicts: Sequence[outcomes.Verdict], setup: Setup) -> tuple[Launch, ...]:
    launches: list[Launch] = []
    seen: Counter[str] = Counter()
    for leg, (outcome, failure), own in zip(legs, verdicts, settings.launch_settings(legs, setup), strict=True):
        point = _first_point(leg)
        launches.append(
            Launch(
                number=len(launches) + 1,
                outcome=outcome,
                started=leg.started or 0,
                ended=leg.ended or 0,
                series=leg.series,
                digest=fingerprints.digest(point, seen[point]),
                first_step=leg.start,
                last_step=leg.last,
                resumed_from=leg.resumed_from if leg.resumed else None,
                abandoned_after=leg.abandoned_after,
                failure=failure,
                job_id=leg.setup.job_id,
                settings=own,
                paths=tuple(dict.fromkeys(account.path for account in leg.accounts)),
            )
        )
        seen[point] += 1
    return tuple(launches)


def _first_point(leg: Leg) -> str:
    """From the console, if any: it is a launch's first file, so later ones leave its identity alone."""
    logging = sorted((account for account in leg.accounts if account.digest), key=lambda each: each.folder is not None)
    return fingerprints.first_point(logging[0].rows if logging else leg.series)
