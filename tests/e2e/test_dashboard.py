"""The dashboard in headless Chromium, used as a person would."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import leadline
from toolchains import require

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def own(start_server):
    return start_server()


@pytest.fixture
def page(browser, own):
    """Fails the test on a script's error, an alert, injected markup or a request to elsewhere."""
    faults = []
    with browser.new_context(locale="en-GB") as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("dialog", lambda dialog: faults.append(dialog.dismiss() or "an alert"))
        opened.on("request", lambda r: (own.url not in r.url or "/x" in r.url) and faults.append(r))
        opened.goto(own.url)
        yield opened
        assert opened.locator("main img").count() == 0
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def box(page, label):
    return page.get_by_label(label, exact=True)


def drop(page, label, name, text):
    page.get_by_label(label).set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    )


def expect_plots(page, *titles):
    for title in titles:
        expect(
            page.get_by_role("region", name=title, exact=True).locator("canvas").first
        ).to_be_visible()
    expect(page.locator(".error:visible")).to_have_count(0)


def test_a_campaign_is_run_by_hand(page, own):
    page.get_by_role("link", name="New campaign").click()
    box(page, "Name").fill(MARKUP)
    press(page, "Add a parameter")
    box(page, "Parameter").first.fill("temp")
    box(page, "From").first.fill("90")
    box(page, "To").first.fill("20")
    box(page, "Parameter").last.fill("<b>ligand</b>")
    box(page, "Kind").last.select_option("levels")
    page.get_by_label("Choices").last.fill(f"XPhos\n{MARKUP}\n")
    box(page, "Output").fill("yield")
    press(page, "Create")
    expect(page.locator(".error")).to_contain_text("temp")
    box(page, "From").first.fill("10")
    press(page, "Create")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    rows = f"temp;<b>ligand</b>;yield\n11;XPhos;10,5\n15;{MARKUP};40\n19;XPhos;30\n13;XPhos;20\n"
    drop(page, "Drop a CSV", "old.csv", rows)
    expect(page.get_by_text("Rows: 4 added.")).to_be_visible()
    box(page, "How many").fill("3")
    press(page, "Suggest")
    box(page, "yield of trial 6").fill("0")
    box(page, "yield of trial 5").fill("950")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Trial 5 is saved.")).to_be_visible()
    # What was typed for the next trial outlives the refresh, and a restart of the server.
    own.restart()
    press(page, "Save")
    expect(page.get_by_text("Trial 6 is saved.")).to_be_visible()
    press(page, "Save")
    expect(page.locator(".error")).to_contain_text("reading")
    box(page, "Outcome of trial 7").select_option("fault")
    press(page, "Save")

    press(page, "Correct trial 5")
    box(page.get_by_role("dialog"), "yield").fill("9.5")
    press(page.get_by_role("dialog"), "Save")
    best = page.get_by_role("region", name="Best so far")
    expect(best.locator("dd")).to_have_text(["40", "15", MARKUP, "2"])
    expect_plots(page, "Progress", "What matters", "Settings and results", "What the model expects")

    with page.expect_download() as download:
        press(page, "Export all")
    sheet = pd.read_csv(download.value.path())
    np.testing.assert_array_equal(sheet["yield"], [10.5, 40, 30, 20, 9.5, 0, np.nan])

    with leadline.connect(own.address) as lab:
        lab.campaign(MARKUP).add({"temp": 16, "<b>ligand</b>": "XPhos", "yield": 77})
    expect(best.locator("dd").first).to_have_text("77")
    page.get_by_role("link", name="Campaigns").click()
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()


def test_several_objectives_limits_and_context_have_their_places(page, own):
    with leadline.connect(own.address) as lab:
        parameters = {"x": (0.0, 1.0), "humidity": leadline.Range(0, 100, context=True)}
        campaign = lab.campaign(
            "two",
            parameters=parameters,
            maximize="a",
            minimize="b",
            limits=["-1e-1 <= `pH shift` <= 1e-1"],
        )
        x = np.linspace(0, 1, 6)
        campaign.add({"x": x, "humidity": 50 + x, "a": x, "b": x**2, "pH shift": x / 8})
        page.goto(f"{own.url}/#/campaign/two")
        expect_plots(page, "Trade-off", "What the model expects")
        box(page, "humidity now").fill("42")
        press(page, "Suggest")
        expect(
            page.get_by_role("region", name="Next experiments").locator("td input")
        ).to_have_count(3)
        expect(box(page, "pH shift of trial 7")).to_be_visible()
        assert campaign.trials()[-1].parameters["humidity"] == 42


def start_fit(page, algorithm, **options):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({MARKUP: random.normal(size=200), "b": random.normal(size=200)})
    frame["y"] = 2 * frame[MARKUP] + 0.1 * random.normal(size=200)
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Fit a model").click()
    drop(page, "Drop a CSV", "runs.csv", frame.to_csv(index=False))
    expect(page.get_by_text("200 rows and 3 columns.")).to_be_visible()
    box(page, "Name").fill(MARKUP)
    box(page, "Algorithm").select_option(algorithm)
    for option, value in options.items():
        box(page, option).fill(value)
    press(page, "Fit")


def test_a_model_is_fitted_from_a_file(page, own):
    start_fit(page, "mlp", hidden="8, 8", epochs="40")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}@1")
    expect_plots(page, "Loss", "Predicted against actual", "Reliability", "Importance")
    with leadline.connect(own.address) as lab:
        model = lab.model(MARKUP)
        assert (model.targets, model.options["hidden"]) == (["y"], [8, 8])
        assert model.predict({MARKUP: [1], "b": [0]})["prediction"] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(("algorithm", "plot"), [("pca", "Embedding"), ("gmm", "Groups")])
def test_a_model_with_no_target_has_its_own_plots(page, algorithm, plot):
    start_fit(page, algorithm)
    expect_plots(page, plot, "Samples")


def test_a_job_is_watched_and_cancelled(page):
    start_fit(page, "mlp", epochs="100000", patience="0", members="1")
    expect_plots(page, "Progress")
    press(page, "Cancel")
    expect(page.get_by_text("cancelled, at")).to_be_visible()
