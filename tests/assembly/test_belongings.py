"""A training's name, params and checkpoints."""

import pytest

from importer import assembly
from importer.model import Best, Precedence, Save, Setup
from tests.support.accounts import assemble, checkpoint, companion, curve, folder, launch, log, losses, only, state

POINTS = losses(10, 1000)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (log("a.log", launch(POINTS, setup=Setup(run_name="sweep-3", output_dir="out"))), "sweep-3"),
        (log("a.log", launch(POINTS, setup=Setup(run_name="./runs/x/", output_dir="./runs/x/"))), "x"),
        (checkpoint("runs/x", 100, POINTS), "x"),
        (state("a.txt", POINTS, best_model_checkpoint=r"C:\work\whisper\checkpoint-100"), "whisper"),
        (log("train.log.gz", launch(POINTS)), "train.log"),
    ],
)
def test_the_name(source, name):
    assert only(source).name == name


def test_training_arguments_beat_the_model_and_replace_the_states_stand_ins():
    arguments = companion("out/checkpoint-100/training_args.bin", Precedence.TRAINING_ARGUMENTS, max_steps="-1", x="2")
    model = companion("out/checkpoint-100/config.json", Precedence.MODEL, x="1", layers="4")
    training = only(checkpoint("out", 100, POINTS), arguments, model)
    assert (training.params, training.provisional_params) == ({"max_steps": "-1", "x": "2", "layers": "4"}, set())
    assert only(checkpoint("out", 100, POINTS)).provisional_params == {"max_steps", "save_steps"}


def test_each_training_of_a_reused_folder_has_the_arguments_of_its_own_checkpoints():
    trainings = assemble(
        checkpoint("out", 100, losses(10, 100, seed=1)),
        checkpoint("out", 200, POINTS),
        *(companion(f"out/checkpoint-{step}/args.json", seed=str(step)) for step in (100, 200)),
    )
    assert [each.params["seed"] for each in trainings] == ["100", "200"]


def test_settings_in_a_flat_folder_go_by_name_or_to_nobody():
    sources = [log("summary_base.csv", launch(POINTS)), log("summary_large.csv", launch(losses(10, 90, seed=1)))]
    sources += [companion("args_large.yaml", size="large"), companion("config.yaml", size="?")]
    assert [each.params for each in assemble(*sources)] == [{}, {"size": "large"}]
    assert [omission.path for omission in assembly.group(sources).omissions] == ["/archive/config.yaml"]


def test_settings_of_a_launch_stay_out_of_the_params():
    first = launch(losses(10, 100), setup=Setup({"seed": "1", "master_port": "1", "resume_from_checkpoint": "None"}))
    second = launch(losses(110, 200), setup=Setup({"seed": "1", "master_port": "2", "resume_from_checkpoint": "c"}))
    training = only(log("train.log", first, second))
    assert training.params == {"seed": "1"}
    assert [each.settings for each in training.launches] == [
        {"master_port": "1"},
        {"master_port": "2", "resume_from_checkpoint": "c"},
    ]


@pytest.mark.parametrize(("runtime", "added"), [(9.0, {1000: 0.5}), (77.0, {})])
def test_results_are_added_unless_they_are_another_trainings(runtime, added):
    results = companion("out/all_results.json", results={"train_runtime": runtime, "eval_f1": 0.5})
    assert curve(only(state("out/trainer_state.json", POINTS, runtime=9.0), results), "eval_f1") == added


def test_the_best_metric_is_found_by_its_value():
    rows = [{"step": 100, "eval_loss": 0.9, "eval_wer": 0.3}, {"step": 200, "eval_loss": 0.8, "eval_wer": 0.4}]
    source = checkpoint("out", 200, POINTS, extra=rows, best_metric=0.3, best_model_checkpoint="out/checkpoint-100")
    training = only(source, folders=[folder("out/checkpoint-200")])
    assert training.best == Best(100, 0.3, "eval_wer", "out/checkpoint-100")
    rotated, kept = training.checkpoints
    assert (rotated.best, rotated.on_disk, rotated.metrics["eval_wer"]) == (True, False, 0.3)
    assert (kept.best, kept.on_disk, kept.size) == (False, True, 1000)


@pytest.mark.parametrize(
    ("names", "resumable"),
    [
        (("optimizer.pt", "scheduler.pt"), True),
        (("model.safetensors",), False),
        (("optimizer.pt",), False),
        (("optimizer_0/__0_0.distcp", "scheduler.pt"), True),
        (("global_step100/zero_pp_rank_0_optim_states.pt", "global_step100/mp_rank_00_model_states.pt"), True),
    ],
)
def test_a_trainer_checkpoint_resumes_with_its_optimizer_and_scheduler(names, resumable):
    folders = [folder("out/checkpoint-100", "trainer_state.json", *names)]
    assert only(checkpoint("out", 100, POINTS), folders=folders).checkpoints[0].resumable is resumable


def test_a_megatron_checkpoint_past_the_marker_is_half_written():
    console = log("logs/1.out", launch(POINTS, setup=Setup(output_dir="/gpfs/ckpt/gpt"), saves=(Save(300),)))
    folders = [folder(f"ckpt/gpt/iter_{step:07}", "mp_rank_00/model_optim_rng.pt") for step in (600, 900)]
    marker = companion("ckpt/gpt/latest_checkpointed_iteration.txt", latest_checkpoint=600)
    training = only(console, marker, folders=folders)
    assert [(each.step, each.on_disk, each.resumable) for each in training.checkpoints] == [
        (300, False, None),
        (600, True, True),
        (900, True, False),
    ]


def test_checkpoints_are_found_beside_an_event_folder_of_the_same_name():
    events = log("tb/gpt/events", launch(losses(10, 100), setup=Setup(output_dir="/scratch/ckpt/gpt")), folder="tb/gpt")
    training = only(events, folders=[folder("ckpt/gpt/iter_0000100")])
    assert [each.on_disk for each in training.checkpoints] == [True]
