"""The imported examples, as a person finds them in MLflow's UI."""

import re
import shutil
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from tests.support.browser import PICTURE, chromium, open_ui
from tests.support.command_line import EXAMPLES, importing_with_ui

MARKUP = "<b>a</b> | `b` ![c](d) **e** &amp;"
GUIDE = Path(__file__).parents[2] / "docs/reading-the-ui.md"


@pytest.fixture(scope="module")
def link(new_sqlite, tmp_path_factory):
    """The link that `import --ui` prints. One failure message is made to look like markup."""
    folder = tmp_path_factory.mktemp("ui")
    log = shutil.copytree(EXAMPLES, folder / "examples") / "megatron-nccl-timeout/gpt-1b.log"
    log.write_text(log.read_text().replace("operation timeout: ", f"operation timeout: {MARKUP} "))
    (folder / "backfill.toml").write_text('owner = "pretraining"\n')
    with importing_with_ui(folder, "--tracking-uri", new_sqlite(), "--config", "backfill.toml") as printed:
        yield printed
    with pytest.raises(ConnectionRefusedError):  # Ctrl-C has stopped the server too.
        socket.create_connection(("127.0.0.1", urlsplit(printed).port))


def test_the_link_leads_to_a_resumed_run_with_its_description_charts_tables_and_launches(link):
    expect.set_options(timeout=30_000)
    with chromium() as page:
        open_ui(page, link)
        page.get_by_role("link", name="gpt-1b", exact=True).click()
        page.get_by_text("Show more").click()

        text = page.locator("main").first
        expect(text).to_contain_text("Finished at step 1,000.")
        expect(text).to_contain_text("Last checkpoint: step 1,000, in /scratch/gpt-1b/iter_0001000")
        expect(page.get_by_role("row", name="Launch 1")).to_contain_text("failed: communication error")
        expect(text).to_contain_text(f"operation timeout: {MARKUP}")
        expect(page.locator(PICTURE)).to_have_js_property("naturalWidth", 700)
        for column in ("pretraining", "pretrain_gpt.py", "5d1c0e7"):
            expect(text).to_contain_text(column)

        nested = page.get_by_role("link", name="Launch 1", exact=True)
        page.goto(nested.evaluate("link => link.href"))  # A click would load the whole UI again, in a new tab.
        expect(text).to_contain_text("Launch 1 of gpt-1b. Failed at step 560: communication error.")
        page.get_by_role("link", name="gpt-1b", exact=True).click()

        page.get_by_role("tab", name="Model metrics").click()
        page.get_by_placeholder("Search metric charts").fill("lm loss")
        expect(page.locator(".js-plotly-plot .js-line").first).to_be_visible()

        page.get_by_role("tab", name="Artifacts").click()
        for table, column, cell in (
            ("checkpoints.json", "step", "800"),
            ("launches.json", "cause", "nccl"),
            ("memory.json", "rank", "21494.5"),
        ):
            page.get_by_text(table, exact=True).click()
            expect(page.get_by_role("columnheader", name=column).first).to_be_visible()
            expect(page.get_by_role("cell", name=cell, exact=True).first).to_be_visible()


def test_each_filter_in_the_guide_finds_the_examples_that_it_names(link):
    client = MlflowClient(link.partition("/#")[0])
    experiment = client.get_experiment_by_name("backfill").experiment_id
    rows = re.findall(r"^\|[^|]+\| `((?:tags|attributes|metrics)\.[^|]+)` \|([^|]+)\|$", GUIDE.read_text(), re.M)
    assert len(rows) > 5
    for search, names in rows:
        found = {found.info.run_name for found in client.search_runs([experiment], search)}
        assert found == set(re.findall("`([^`]+)`", names)), search
