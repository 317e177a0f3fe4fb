"""The lines that tell the story of a launch, as data.

A pattern is searched for in each line that holds one of its cues. Its named groups are facts about the launch:
`step` and `checkpoint` (or `iterations_in`, the folder of Megatron's checkpoints) of a save or a resume, the `first`
step, `output_dir`, `folder` (where the final model went), `run_name`, `total`, `epochs`, `logging_steps`, `job_id`,
`script` and `git_commit`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from importer.parsers.console.knowledge import dumps
from importer.parsers.console.tape import Sign

Dump = Callable[[str, Iterator[str]], Mapping[str, str]]
"""From the rest of the line and the lines after it to params."""


class Rule(NamedTuple):
    sign: Sign
    cues: tuple[str, ...]
    pattern: re.Pattern[str] | None
    dump: Dump | None


def _rule(sign: Sign, cues: str | tuple[str, ...], pattern: str | None = None, dump: Dump | None = None) -> Rule:
    return Rule(sign, (cues,) if isinstance(cues, str) else cues, re.compile(pattern) if pattern else None, dump)


_PATH = r"""[^\s'",)\]]{1,1000}"""
_CHECKPOINT = rf"(?P<checkpoint>(?:{_PATH}[/\\])?checkpoint-\d+)"
_STEP = r"[1-9]\d{0,14}"
_COUNT = r"\d[\d,]{0,20}"
_COMMAND = ("+ python", "+ torchrun", "+ deepspeed", "+ accelerate", "+ srun ")

RULES = (
    # Any launch
    _rule(Sign.SHELL, "nohup: "),  # The rest is in the user's language.
    _rule(Sign.COMMAND, _COMMAND, r"\s(?P<script>[^\s=]{1,300}\.py)\s.*--"),
    _rule(Sign.COMMAND, "] cmd = ", r"\s(?P<script>[^\s=]{1,300}\.py)(?:\s|$)"),  # DeepSpeed's launcher
    _rule(Sign.COMMAND, ("Setting OMP_NUM_THREADS environment", "were not passed to `accelerate launch`")),
    _rule(Sign.FACT, "--output_dir", rf"--output_dir[ =]['\"]?(?P<output_dir>(?!OUTPUT_DIR|\$){_PATH})"),
    _rule(Sign.FACT, "--run_name", rf"--run_name[ =]['\"]?(?P<run_name>(?!RUN_NAME|\$){_PATH})"),
    _rule(Sign.FACT, "--logging_steps", r"--logging_steps[ =](?P<logging_steps>\d{1,15})\b(?!\.)"),
    _rule(Sign.FACT, ": error: ", r"(?<![^\s\]])(?P<script>[\w.-]{1,200}\.py): error: "),
    _rule(Sign.FACT, ("SLURM_JOB_ID", "SLURM_JOBID"), r"SLURM_JOB_?ID ?[=:] ?(?P<job_id>\d+)"),
    _rule(Sign.FACT, ("*** JOB ", "*** STEP "), r"\*\*\* (?:JOB|STEP) (?P<job_id>\d+)"),
    _rule(
        Sign.FACT, ("it commit", "it hash"), r"\b[Gg]it (?:commit|hash)(?: hash)?:? +(?P<git_commit>[0-9a-f]{7,40})\b"
    ),
    # The names that W&B makes up, and the output folder that the Trainer hands it, are no names.
    _rule(Sign.FACT, "wandb: Syncing run ", r"Syncing run (?![a-z]+-[a-z]+-\d+$)(?P<run_name>[^/]+)$"),
    _rule(Sign.PARAMS, "Namespace(", r"Namespace(?=\(\w+=)", dumps.call),
    _rule(Sign.PARAMS, ("rguments:", "yperparameters:"), r"(?:[Aa]rguments|[Hh]yperparameters): *$", dumps.listing),
    _rule(Sign.FRAMEWORK, ("/torch/", "/transformers/", "\\torch\\", "\\transformers\\", "/deepspeed/", "/megatron/")),
    _rule(Sign.FRAMEWORK, ("[transformers] ", "Loading checkpoint shards", "Loading weights", "trainable params: ")),
    # The Trainer
    _rule(
        Sign.ARGUMENTS,
        ("Arguments(", "Config("),
        r"(?:TrainingArguments|(?:SFT|[A-Z]{1,3}[PT]O|Reward)Config)(?=\((?:$|\w+=))",
        dumps.trainer,
    ),
    _rule(Sign.PARAMS, "Model config ", r"Model config \w+ (?=\{$)", dumps.model_config),
    _rule(Sign.BANNER, "***** Running training *****"),
    _rule(Sign.FACT, "Num Epochs = ", rf"Num Epochs = (?P<epochs>{_COUNT})"),
    _rule(
        Sign.FACT,
        ("Total optimization steps = ", "Total steps = "),
        rf"Total (?:optimization )?steps = (?P<total>{_COUNT})",
    ),
    _rule(
        Sign.FACT,
        "resume_from_checkpoint",
        rf"resume_from_checkpoint['\"]?[ =:]+['\"]?{_CHECKPOINT}",
    ),
    _rule(
        Sign.RESUME,
        ("esuming from", "esuming training", "esume from", "esume training"),
        rf"[Rr]esum(?:e|ing) .{{0,40}}?(?<![^\s'\":]){_CHECKPOINT}",
    ),
    _rule(
        Sign.RESUME,
        ("Continuing training from global step", "Resuming training from checkpoint with epoch "),
        r"global step (?P<step>\d{1,15})",
    ),
    _rule(Sign.FACT, "Loading model from ", rf"(?:>>|\[transformers\]) +Loading model from {_CHECKPOINT}"),
    _rule(Sign.RESTORED, "keys in the checkpoint model loaded"),
    _rule(Sign.SAVE, "Saving model checkpoint to ", r"checkpoint to (?P<checkpoint>.*checkpoint-(?P<step>\d{1,15}))$"),
    _rule(Sign.SAVE, "Writing model shards: 100%"),
    _rule(
        Sign.FACT,
        ("Saving model checkpoint to ", "aving model to", "odel saved to"),
        rf" to:? (?P<folder>(?=\S*[/\\]|\S+$){_PATH})",
    ),
    _rule(Sign.RESULTS, " metrics *****", r"\*{5} (?!train )[\w-]+ metrics \*{5}$", dumps.results),
    _rule(Sign.FINISH, ("Training completed. Do not forget", "***** train metrics *****")),
    _rule(
        Sign.TRAINING,
        (
            "in _inner_training_loop",
            "in training_step",
            "is incompatible with gradient checkpointing",
            "`loss_type=None` was set",
            "Could not estimate the number of tokens",
            "find_unused_parameters=True was specified",
        ),
    ),
    _rule(
        Sign.INFERENCE, ("***** Running Prediction", "***** Running Evaluation", "in evaluation_loop", "in generate\n")
    ),
    # Megatron-LM and MindSpeed
    _rule(
        Sign.ARGUMENTS,
        ("- arguments -", " Arguments -"),
        r"-{8} (?!end of)(?:[\w-]+ )?[Aa]rguments -{8}",
        dumps.megatron,
    ),
    _rule(Sign.CLOCK, "] datetime: "),
    _rule(Sign.BANNER, "[before the start of training step]"),
    _rule(
        Sign.RESUME,
        "successfully loaded checkpoint from",
        rf"from (?P<iterations_in>{_PATH}).* at iteration +(?P<step>{_STEP})",
    ),
    _rule(
        Sign.FRESH, ("successfully loaded checkpoint from", "will start from random"), r"at iteration +0\b|from random"
    ),
    _rule(Sign.SAVE, "successfully saved checkpoint", rf"iteration +(?P<step>{_STEP}) to (?P<iterations_in>{_PATH})"),
    _rule(
        Sign.MEMORY,
        " iterations) memory (MB)",
        r"\[Rank (?P<rank>\d{1,15})\] \(after (?P<iteration>\d{1,15}) iterations\) memory \(MB\)",
        dumps.memory,
    ),
    _rule(Sign.FINISH, ("[after training is done]", "[exiting program at iteration ")),
    # fairseq
    _rule(Sign.ARGUMENTS, "{'_name': None, 'common': {", r"(?=\{'_name': None, 'common')", dumps.literal),
    _rule(
        Sign.RESUME,
        "oaded checkpoint ",
        rf"[Ll]oaded checkpoint (?P<checkpoint>{_PATH}) \(epoch \d+ @ (?P<step>{_STEP}) updates",
    ),
    _rule(Sign.FRESH, ("No existing checkpoint found", "no existing checkpoint found")),
    _rule(
        Sign.SAVE,
        "aved checkpoint ",
        rf"[Ss]aved checkpoint (?P<checkpoint>{_PATH}) \(epoch \d+ @ (?P<step>{_STEP}) updates",
    ),
    _rule(Sign.FINISH, "done training in "),
    # torchtitan
    _rule(Sign.COMMAND, "Starting job: "),
    _rule(Sign.FACT, ", total steps ", r"total steps (?P<total>\d{1,15})"),
    _rule(Sign.BANNER, "Training starts at step ", r"at step (?P<first>\d{1,15})"),
    _rule(Sign.FACT, "will be loaded from and saved to ", rf"saved to (?P<output_dir>{_PATH})"),
    _rule(Sign.SAVE, "Finished saving the checkpoint"),
    _rule(Sign.FINISH, "INFO - Training completed\n"),
    # Keras
    _rule(Sign.FINISH, ": early stopping", r"Epoch \d+: early stopping"),
    # nanoGPT
    _rule(Sign.FINISH, "stopping_early: ", r"stopping_early: .* step:\d"),
    _rule(Sign.PARAMS, "Overriding config with ", r"Overriding config with \S+:$", dumps.assignments),
    _rule(Sign.PARAMS, "Overriding: ", r"Overriding: (?=\w+ = )", dumps.override),
    _rule(
        Sign.RESUME,
        "Resuming training from ",
        r"Resuming training from (?!\S*checkpoint)(?P<output_dir>\S+?)(?:Resuming|$)",
    ),
    _rule(Sign.FRESH, ("Initializing a new model from scratch", "Initializing from OpenAI GPT-2 weights")),
    _rule(Sign.SAVE, "saving checkpoint to ", rf"(?<![\w] )saving checkpoint to (?P<output_dir>{_PATH})$"),
)
