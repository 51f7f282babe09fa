"""The dashboard in headless Chromium, used as a person would."""

import re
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
    expect(page.get_by_text("Trial 5 is saved: yield 950.")).to_be_visible()
    # What was typed for the next trial outlives the refresh, and a restart of the server.
    own.restart()
    press(page, "Save")
    expect(page.get_by_text("Trial 6 is saved: yield 0.")).to_be_visible()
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
            limits=["-1e-1 <= `pH shift` <= 1e-1", "A >= -1 and b <= 9"],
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


@pytest.fixture
def lab(own):
    with leadline.connect(own.address) as connected:
        yield connected


@pytest.fixture
def bench(page, own, lab):
    """A campaign with two outputs and three pending trials, whose page is open."""
    campaign = lab.campaign("bench", parameters={"x": (0.0, 1.0)}, maximize="a", minimize="b")
    campaign.suggest_batch(3)
    page.goto(f"{own.url}/#/campaign/bench")
    return campaign


def test_a_typed_result_is_stored_as_meant_or_refused(page, bench):
    for unclear in ["1,250", "<0.1", "9.5 9.7", "1.234,5", "1O", "1e999"]:
        box(page, "a of trial 1").clear()
        box(page, "a of trial 1").press_sequentially(unclear)
        press(page, "Save")
        expect(page.locator(".error")).to_contain_text(f'"{unclear}" is not clearly a number')
    box(page, "a of trial 1").clear()
    page.keyboard.type("9,5\n1550.12345; -2e-3\n")
    expect(page.get_by_text("Trial 1 is saved: a 9.5, b 1550.12345, b -0.002.")).to_be_visible()
    expect(page.get_by_role("cell", name="1550.12345; -0.002")).to_be_visible()
    assert bench.trials()[0].results == pytest.approx({"a": 9.5, "b": (1550.12345 - 2e-3) / 2})

    press(page, "Correct trial 1")
    dialog = page.get_by_role("dialog")
    box(dialog, "a").fill("8")
    box(dialog, "Outcome").select_option("retracted")
    box(dialog, "Reason").fill("wrong vial")
    press(dialog, "Save")
    expect(page.get_by_role("cell", name="retracted")).to_be_visible()
    press(page, "Correct trial 1")
    expect(dialog).to_contain_text("a 9.5, b 1550.12345, b -0.002 (wrong vial)")


def test_what_is_typed_is_never_lost_in_silence(page, bench):
    box(page, "a of trial 1").fill("11")
    box(page, "a of trial 2").fill("22")
    bench.update(budget=50)
    expect(page.get_by_text("budget 50")).to_be_visible()
    expect(box(page, "a of trial 2")).to_have_value("22")
    page.reload()
    expect(box(page, "a of trial 2")).to_have_value("22")
    bench.tell(bench.trials()[0], {"a": 7})
    expect(page.get_by_role("alert")).to_contain_text("(a 7), so what you typed is not saved: 11")


def test_the_second_click_of_a_double_click_does_nothing(page, bench):
    box(page, "a of trial 1").fill("1")
    for name in ["Suggest", "Save"]:
        button = page.get_by_role("button", name=name).first
        button.hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    box(page, "b of trial 3").fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Trial 3 is saved")).to_be_visible()
    assert [trial.state for trial in bench.trials()] == ["pending", "pending", "measured"]


def test_a_form_takes_decimal_commas_and_a_narrow_range_keeps_its_figures(page, lab):
    page.get_by_role("link", name="New campaign").click()
    typed = {"Name": "laser", "Parameter": "nm", "From": "1550,1", "To": "1550,9", "Output": "out"}
    for label, text in typed.items():
        box(page, label).press_sequentially(text)
    press(page, "Create")
    expect(page.get_by_role("heading", level=1)).to_have_text("laser")
    campaign = lab.campaign("laser")
    assert campaign.status().parameters["nm"].high == 1550.9
    campaign.add({"nm": [1550.2, 1550.5, 1550.8], "out": [1000.123456, 1000.523456, 1000.3]})
    expect(page.get_by_role("region", name="Best so far")).to_contain_text("1000.523456")
    expect(page.locator(".scale").first.locator("span")).to_have_text(
        ["out:", "1000.123", "1000.523"]
    )


def test_models_of_sequences_show_their_samples(page, own, lab):
    lab.fit("hmm", {"current": np.tile([0.0, 0.1, 4.0, 4.2], 10)}, states=2, name="channel")
    page.goto(f"{own.url}/#/model/channel")
    expect(page.get_by_role("img", name="current at each step")).to_be_visible()
    lab.fit("markov_chain", transitions=[[0.5, 0.5], [0.2, 0.8]], name="walk")
    page.goto(f"{own.url}/#/model/walk")
    expect(page.get_by_role("img", name="state at each step")).to_be_visible()
    lab.fit("transformer", ["heat", "stir"] * 5, epochs=1, width=8, heads=2, name="writer")
    page.goto(f"{own.url}/#/model/writer")
    expect(page.get_by_role("region", name="Samples").get_by_role("cell")).to_have_count(8)


@pytest.mark.filterwarnings("ignore::leadline.LeadlineWarning")
def test_each_target_has_its_own_scores(page, own, lab):
    x = np.linspace(0, 1, 20)
    table = lab.upload({"x": x, "near": x, "far": 1000 * (-1.0) ** np.arange(20)}, "pair")
    lab.fit("mlp", table, target=["near", "far"], epochs=2, members=1, name="pair")
    page.goto(f"{own.url}/#/model/pair")
    box(page, "Target").select_option("far")
    rmse = page.get_by_role("region", name="Scores").locator("dd").first
    expect(rmse).to_have_text(re.compile(r"^\d{3,4}\b"))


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


def test_a_generative_model_is_given_no_target_unasked(page, lab):
    start_fit(page, "vae", epochs="2", learning_rate="0,01")
    expect_plots(page, "Samples")
    assert {"b", "y"} < {column.name for column in lab.model(MARKUP).inputs}


def test_a_job_is_watched_and_cancelled(page):
    start_fit(page, "mlp", epochs="100000", patience="0", members="1")
    expect_plots(page, "Progress")
    press(page, "Cancel")
    expect(page.get_by_text("cancelled, at")).to_be_visible()
