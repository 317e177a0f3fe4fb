"""One large training in each format, with four values to a step."""

import json

from benchmarks import archives
from benchmarks.bench import Row, faster
from tests.support import samples

_TBPARSE = "import sys, tbparse; print(len(tbparse.SummaryReader(sys.argv[1]).scalars))"

# A line for each step. `total` is the last step, and the other fields are `samples.KEYS`.
_CONSOLE_LINES = {
    "Trainer": "\r 50%|#####     | {step}/{total} [10:00<10:00,  2.00it/s]\r{{'loss': {loss:.4f}, "
    "'grad_norm': {grad_norm}, 'learning_rate': {learning_rate}, 'epoch': {epoch:.2f}}}\n",
    "Megatron": " iteration {step:8}/{total:8} | elapsed time per iteration (ms): 512.3 |"
    " learning rate: {learning_rate:.6E} | lm loss: {loss:.6E} | grad norm: {grad_norm:.3f} |\n",
    "Keras": "Epoch {step}/{total}\n60/60 - 3s - loss: {loss:.4f} - accuracy: {accuracy:.4f}"
    " - val_loss: {grad_norm:.4f} - learning_rate: {learning_rate:.4e}\n",
    "nanoGPT": "step {step:5} | loss: {loss:.6f} | lr {learning_rate:.4e} | norm: {grad_norm:.4f} | dt: 512.30ms\n",
    "torchtitan": "step: {step}  loss: {loss:.4f}  grad_norm: {grad_norm:.4f}  memory: 1.21GiB(1.53%)  tps: 12,345\n",
    "fairseq": "2024-01-01 10:00:00 | INFO | train_inner | epoch 001: {step} / {total} loss={loss:.3f},"
    " num_updates={step}, lr={learning_rate:.5e}, gnorm={grad_norm:.3f}, wps=12345\n",
}


def formats(bench):
    """`inspect` of one large file of each format, and TensorBoard beside tbparse"""
    steps = bench.sized(100_000)
    for name, write in _writers().items():
        path = write(bench.folder(), steps)
        ours = bench.best(bench.first_inspection, path, "--json")
        (training,) = json.loads(ours.output)["trainings"]
        points = training["points"]
        if points < 4 * steps:
            raise SystemExit(f"{name} gave {points} points for {steps} steps")
        work = f"`inspect` of {points:,} points: {name}"
        if name == "TensorBoard":
            other = bench.best(bench.python, "-c", _TBPARSE, path)
            if int(other.output.split()[-1]) != points:
                raise SystemExit(f"tbparse read {other.output} points, not {points}")
            yield faster(work, ours, "tbparse", other, 5)
        else:
            yield Row(work, ours, "", f"{round(points / ours.seconds, -3):,.0f} points a second")


def _writers():
    return {
        "Trainer state": lambda folder, steps: archives.trainings(folder, 1, 4 * steps),
        **{f"{name} console log": _console(line) for name, line in _CONSOLE_LINES.items()},
        "Kaggle log": _console(_CONSOLE_LINES["Trainer"], wrap=_kaggle_record),
        "MindSpeed baseline": samples.WRITERS["baseline"],
        "Megatron golden values": samples.WRITERS["golden_values"],
        "TensorBoard": samples.WRITERS["tensorboard"],
        "W&B": samples.WRITERS["wandb"],
        "CSV": samples.WRITERS["csv"],
        "JSON Lines": samples.WRITERS["jsonl"],
    }


def _console(line, wrap=str):
    def write(folder, steps):
        with (folder / "train.log").open("w") as log:
            for step, values in samples.history(steps):
                log.write(wrap(line.format(step=step, total=steps, epoch=3 * step / steps, **values)))
        return folder / "train.log"

    return write


def _kaggle_record(line):
    return f",{json.dumps({'stream_name': 'stdout', 'time': 1.5, 'data': line})}\n"
