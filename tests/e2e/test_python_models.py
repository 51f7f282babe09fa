"""The Python client's models, datasets and jobs."""

import numpy as np
import pandas as pd
import pytest

import leadline

NEW = pd.DataFrame({"metal": ["Pd", "Ni"], "x": [0.25, 0.75]})
TRUTH = [np.sin(0.75) + 2, np.sin(2.25)]


@pytest.fixture(scope="module")
def frame():
    x = np.linspace(0, 1, 40)
    metal = np.tile(["Pd", "Ni"], 20)
    noise = np.random.default_rng(0).normal(0, 0.01, 40)
    return pd.DataFrame({"x": x, "metal": metal, "y": np.sin(3 * x) + 2 * (metal == "Pd") + noise})


@pytest.fixture(scope="module")
def model(lab, frame):
    return lab.fit("gp", frame, target="y")


def test_every_kind_of_table_fits_the_same_model(lab, frame, model, tmp_path):
    frame.to_csv(tmp_path / "runs.csv.gz", index=False)
    tables = [frame.to_dict("list"), frame.to_dict("records"), tmp_path / "runs.csv.gz"]
    fits = [lab.fit("gp", table, target="y") for table in [*tables, lab.upload(frame)]]
    fits.append(lab.fit("gp", frame[["x", "metal"]], frame["y"]))
    assert model.predict(NEW)["prediction"] == pytest.approx(TRUTH, abs=0.03)
    for other in fits:
        assert other.data_fingerprint == model.data_fingerprint
        np.testing.assert_equal(other.predict(NEW), model.predict(NEW))


def test_arrays_fit_and_predict_by_position(lab):
    x = np.random.default_rng(0).random((30, 2))
    model = lab.fit("gp", x, x[:, 0] - x[:, 1])
    assert model.predict([[0.7, 0.2]])["prediction"] == pytest.approx([0.5], abs=0.02)
    with pytest.raises(leadline.InvalidArgument, match=r"shape \(2,\).*x0, x1"):
        model.predict([0.7, 0.2])
    with pytest.raises(leadline.InvalidArgument, match="30 rows but y has 3"):
        lab.fit("gp", x, [1, 2, 3])


def test_a_model_records_how_it_was_made(lab, frame):
    model = lab.fit("gp", frame, target="y", features="x", kernel="rbf()", seed=7)
    assert (model.algorithm, model.rows, model.seed, model.targets) == ("gp", 40, 7, ["y"])
    assert model.options["kernel"] == "rbf()"
    assert [column.name for column in model.inputs] == ["x"]
    assert model.report.summary
    assert model.expires_at > model.created_at
    assert list(model.predict(NEW, outputs="std")) == ["std"]


@pytest.mark.parametrize(
    ("algorithm", "keywords", "words"),
    [
        ("gpp", {"target": "y"}, "did you mean 'gp'"),
        ("gp", {"target": "y", "kernal": "rbf()"}, "did you mean 'kernel'"),
        ("gp", {"target": "y", "kernel": 3}, "kernel=3"),
        ("gp", {"target": "y", "kernel": "rfb()"}, "rfb"),
        ("gp", {"target": "why"}, "why"),
    ],
)
def test_a_mistake_in_a_fit_is_explained(lab, frame, algorithm, keywords, words):
    with pytest.raises(leadline.InvalidArgument, match=words):
        lab.fit(algorithm, frame, **keywords)


def test_draws_follow_the_prediction_and_the_seed(model):
    draws = model.sample(2000, at=NEW, seed=1)["y"]
    expected = model.predict(NEW)
    assert draws.shape == (2000, 2)
    assert draws.mean(axis=0) == pytest.approx(expected["prediction"], abs=0.002)
    assert np.array_equal(draws, model.sample(2000, at=NEW, seed=1)["y"])
    assert not np.array_equal(draws, model.sample(2000, at=NEW, seed=2)["y"])
    assert all(model.sample(2000, at=NEW, noisy=True)["y"].std(axis=0) > 1.5 * draws.std(axis=0))


@pytest.mark.filterwarnings("ignore:.*jitter")
def test_large_tables_and_replies_arrive_whole(lab, model):
    datasets = len(lab.datasets())
    many = NEW.iloc[np.arange(600_000) % 2]
    predicted = model.predict(many)["prediction"]
    np.testing.assert_allclose(predicted, np.tile(model.predict(NEW)["prediction"], 300_000))
    assert len(lab.datasets()) == datasets
    draws = model.sample(8000, at=many[:100])["y"]
    np.testing.assert_allclose(draws.mean(axis=0), predicted[:100], atol=0.002)


def test_an_unseen_category_is_a_warning(model):
    with pytest.warns(leadline.LeadlineWarning, match="Cu"):
        model.predict({"x": 0.5, "metal": "Cu"})


def test_versions_aliases_export_and_deletion(lab, frame, name, tmp_path):
    first = lab.fit("gp", frame, target="y", name=name)
    first.set_alias("stable")
    lab.fit("gp", frame[:20], target="y", name=name)
    assert (lab.model(name).rows, lab.model(f"{name}@stable").rows) == (20, 40)
    first.remove_alias("stable")
    with pytest.raises(leadline.NotFound, match="stable"):
        lab.model(f"{name}@stable")

    first.export(tmp_path / "first.model")
    third = lab.import_model(tmp_path / "first.model")
    np.testing.assert_equal(third.predict(NEW), first.predict(NEW))
    first.delete()
    assert sorted(model.version for model in lab.models(name)) == [2, 3]
    assert lab.delete_model(name) == 2
    assert name not in [model.name for model in lab.models()]


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d", "%Y%m%d"])
def test_dates_mean_the_same_in_a_frame_and_a_file(lab, tmp_path, spelling):
    days = pd.DataFrame({"day": pd.date_range("2023-12-20", periods=30), "y": np.arange(30.0)})
    path = tmp_path / "days.csv"
    days.to_csv(path, index=False, date_format=spelling)
    model = lab.start_fit("gp", path if spelling else days, target="y", kernel="linear()").result()
    assert model.inputs[0].type == "date"
    for new in (days, path, pd.read_csv(path), lab.upload(path)):
        np.testing.assert_allclose(model.predict(new)["prediction"], days.y, atol=1e-3)
    for unclear in (2024, "01/02/2024", "soon"):
        with pytest.raises(leadline.InvalidArgument, match="needs dates"):
            model.predict({"day": unclear})


def test_dates_are_refused_where_a_model_has_numbers(lab):
    model = lab.fit("gp", {"year": [2021, 2022, 2024], "y": [1, 2, 4]}, target="y")
    with pytest.raises(leadline.InvalidArgument, match="fitted on numbers"):
        model.predict({"year": pd.to_datetime(["2023-01-01"])})


def test_a_file_of_many_pieces_comes_back_from_the_disk_whole(start_server, tmp_path):
    rows = 400_000
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(rows).round(6), "note": 'a "long"\n' * 4 + "end"})
    # Numbers at first, and mostly labels after.
    table["lot"] = ["7"] * (rows // 4) + [f"L{i % 999}" for i in range(rows - rows // 4)]
    table.to_csv(tmp_path / "large.csv", index=False)
    server = start_server()
    with leadline.connect(server.address) as lab:
        dataset = lab.upload(tmp_path / "large.csv", "large")
        assert dataset.fingerprint == lab.upload(table).fingerprint
        model = lab.fit("gp", {"x": [0, 1], "y": [0, 1]}, target="y", kernel="linear()")
        server.restart()
        np.testing.assert_equal(model.predict(dataset), model.predict(table))


def test_a_dataset_says_how_its_file_was_read(lab, name, tmp_path):
    path = tmp_path / "assay.csv"
    path.write_text("lot,day,ppm\n1,01/02/2024,0.5\n2,02/02/2024,<LOD\n3,03/02/2024,0.7\n")
    with pytest.raises(leadline.InvalidArgument, match="<LOD"):
        lab.upload(leadline.File(path, date_order="dmy"))
    with pytest.raises(FileNotFoundError):
        lab.upload(tmp_path / "absent.csv")
    lab.upload(leadline.File(path, types={"lot": "text"}, date_order="dmy", gap_words="<LOD"), name)
    dataset = lab.dataset(name)
    assert [(c.type, c.gaps) for c in dataset.columns] == [("text", 0), ("date", 0), ("number", 1)]
    dataset.delete()
    with pytest.raises(leadline.NotFound, match=name):
        lab.dataset(name)


def test_a_job_can_be_found_again_and_shows_progress(server, frame, name, capsys):
    lab = leadline.connect(server.address, progress=True)
    started = lab.start_fit("gp", frame, target="y", name=name)
    assert lab.job(started.id).result().reference == f"{name}@1"
    assert "fitting gp" in capsys.readouterr().err
    assert lab.jobs()[0].id == started.id
    assert started.refresh().state == "succeeded"


def test_a_fit_rides_out_a_restart(start_server):
    server = start_server()
    x = np.random.default_rng(0).random((700, 4))
    job = leadline.connect(server.address).start_fit("gp", x[:, 1:], x.sum(axis=1))
    updates = job.watch()
    next(updates)
    server.restart()
    assert list(updates)[-1].state == "succeeded"
    assert job.result().rows == 700


def test_warnings_point_at_the_callers_line(lab, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("day,x,y\n" + "".join(f"202401{i + 10},1,{i % 7}\n" for i in range(20)))
    with pytest.warns(leadline.LeadlineWarning) as caught:
        lab.fit("ridge", path, target="y").evaluate(path)
        lab.cross_validate("ridge", path, target="y")
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("algorithm", ["ridge", "tree", "gp"])
def test_a_column_of_ids_is_pointed_out(lab, algorithm):
    table = {"sample": [f"S{i}" for i in range(30)], "lot": list("abc") * 10, "y": np.arange(30)}
    with pytest.warns(leadline.LeadlineWarning) as caught:
        lab.fit(algorithm, table, target="y")
    (said,) = (str(w.message) for w in caught if "like an ID" in str(w.message))
    assert '"sample"' in said


def test_booleans_that_are_fitted_as_numbers_are_pointed_out(lab):
    table = {"x": np.arange(30), "y": np.arange(30) > 12}
    with pytest.warns(leadline.LeadlineWarning, match="set task to classification"):
        lab.fit("tree", table, target="y")
    assert not lab.fit("tree", table, target="y", task="regression").report.warnings
    assert not lab.fit("ols", table, target="y").report.warnings


@pytest.mark.parametrize("algorithm", ["distribution", "pca", "kmeans", "gmm"])
def test_drawn_dates_are_dates_and_can_be_sent_back(lab, algorithm):
    model = lab.fit(algorithm, {"day": pd.date_range("2020-05-01", periods=60)})
    drawn = model.sample(20)
    assert set(pd.DatetimeIndex(drawn["day"]).year) == {2020}
    assert all(len(output) == 20 for output in model.predict(drawn).values())


def test_booleans_mean_the_same_in_a_frame_and_a_file(lab, tmp_path):
    flags = np.arange(40) % 2 == 0
    table, path = pd.DataFrame({"stirred": flags, "failed": ~flags}), tmp_path / "runs.csv"
    table.to_csv(path, index=False)
    for fitted, scored in [(table, path), (path, table)]:
        model = lab.fit("logistic", fitted, target="failed")
        assert model.evaluate(scored).metrics["accuracy"] == 1


def test_measurements_that_are_fitted_as_classes_are_pointed_out(lab):
    with pytest.warns(leadline.LeadlineWarning, match="30 classes in 30 rows"):
        lab.fit("logistic", {"x": np.arange(30), "y": np.arange(30) / 7}, target="y")


def test_a_column_of_too_many_ids_is_named(lab):
    table = {"sample": [f"S{i}" for i in range(2100)], "y": np.arange(2100)}
    with pytest.raises(leadline.InvalidArgument, match='leaving out "sample"'):
        lab.fit("ridge", table, target="y")
