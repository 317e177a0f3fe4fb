"""Which logs are one launch, and which launches are one training."""

from dataclasses import replace

import pytest

from importer.model import Cause, Ending, Outcome, Precedence, Rounding, Save, Series, Setup
from tests.support.accounts import (
    assemble,
    checkpoint,
    companion,
    curve,
    files_of,
    folder,
    launch,
    log,
    losses,
    only,
    state,
)

FIRST = losses(10, 1000)


def writing_to(folder, **settings):
    return Setup(output_dir=folder, **settings)


def test_a_log_far_away_joins_the_state_whose_values_it_repeats():
    training = only(checkpoint("models/out", 100, FIRST), log("slurm/2021/7.out", launch(losses(10, 130))))
    assert (training.name, training.last_step) == ("out", 130)


def test_a_log_without_values_joins_the_folder_that_it_names_on_another_machine():
    lost = launch(first_step=1, last_step=130, setup=writing_to("/scratch/team/runs/b"))
    a, b = assemble(
        checkpoint("runs/a", 100, losses(10, 100, 7)), checkpoint("runs/b", 100, FIRST), log("x/1.out", lost)
    )
    assert (a.last_step, b.last_step) == (100, 130)


def test_a_common_folder_name_in_another_project_is_not_the_named_folder():
    lost = launch(first_step=1, last_step=130, setup=writing_to("out"))
    assert len(assemble(checkpoint("other/out", 100, FIRST), log("project/train.log", lost))) == 2


def test_a_log_that_names_the_folder_but_contradicts_its_state_is_another_training():
    earlier = launch(losses(10, 300, seed=3), setup=writing_to("out"))
    assert len(assemble(checkpoint("out", 100, FIRST), log("train.log", earlier))) == 2


def test_two_equal_starts_in_one_log_are_two_trainings():
    first, second = assemble(log("nohup.out", launch(losses(10, 50)), launch(losses(10, 50))))
    assert first.fingerprints != second.fingerprints


def test_of_two_starts_from_one_seed_the_state_goes_to_the_one_that_wrote_it():
    crashed, went_on = launch(losses(10, 50), cause=Cause.CUDA_OOM), launch(losses(10, 120))
    trainings = assemble(checkpoint("out", 100, FIRST), log("a.log", crashed), log("b.log", went_on))
    assert [files_of(each) for each in trainings] == [{"a.log"}, {"b.log", "out/checkpoint-100/trainer_state.json"}]


def test_a_copy_of_a_log_is_the_same_launch():
    training = only(log("train.log", launch(FIRST)), log("backup/train.log", launch(losses(10, 500))))
    assert (len(training.launches), training.last_step) == (1, 1000)


def test_equal_values_logged_on_other_days_are_two_trainings():
    assert (
        len(assemble(log("a/train.log", launch(FIRST, minute=0)), log("b/train.log", launch(FIRST, minute=5000)))) == 2
    )


def test_rank_logs_are_one_launch_whose_cause_beats_its_echo():
    training = only(
        log("logs/rank0.log", launch(losses(10, 50), cause=Cause.NCCL)),
        log("logs/rank1.log", launch(cause=Cause.CUDA_OOM, began_training=False)),
    )
    assert (len(training.launches), training.failure.cause) == (1, Cause.CUDA_OOM)


def test_the_ranks_of_adapters_are_no_ranks_of_a_launch():
    assert len(assemble(log("lora_rank8.log", launch(FIRST)), log("lora_rank16.log", launch(losses(10, 90, 2))))) == 2


def test_writers_of_other_keys_at_the_same_time_are_one_launch():
    def fit(minute, seed):
        return [
            log(f"fit/{part}/{seed}", launch(losses(0, 90, seed), key=key, minute=minute), folder="fit")
            for part, key in (("train", "loss"), ("validation", "val_loss"))
        ]

    assert [files_of(each) for each in assemble(*fit(0, 1), *fit(2, 2))] == [
        {"fit/train/1", "fit/validation/1"},
        {"fit/train/2", "fit/validation/2"},
    ]


def test_an_evaluation_after_training_is_no_resume():
    evaluated = log("out/2", launch({1000: 0.5}, key="eval_loss", minute=60), folder="out")
    training = only(log("out/1", launch(FIRST, minute=0), folder="out"), evaluated)
    assert (training.resumes, curve(training), curve(training, "eval_loss")) == ((), FIRST, {1000: 0.5})


def test_the_more_precise_source_gives_the_value_and_the_other_its_time():
    coarse = {step: round(value, 2) for step, value in FIRST.items()}
    console = log("run/train.log", launch(coarse, minute=3, rounding=Rounding(absolute=0.005)))
    training = only(console, log("run/table.csv", launch(FIRST), format="csv"))
    assert curve(training) == FIRST
    assert not training.times_estimated


def test_sources_that_count_from_zero_and_from_one_are_aligned():
    counted = losses(1, 30, every=1)
    table = log("run/table.csv", launch({step - 1: value for step, value in counted.items()}), format="csv")
    assert len(curve(only(table, log("run/events", launch(counted), format="events")))) == 30


def test_a_file_that_carries_on_a_siblings_steps_is_ordered_by_them_and_not_by_name():
    training = only(log("b.log", launch(losses(10, 130))), log("a.log", launch(losses(110, 200, seed=1))))
    assert curve(training) == losses(10, 100) | losses(110, 200, seed=1)


def test_a_resume_finds_its_own_start_among_others():
    high = {step: value + 5 for step, value in losses(10, 130, seed=2).items()}
    trainings = assemble(
        log("a.log", launch(high)),
        log("b.log", launch(losses(10, 130))),
        log("c.log", launch(losses(110, 200, seed=1))),
    )
    assert [files_of(each) for each in trainings] == [{"a.log"}, {"b.log", "c.log"}]


def test_a_late_start_does_not_join_a_neighbour_that_never_got_there():
    assert len(assemble(log("a.log", launch(losses(10, 130))), log("b.log", launch(losses(510, 600))))) == 2


@pytest.mark.parametrize(("saves", "count"), [((100,), 1), ((100, 200), 2)])
def test_a_resume_into_another_folder_is_a_fork_if_the_first_saved_again(saves, count):
    first = launch(losses(10, 230), setup=writing_to("runs/a"), saves=tuple(map(Save, saves)))
    second = launch(
        losses(110, 150, seed=1), setup=writing_to("runs/b"), resumed=True, resumed_checkpoint="runs/a/checkpoint-100"
    )
    trainings = assemble(log("1.log", first), log("2.log", second))
    assert [each.forked_from for each in trainings] == [None, "runs/a/checkpoint-100"][:count]


def test_a_launch_without_a_step_joins_the_folder_that_it_names():
    failed = launch(cause=Cause.CUDA_OOM, setup=writing_to("out"), resumed=True)
    training = only(checkpoint("out", 100, FIRST), log("retry.log", failed, minute=9))
    assert (training.outcome, len(training.launches), training.last_step) == (Outcome.FAILED, 2, 100)


def test_a_failed_start_after_a_finish_is_a_try_at_the_next_training():
    done = launch(losses(10, 50), ending=Ending.FINISHED)
    trainings = assemble(log("nohup.out", done, launch(cause=Cause.CUDA_OOM), launch(losses(10, 50, seed=1))))
    assert [len(each.launches) for each in trainings] == [1, 2]


@pytest.mark.parametrize(("began", "count"), [(True, 1), (False, 0)])
def test_a_lone_launch_without_a_step_is_a_run_only_if_it_began_training(began, count):
    assert len(assemble(log("a.log", launch(cause=Cause.EXCEPTION, began_training=began)))) == count


def test_evaluation_alone_makes_no_run():
    assert assemble(log("events", launch(series={"eval_loss": Series.of([0], [1.0])}))) == []


def test_the_config_joins_and_splits():
    stages = log("a/1.log", launch(losses(10, 130))), log("b/c/2.log", launch(losses(510, 600)))
    assert only(*stages, join=(("1.log", "2.log"),)).last_step == 600
    copies = state("a/trainer_state.json", FIRST), state("b/trainer_state.json", FIRST)
    assert len(assemble(*copies, split=("b",))) == 2


def test_a_summary_stands_in_only_for_a_missing_history():
    summary = replace(log("run/summary.json", launch({1000: 0.5}, key="best"), folder="run"), stands_in=True)
    assert set(only(summary).series) == {"best"}
    assert set(only(summary, log("run/history", launch(FIRST), folder="run")).series) == {"loss"}


def test_a_checkpoint_that_is_one_file_names_its_folder():
    first = launch(losses(10, 130), setup=writing_to("bert/base/"))
    second = launch(losses(510, 600), resumed=True, resumed_checkpoint="/day/1/bert/base/checkpoint_last.pt")
    assert only(log("a/1.log", first), log("b/c/2.log", second)).last_step == 600


def test_values_that_say_nothing_join_nothing():
    zeros = dict.fromkeys(FIRST, 0.0)
    sources = checkpoint("out", 100, zeros), log("a.log", launch(zeros)), log("b.csv", launch(zeros), format="csv")
    assert len(assemble(*sources)) == 3


def test_folders_that_end_alike_on_one_disk_are_different_folders():
    first = launch(losses(10, 130), setup=writing_to("/data/first/outputs/final"))
    other = launch(cause=Cause.CUDA_OOM, setup=writing_to("/data/second/outputs/final"))
    assert len(assemble(log("1.log", first), log("2.log", other))) == 2


def resumed(first, last, seed=0, **fields):
    return launch(losses(first, last, seed), resumed=True, resumed_from=first - 10, **fields)


def test_two_tries_from_one_checkpoint_both_find_the_launch_that_saved_it():
    logs = launch(losses(10, 130)), resumed(110, 150, 1), resumed(110, 300, 2)
    assert len(only(*(log(f"{number}.out", trace) for number, trace in enumerate(logs))).launches) == 3


def test_a_resume_from_an_older_checkpoint_that_finishes_is_the_last_launch():
    logs = launch(losses(10, 230)), resumed(110, 400, 1, ending=Ending.FINISHED), resumed(210, 280, 2)
    training = only(*(log(f"{number}.out", trace) for number, trace in enumerate(logs)))
    assert (training.outcome, curve(training)) == (Outcome.FINISHED, losses(10, 100) | losses(110, 400, 1))


def test_only_the_last_training_of_a_log_can_still_be_running():
    trainings = assemble(log("nohup.out", launch(losses(10, 50)), launch(losses(10, 50, 1))))
    assert [training.followed for training in trainings] == [True, False]


def events(folder, points, minute=0, **options):
    return log(
        f"{folder}/events-{minute}", launch(points, minute=minute, **options), format="tensorboard", folder=folder
    )


def test_event_folders_of_a_training_and_its_evaluation_are_one_run():
    training = only(events("fit/train", losses(0, 90)), events("fit/test", losses(0, 90, 1)))
    assert (training.name, curve(training), curve(training, "test/loss")) == ("fit", losses(0, 90), losses(0, 90, 1))


def test_a_folder_called_test_that_was_written_on_another_day_is_a_run_of_its_own():
    trainings = assemble(events("fit/train", losses(0, 90)), events("fit/test", losses(0, 90, 1), minute=2000))
    assert [list(training.series) for training in trainings] == [["loss"], ["loss"]]


def test_a_table_that_repeats_two_event_files_is_of_their_launch():
    training, validation = losses(0, 90), losses(0, 90, 1)
    table = launch(training, series=launch(validation, key="val_loss").series)
    logs = events("fit/logs", training), events("fit/logs", validation, minute=1, key="val_loss")
    assert len(only(log("fit/history.csv", table, format="csv"), *logs).launches) == 1


def test_a_start_whose_every_value_was_abandoned_still_began_the_history():
    replayed = losses(50, 200, 1, every=50)
    start, again = launch({50: 9.0}, first_step=1, last_step=70), launch(replayed, first_step=21, resumed=True)
    training = only(log("train.log", start, again), checkpoint("out", 200, replayed, save_steps=20))
    assert [curve(each) for each in training.launches] == [{50: 9.0}, replayed]


def test_a_training_that_saves_each_epoch_resumes_from_the_end_of_one():
    points = losses(10, 400)
    epochs = [{"step": step, "epoch": step / 130} for step in points]
    training = only(
        log("train.log", launch(losses(10, 280)), launch(losses(270, 400))),
        state("out/trainer_state.json", points, extra=epochs),
        companion("out/training_args.bin", Precedence.TRAINING_ARGUMENTS, save_strategy="epoch"),
    )
    assert (training.resumes[0].step, [each.step for each in training.checkpoints]) == (260, [130, 260, 390])


def test_a_node_whose_log_shows_more_launches_ends_with_the_others_last():
    stepless = [launch(resumed=step > 0, resumed_from=step or None) for step in (0, 20, 100)]
    stepped = launch(losses(10, 120)), launch(losses(110, 200, 1))
    training = only(log("node0.out", *stepless), log("node1.out", *stepped))
    assert curve(training) == losses(10, 100) | losses(110, 200, 1)


def test_a_later_event_file_stays_with_a_log_that_shows_no_restart():
    console = log("train.log", launch(losses(10, 200), setup=writing_to("ckpt"), ending=Ending.FINISHED))
    files = events("tb", losses(10, 100)), events("tb", losses(110, 200), minute=9)
    assert curve(only(console, *files, folders=[folder("ckpt/iter_0000200")])) == losses(10, 200)


def test_launches_are_ordered_by_their_times_before_their_steps():
    logs = launch(losses(10, 150), minute=0), resumed(110, 250, 1, minute=10), resumed(110, 130, 2, minute=20)
    training = only(*(log(f"{9 - number}.out", trace) for number, trace in enumerate(logs)))
    assert curve(training) == losses(10, 100) | losses(110, 130, 2)


def test_launches_of_one_log_keep_its_order():
    training = only(log("train.log", launch(losses(10, 150)), resumed(110, 250, 1), resumed(110, 130, 2)))
    assert curve(training) == losses(10, 100) | losses(110, 130, 2)


def test_a_resume_abandons_the_later_points_of_every_earlier_launch():
    training = only(log("train.log", launch(losses(10, 250)), resumed(210, 280, 1), resumed(110, 130, 2)))
    assert curve(training) == losses(10, 100) | losses(110, 130, 2)


def test_a_checkpoint_of_an_abandoned_branch_is_not_listed():
    first = launch(losses(10, 250), saves=(Save(100), Save(200)))
    assert [each.step for each in only(log("train.log", first, resumed(110, 130, 1))).checkpoints] == [100]


def test_a_summary_gives_way_to_a_console_copy_where_the_history_is_gone():
    copies = log("run/output.log", launch(FIRST), folder="run"), log("run/summary.json", launch({9: 1.0}), folder="run")
    training = only(*(replace(each, stands_in=True) for each in copies))
    assert (curve(training), training.resumes) == (FIRST, ())


def test_one_rounded_loss_and_a_sweeps_learning_rate_make_no_copy():
    def console(name, seed):
        row = resumed(110, 110, rounding=Rounding(5e-4), series={"learning_rate": Series.of([110], [1.234e-4])})
        return log(f"{name}/train.log", launch(losses(10, 100, seed)), row)

    assert [len(each.launches) for each in assemble(console("a", 1), console("b", 2))] == [2, 2]


def test_a_log_that_carries_on_the_steps_at_another_level_is_another_training():
    doubled = {step: 2 * value for step, value in losses(110, 200).items()}
    assert len(assemble(log("a.log", launch(losses(10, 100))), log("b.log", launch(doubled)))) == 2


def version(number, points):
    return log(
        f"vae/lightning_logs/version_{number}/metrics.csv",
        launch(points),
        folder=f"vae/lightning_logs/version_{number}",
    )


def test_a_late_start_carries_on_the_version_that_broke_off_and_not_one_that_went_as_far():
    whole, broken, late = version(0, losses(10, 400)), version(1, losses(10, 250, 1)), version(2, losses(210, 400))
    trainings = assemble(whole, broken, late)
    assert [(each.name, len(each.launches)) for each in trainings] == [("vae/version_0", 1), ("vae/version_1", 2)]


def test_a_late_start_carries_on_the_version_with_its_settings():
    sources = version(0, losses(10, 250)), version(1, losses(10, 250, 1)), version(2, losses(210, 400))
    settings = (companion(f"vae/lightning_logs/version_{at}/hparams.yaml", lr=lr) for at, lr in enumerate("122"))
    assert [len(each.launches) for each in assemble(*sources, *settings)] == [1, 2]


@pytest.mark.parametrize(("first", "plan", "count"), [(130, 1000, 1), (130, 900, 2), (400, 1000, 2)])
def test_the_rest_of_a_rotated_log_carries_on_the_checkpoint_before_it(first, plan, count):
    rest = launch(losses(first, first + 40), setup=Setup(planned_steps=plan))
    assert len(assemble(checkpoint("out", 100, FIRST), log("train.log", rest))) == count
