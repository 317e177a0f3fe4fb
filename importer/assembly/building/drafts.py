"""A draft is a launch while its training is being built: all of its accounts merged into one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace

from importer.assembly import paths
from importer.assembly.accounts import Account
from importer.assembly.building.merging import overlay, shifted, without_empty
from importer.assembly.comparison import agreement
from importer.assembly.console import place
from importer.assembly.groups import LaunchFiles
from importer.assembly.outlines import outline_of
from importer.model import EXACT, Cause, Ending, Evidence, Failure, Metrics, Rounding, Save, Series, Setup, Trace

# What the other ranks report when one of them dies.
_ECHOES = (Cause.INTERRUPTED, Cause.NCCL)


@dataclass(eq=False)
class LaunchDraft:
    accounts: Sequence[Account]  # Empty for a launch that only a state tells of.
    modified: int
    series: Metrics = field(default_factory=dict)
    rounding: Rounding = EXACT
    setup: Setup = field(default_factory=Setup)
    start: int | None = None  # The first step that it is seen to complete.
    last: int | None = None
    interval: int = 0
    first_logged: int | None = None
    last_is_certain: bool = True  # False if only its values show how far it got: a buffer may have swallowed more.
    steps_estimated: bool = False
    counts_epochs: bool = False
    resumed: bool = False
    resumed_from: int | None = None
    evidence: Evidence = Evidence.LOGGED
    abandoned_after: int | None = None
    ending: Ending = Ending.UNTOLD
    failure: Failure | None = None
    saves: tuple[Save, ...] = ()
    started: int | None = None
    ended: int | None = None
    elapsed: Series | None = None

    @property
    def stepped(self) -> bool:
        """Whether it completed a step."""
        return self.start is not None

    @property
    def base(self) -> int:
        """The last step that it took over from earlier launches."""
        return self.resumed_from if self.resumed_from is not None else (self.start or 0) - 1


def best_counted(launches: Sequence[LaunchFiles]) -> Account | None:
    """The account whose steps are surest. Launches that must estimate theirs do it on its scale."""
    accounts = [account for launch in launches for account in launch.accounts if "epoch" in account.outline.keys]

    def sureness(account: Account) -> tuple[bool, bool, bool]:
        trace = account.trace
        return not trace.steps_estimated, trace.ending is Ending.FINISHED, not account.outline.starts_late

    return max(accounts, key=sureness, default=None)


def draft_of(launch: LaunchFiles, state: Account | None, yardstick: Account | None, setup: Setup) -> LaunchDraft:
    traces = _aligned(launch.accounts, state, yardstick, setup)
    first = traces[0]
    series: Metrics = {}
    surest_first = sorted(traces, key=lambda each: (each.steps_estimated, each.rounding.coarseness))
    for trace in reversed(surest_first):
        series = overlay(_not_guessed_again(series, trace, traces), trace.series, same_events=True)
    outlines = [outline_of(trace) for trace in traces]
    endings = {trace.ending for trace in traces}
    checkpoint = paths.checkpoint_step(launch.resumed_checkpoint or "") if launch.resumed else None
    rounding = EXACT
    for trace in traces:
        rounding |= trace.rounding
    return LaunchDraft(
        launch.accounts,
        max(account.modified for account in launch.accounts),
        series,
        rounding,
        merged_setup(reversed([trace.setup for trace in traces])),
        start=min(known((*(outline.start for outline in outlines), 1 if launch.fresh else None)), default=None),
        last=max(known(trace.last_step for trace in traces), default=None),
        interval=outlines[0].interval,
        first_logged=outlines[0].first_logged,
        last_is_certain=not all(trace.steps_estimated for trace in traces),
        steps_estimated=first.steps_estimated,
        counts_epochs=first.counts_epochs,
        resumed=bool(launch.resumed),
        resumed_from=next(iter(known(trace.resumed_from for trace in traces)), checkpoint),
        ending=next(ending for ending in Ending if ending in endings),
        failure=_root_cause([trace.failure for trace in traces if trace.failure]),
        saves=tuple(save for trace in traces for save in trace.saves),
        started=min(known(trace.started for trace in traces), default=None),
        ended=max(known(trace.ended for trace in traces), default=None),
        elapsed=next((trace.elapsed for trace in traces if trace.elapsed), None),
    )


def _aligned(
    accounts: Sequence[Account], state: Account | None, yardstick: Account | None, setup: Setup
) -> list[Trace]:
    """Each account's trace, with its steps counted as the state counts them, else as the first account does."""
    reference = accounts[0]
    counted = state or next((each for each in accounts if each.outline.keys and not each.trace.unplaced), None)
    common_shift = agreement(reference, state).shift if state else 0
    traces = []
    for account in accounts:
        trace = account.trace
        if trace.unplaced:
            guide = counted or (yardstick if trace.steps_estimated and yardstick is not account else None)
            trace = place(trace, guide.trace if guide else None, merged_setup((setup, trace.setup)))
        elif shift := common_shift + (agreement(account, reference).shift if account is not reference else 0):
            first, last = (None if step is None else step + shift for step in (trace.first_step, trace.last_step))
            trace = replace(trace, series=shifted(trace.series, shift), first_step=first, last_step=last)
        traces.append(trace)
    return traces


def _not_guessed_again(series: Metrics, trace: Trace, traces: list[Trace]) -> Metrics:
    """Points at estimated steps make way for a source that logged the same keys and stretch with steps."""
    if trace.steps_estimated or not any(each.steps_estimated for each in traces):
        return series
    sure = {key for each in traces if not each.steps_estimated and each is not trace for key in each.series}
    return without_empty(
        (key, points if key in sure or key not in trace.series else _outside(points, trace.series[key]))
        for key, points in series.items()
    )


def _outside(points: Series, other: Series) -> Series:
    return points[(points.steps < other.steps[0]) | (points.steps > other.steps[-1])]


def _root_cause(failures: list[Failure]) -> Failure | None:
    return min(
        failures, key=lambda each: _ECHOES[::-1].index(each.cause) if each.cause in _ECHOES else -1, default=None
    )


def merged_setup(setups: Iterable[Setup]) -> Setup:
    """Later ones win."""
    merged = Setup()
    for setup in setups:
        merged.params.update(setup.params)
        for name in _SINGLE_SETTINGS:
            if (value := getattr(setup, name)) is not None:
                setattr(merged, name, value)
    return merged


_SINGLE_SETTINGS = tuple(item.name for item in fields(Setup) if item.name != "params")


def known(values: Iterable[int | None]) -> list[int]:
    return [value for value in values if value is not None]
