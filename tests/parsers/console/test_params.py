"""The settings that a program prints before it trains."""

import io
import re

import pytest

from importer.model import File
from importer.parsers import ParseOptions, parse
from tests.support.consoles import Console
from tests.support.formats import read

TRAINING = Console(total=20).launch().text
ARGUMENTS = "INFO Training/evaluation parameters TrainingArguments(\n_n_gpu=1,\n{})\n"

DUMPS = {
    "TrainingArguments": (
        ARGUMENTS.format("lr_scheduler_type=SchedulerType.COSINE,\nseed=42,\n"),
        {"lr_scheduler_type": "cosine", "seed": "42"},
    ),
    "TrainingArguments on one line": ("TrainingArguments(seed=42, fp16=True)\n", {"seed": "42", "fp16": "True"}),
    "a model's config": (
        'Model config GPT2Config {\n  "n_layer": 2,\n  "pad": null\n}\n',
        {"n_layer": "2", "pad": "None"},
    ),
    "argparse": ("Namespace(lr=0.1, data='a, b', sizes=[1, 2])\n", {"lr": "0.1", "data": "a, b", "sizes": "[1, 2]"}),
    "a list under a heading": ("Arguments:\n  lr: 0.1\n  model = gpt2\nLoading...\n", {"lr": "0.1", "model": "gpt2"}),
    "a dump that is cut off": ("TrainingArguments(\nseed=42,\n", {}),
}


def setup_of(head):
    return read(head + TRAINING).traces[-1].setup


@pytest.mark.parametrize("dump", DUMPS)
def test_a_dump_gives_params(dump):
    text, params = DUMPS[dump]
    assert setup_of(text).params == params


def test_a_dump_is_never_run(tmp_path):
    call = f"open({str(tmp_path / 'made')!r}, 'w')"
    assert setup_of(f"Namespace(log={call})\n").params == {"log": call}
    assert not (tmp_path / "made").exists()


def test_a_secret_in_a_dump_is_redacted():
    assert "hunter2" not in str(setup_of(ARGUMENTS.format("hub_token=hunter2,\nseed=42,\n")).params)


def test_a_command_line_names_the_script_the_folder_and_the_run():
    setup = setup_of("+ torchrun --nproc_per_node 2 src/train.py --output_dir runs/a --run_name first\n")
    assert (setup.script, setup.output_dir, setup.run_name) == ("src/train.py", "runs/a", "first")


def test_deepspeed_names_the_script():
    assert setup_of("[INFO] [runner.py:610:main] cmd = python -m deepspeed.launcher.launch sft.py\n").script == "sft.py"


@pytest.mark.parametrize(("printed", "name"), [("baseline", "baseline"), ("brisk-river-7", None), ("runs/a", None)])
def test_only_a_name_that_someone_chose_is_taken_from_wandb(printed, name):
    assert setup_of(f"wandb: Syncing run {printed}\n").run_name == name


def test_a_users_pattern_picks_params_out_of_prose():
    log = f"Loading model: tiny-gpt on wiki\n{TRAINING}".encode()
    options = ParseOptions(param_patterns=(re.compile(r"model: (?P<model>\S+) on (?P<dataset>\S+)"),))
    source = parse(File("/archive/train.log", len(log), 0), io.BytesIO(log), options).source
    assert source.traces[0].setup.params == {"model": "tiny-gpt", "dataset": "wiki"}
    assert source.notes == ("param patterns matched: dataset, model",)
