"""Whole processes, timed from start to exit, with the memory of all their workers."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SAMPLE_EVERY = 0.1


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu_seconds: float  # Of the command and its workers, but not of a server.
    megabytes: float
    output: str


def measure(*commands, folder, environment):
    """Run the commands side by side. Any that fails ends the benchmark."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(_SAMPLE_EVERY):
            peak = max(peak, sum(_resident(process.pid) for process in processes))

    with tempfile.TemporaryFile("w+") as output:
        began, cpu_before = time.perf_counter(), _cpu_of_children()
        processes = [
            subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=output)
            for command in commands
        ]
        threading.Thread(target=watch, daemon=True).start()
        statuses = [process.wait() for process in processes]
        seconds, cpu_seconds = time.perf_counter() - began, _cpu_of_children() - cpu_before
        done.set()
        output.seek(0)
        text = output.read()
    if any(statuses):
        raise SystemExit(f"{commands} ended with {statuses}:\n{text[-3000:]}")
    return Measure(seconds, cpu_seconds, peak / 1e6, text)


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def _resident(pid):
    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total
