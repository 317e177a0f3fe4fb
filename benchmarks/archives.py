"""Seeded archives, written as the Hugging Face Trainer writes them."""

import json
import os
import random

LONG_AGO = 1_700_000_000
INTERVAL = 10
LOG_TOTAL = 999_999_999  # Steps that a log's bar plans for: more than any size reaches, so it stays live.


def history(seed, entries, extra_keys=0):
    """Four points to an entry, and one for each extra key."""
    draw = random.Random(seed).random
    return [
        {
            "epoch": 3 * number / entries,
            "grad_norm": 0.5 + draw(),
            "learning_rate": 5e-5 * (1 - (number - 1) / entries),
            "loss": round(1 + 3 / number**0.5 + draw() / 10, 4),
            **{f"layer_{layer}_norm": draw() for layer in range(extra_keys)},
            "step": INTERVAL * number,
        }
        for number in range(1, entries + 1)
    ]


def write_state(folder, entries, planned_entries, age=0):
    state = {
        "best_metric": None,
        "best_model_checkpoint": None,
        "epoch": entries[-1]["epoch"],
        "global_step": entries[-1]["step"],
        "log_history": entries,
        "logging_steps": INTERVAL,
        "max_steps": INTERVAL * planned_entries,
        "num_train_epochs": 3,
        "save_steps": 500,
        "train_batch_size": 8,
    }
    folder.mkdir(parents=True)
    (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))
    os.utime(folder / "trainer_state.json", (LONG_AGO + age, LONG_AGO + age))


def trainings(root, number, points, extra_keys=0, first=0):
    """Finished trainings, a hundred to a project folder."""
    entries = points // (4 + extra_keys)
    for seed in range(first, first + number):
        write_state(root / f"project-{seed // 100}/run-{seed}", history(seed, entries, extra_keys), entries, 60 * seed)
    return root


def checkpoints(root, number, entries_each):
    """One training whose every checkpoint repeats the history so far."""
    entries = history(0, number * entries_each)
    for kept in range(entries_each, len(entries) + 1, entries_each):
        write_state(root / f"run/checkpoint-{INTERVAL * kept}", entries[:kept], len(entries), kept)
    return root


def dataset(root, files):
    """Images and their captions, a thousand files to a folder."""
    for number in range(files):
        folder = root / f"dataset/shard-{number // 1000}"
        if number % 1000 == 0:
            folder.mkdir(parents=True)
        name, content = (f"{number}.txt", b"a photo of a cat\n") if number % 2 else (f"{number}.jpg", b"")
        (folder / name).write_bytes(content)


def console_log(path, size, interval):
    """A bar redrawn at every step, and a dict at every so many. Returns the last step."""
    with path.open("wb") as log:
        log.write(f"***** Running training *****\n  Total optimization steps = {LOG_TOTAL:,}\n".encode())
        step = 0
        while log.tell() < size:
            step += interval
            log.write(log_line(step, interval))
    return step


def log_line(step, interval):
    """The redraws that lead up to a step, then its dict as `tqdm.write` prints it: between a blank and a redraw."""
    minutes, seconds = divmod(step // 20, 60)
    clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    head, tail = f"\r{100 * step // LOG_TOTAL:3}%|▏         | ", f"/{LOG_TOTAL} [{clock}<13888:00:00, 20.00it/s]"
    bars = head + (tail + head).join(map(str, range(step - interval + 1, step + 1))) + tail
    draw = random.Random(step).random
    entry = {
        "loss": round(1 + draw(), 4),
        "grad_norm": 0.5 + draw(),
        "learning_rate": 5e-5 * (1 - step / LOG_TOTAL),
        "epoch": round(3 * step / LOG_TOTAL, 2),
    }
    return f"{bars}\r{' ' * 60}\r{entry}\n{head}{step}{tail}".encode()
