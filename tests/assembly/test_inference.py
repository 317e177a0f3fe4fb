"""Resumes that only the numbers show."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from importer.model import Evidence, Resume
from tests.support.accounts import losses, only, state


def cosine(progress):
    return (1 + math.cos(math.pi * progress)) / 2


SCHEDULES = {
    "linear": lambda progress, _: 1 - progress,
    "cosine": lambda progress, _: cosine(progress),
    "cosine with a floor": lambda progress, _: 0.1 + 0.9 * cosine(progress),
    "cosine that rises again": lambda progress, knob: cosine(progress * knob),
    "restarts": lambda progress, knob: cosine(progress * knob % 1) if progress < 1 else 0,
    "restarts with a floor": lambda progress, knob: 0.4 + 0.6 * cosine(progress * knob % 1),
    "polynomial": lambda progress, knob: (1 - progress) ** (knob / 2),
    "constant": lambda progress, _: 1,
    "inverse square root": lambda progress, knob: (1 + progress * 10**knob) ** -0.5,
    "warm-up, stable, decay": lambda progress, knob: min(1, cosine(max(0, progress * (knob + 1) - knob))),
    "plateau": lambda progress, knob: 0.5 ** int(progress * knob * 3),
}


def rows(rates):
    return [{"step": step, "learning_rate": rate} for step, rate in rates.items()]


def resumes(points, extra, **options):
    return only(state("out/trainer_state.json", points, extra=extra, **options)).resumes


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    name=st.sampled_from(sorted(SCHEDULES)),
    knob=st.integers(1, 6),
    total=st.integers(30, 1500),
    warm_share=st.sampled_from([0, 0.03, 0.1, 0.3]),
    every=st.sampled_from([1, 2, 5, 10, 25, 50]),
    saves_every=st.sampled_from([1, 2, 10]),
    skip_chance=st.sampled_from([0, 0.01, 0.1]),
    seed=st.integers(0, 999),
)
def test_an_unbroken_run_has_no_resume(name, knob, total, warm_share, every, saves_every, skip_chance, seed):
    chance, warm, taken, rates, step_losses = random.Random(seed), int(total * warm_share), 0, {}, []
    for step in range(1, total + 1):
        taken += chance.random() >= skip_chance  # A skipped fp16 step leaves the scheduler where it was.
        step_losses.append(0.1 + 9 / step + chance.random() / 5)
        if step % every == 0:
            rates[step] = 1e-4 * (
                taken / warm if taken < warm else SCHEDULES[name]((taken - warm) / (total - warm), knob)
            )
    points = {step: round(sum(step_losses[step - every : step]) / every, 4) for step in rates}
    closing = {"step": total, "train_loss": sum(step_losses) / total}
    assert resumes(points, [*rows(rates), closing], step=total, save_steps=every * saves_every) == ()


@pytest.mark.parametrize("shape", ["linear", "cosine"])
@pytest.mark.parametrize(("before", "after"), [(400, 1000), (450, 1000), (2000, 600)])
def test_a_resume_with_another_total_shows_in_the_learning_rate(shape, before, after):
    rates = {step: SCHEDULES[shape](step / (before if step <= 400 else after), 0) for step in range(10, 600, 10)}
    assert resumes(losses(10, 590), rows(rates)) == (Resume(400, Evidence.INFERRED),)


def test_a_jump_where_no_checkpoint_lies_is_no_resume():
    rates = {step: 1 - step / (500 if step <= 430 else 1000) for step in range(10, 600, 10)}
    assert resumes(losses(10, 590), rows(rates)) == ()


def test_a_closing_loss_that_is_the_mean_since_a_checkpoint_shows_a_resume():
    points = losses(10, 1000)
    closing = {"step": 1000, "train_loss": sum(value for at, value in points.items() if at > 600) / 40}
    assert resumes(points, [closing]) == (Resume(600, Evidence.INFERRED),)


@pytest.mark.parametrize(("counted_from", "step"), [(600, 600), (750, None)])
def test_a_closing_loss_far_below_the_mean_shows_a_resume(counted_from, step):
    points = losses(10, 1000)
    closing = {"step": 1000, "train_loss": sum(10 * value for at, value in points.items() if at > counted_from) / 1000}
    assert resumes(points, [closing]) == (Resume(step, Evidence.INFERRED),)


def test_a_schedule_that_falls_in_regular_stairs_shows_no_resume():
    rates = {step: 1 - step / 5000 - step // 50 / 20 for step in range(10, 600, 10)}
    assert resumes(losses(10, 590), rows(rates), save_steps=10) == ()
