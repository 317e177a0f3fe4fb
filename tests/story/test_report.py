"""The report, as a browser shows it."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from importer.model import Cause, Fate, Omission, Outcome
from importer.story import summarise
from importer.story.report import page as report
from tests.support.browser import chromium
from tests.support.stories import clean, out_of_memory, resumed

ROWS = "#trainings tbody tr"


@pytest.fixture(scope="module")
def browser_page():
    with chromium() as page:
        yield page


@pytest.fixture
def show(browser_page, tmp_path):
    def show(trainings, omissions=(), links=()):
        path = tmp_path / "report.html"
        path.write_text(report(trainings, omissions, links), encoding="utf-8")
        browser_page.goto(path.as_uri())
        return browser_page

    return show


@pytest.fixture
def archive():
    timeout = replace(out_of_memory(), cause=Cause.TIMEOUT)
    killed = replace(resumed(timeout, name="late", outcome=Outcome.KILLED), failure=timeout)
    return [summarise(training) for training in (clean(), resumed(name="oom-a"), resumed(name="oom-b"), killed)]


def test_it_sums_up_outcomes_causes_losses_and_spare_disk(show, archive):
    page = show(archive)
    expect(page.locator(".tile b")).to_have_text(["4", "240", "4.0", "6 GB"])
    expect(page.locator("#outcomes .bar")).to_have_text(["finished375%", "killed125%"])
    expect(page.locator("#causes .bar")).to_have_text(["out of GPU memory2all retried", "time limit11 not retried"])


def test_a_bar_filters_the_trainings_and_a_row_opens_to_its_launches_and_files(show, archive):
    page = show(archive)
    page.get_by_role("button", name="time limit").click()
    expect(page.locator(ROWS)).to_have_count(1)
    page.locator(ROWS).click()
    expect(page.locator(".details")).to_contain_text("time limit; steps up to 180, 80 lost")
    expect(page.locator(".details")).to_contain_text("trainer_state.json")


def test_each_file_left_out_is_listed_with_its_reason(show, archive):
    omissions = [Omission("/archive/a.tar", Fate.SKIPPED, "not opened"), Omission("/archive/b", Fate.FAILED, "broken")]
    expect(show(archive, omissions).locator("#omissions tbody tr")).to_have_text(
        ["failedbbroken", "skippeda.tarnot opened"]
    )


def test_a_rare_reason_is_not_buried_under_a_common_one(show, archive):
    common = [Omission(f"/archive/{number}.json", Fate.SKIPPED, "is JSON") for number in range(60)]
    page = show(archive, [*common, Omission("/archive/z.tar", Fate.SKIPPED, "not opened")])
    expect(page.locator("#omissions tbody tr").first).to_contain_text("z.tar")


def test_a_training_that_diverged_does_not_pass_as_merely_finished(show):
    expect(show([summarise(clean(diverged_at=120))]).locator(ROWS)).to_contain_text("finisheddiverged")


def test_a_training_links_to_its_run(show, archive):
    page = show(archive, links=[None, "http://127.0.0.1:5000/#/run", None, None])
    expect(page.get_by_role("link")).to_have_text(["oom-a"])
    expect(page.get_by_role("link")).to_have_attribute("href", "http://127.0.0.1:5000/#/run")


def test_of_ten_thousand_trainings_it_draws_a_screenful_and_searches_and_sorts_all(show):
    one = summarise(resumed())
    page = show([replace(one, name=f"run-{number}", spare_bytes=number * 10**6) for number in range(10_000)])
    expect(page.locator(ROWS)).to_have_count(50)
    page.get_by_role("button", name="Disk in spare checkpoints").click()
    expect(page.locator(ROWS).first).to_contain_text("run-9999")
    page.get_by_label("Search the trainings").fill("RUN-4321")
    expect(page.locator("#trainings .count")).to_have_text("1 of 10,000")


def test_text_from_files_stays_text(show):
    text = "<!--<script></script><img src=x> $root"
    training = summarise(resumed(out_of_memory(text), name=text, path=f"/{text}/run"))
    page = show([training], [Omission(f"/{text}/file", Fate.FAILED, f"{text} password=hunter22")])
    page.locator(ROWS).click()
    for place in ("header", ROWS, ".details", "#omissions tbody"):
        expect(page.locator(place).first).to_contain_text(text)
    expect(page.locator("img")).to_have_count(0)
    assert "hunter22" not in page.content()


def test_it_needs_no_other_file(show, archive, browser_page):
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    assert [show(archive).url] == requests


def test_an_empty_archive_still_gives_a_page(show):
    expect(show([]).locator(".tile b")).to_have_text(["0", "0", "0", "0 B"])
