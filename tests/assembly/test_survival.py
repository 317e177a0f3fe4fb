"""What survives a resume."""

from hypothesis import given, settings
from hypothesis import strategies as st

from importer.model import Cause, Evidence, Outcome, Resume, Rounding, Series, Setup
from tests.support.accounts import checkpoint, curve, launch, log, losses, only, state


def resumed(step, last, seed, **fields):
    return launch(losses(step + 10, last, seed), resumed=True, resumed_from=step, **fields)


def test_a_resume_abandons_later_points_even_those_that_it_does_not_reach():
    training = only(log("train.log", launch(losses(10, 180)), resumed(100, 120, 1)))
    assert curve(training) == losses(10, 100) | losses(110, 120, 1)
    assert curve(training.launches[0]) == losses(10, 180)
    assert (training.last_step, training.resumes) == (120, (Resume(100, Evidence.LOGGED),))


def test_a_resume_with_nothing_to_abandon_is_no_rollback():
    assert not only(log("train.log", launch(losses(10, 100)), resumed(100, 200, 1))).rolled_back


def test_a_launch_that_completes_no_step_abandons_nothing():
    retry = launch(resumed=True, resumed_from=100, cause=Cause.CUDA_OOM)
    assert curve(only(log("train.log", launch(losses(10, 180)), retry))) == losses(10, 180)


def test_the_later_launch_wins_at_the_step_that_it_resumed_from():
    first = launch(losses(10, 150), series={"eval_loss": Series.of([100], [1.0])})
    second = launch(losses(110, 200, 1), series={"eval_loss": Series.of([100], [2.0])})
    training = only(log("train.log", first, second))
    assert curve(training, "eval_loss") == {100: 2.0}
    assert curve(training) == losses(10, 100) | losses(110, 200, 1)


def test_going_back_to_the_first_launchs_later_checkpoint_abandons_the_second_launch():
    training = only(log("train.log", launch(losses(10, 320)), resumed(100, 130, 1), resumed(300, 400, 2)))
    assert curve(training) == losses(10, 300) | losses(310, 400, 2)


def test_a_state_mends_rounding_and_gives_the_points_that_a_buffer_lost():
    exact = losses(10, 100)
    printed = {step: round(value, 2) for step, value in exact.items() if step <= 60}
    console = log("train.log", launch(printed, last_step=105, rounding=Rounding(absolute=0.005)))
    assert curve(only(checkpoint("out", 100, exact), console)) == exact


def test_a_state_that_a_resume_went_behind_is_abandoned_too():
    first = losses(10, 230)
    console = log("train.log", launch(first), resumed(100, 130, 1), minute=5)
    training = only(checkpoint("out", 100, first), checkpoint("out", 200, first), console)
    assert curve(training) == losses(10, 100) | losses(110, 130, 1)


def test_a_state_beyond_a_failed_log_shows_a_launch_whose_log_is_lost():
    final = losses(10, 100) | losses(110, 1000, 1)
    training = only(state("out/trainer_state.json", final), log("1.log", launch(losses(10, 130), cause=Cause.TIMEOUT)))
    assert curve(training) == final
    assert [each.outcome for each in training.launches] == [Outcome.KILLED, Outcome.FINISHED]
    assert curve(training.launches[0]) == losses(10, 130)


def test_a_state_gives_the_start_when_only_the_last_log_is_left():
    final = losses(10, 100) | losses(110, 1000, 1)
    training = only(state("out/trainer_state.json", final), log("2.log", resumed(100, 1000, 1)))
    assert (curve(training), len(training.launches)) == (final, 2)


def test_launches_that_replay_the_same_values_have_distinct_digests():
    training = only(log("train.log", launch(losses(10, 130)), resumed(100, 130, 0), resumed(100, 200, 0)))
    assert len({each.digest for each in training.launches}) == 3


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(2, 25), min_size=1, max_size=5), st.booleans(), st.booleans(), st.booleans())
def test_any_chain_of_crashes_leaves_what_the_last_launch_built_on(lengths, one_file, with_state, says_so):
    history, traces, saved, latest = {}, [], 0, None
    for seed, length in enumerate([10 + lengths[0], *lengths[1:]]):
        own = losses(saved + 10, saved + 10 * length, seed)
        told = {"resumed": True, "resumed_from": saved} if says_so and saved else {}
        traces.append(launch(own, minute=10 * seed, setup=Setup(output_dir="out"), cause=Cause.PREEMPTED, **told))
        history = {step: value for step, value in history.items() if step <= saved} | own
        if max(own) // 100 * 100 > saved:
            saved = max(own) // 100 * 100
            latest = checkpoint("out", saved, history, minute=10 * seed + 5, max_steps=5000)
    logs = [log("train.log", *traces)] if one_file else [log(f"{9 - at}.log", each) for at, each in enumerate(traces)]
    training = only(*logs, *([latest] if with_state else []))
    assert curve(training) == history
    assert [curve(each) for each in training.launches] == [curve(each) for each in traces]
