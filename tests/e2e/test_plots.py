import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from leadline import plots

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def every_figure_renders():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO())
    pyplot.close("all")


def test_campaign_plots_show_its_results(lab, name):
    cost = "cost in $^$"
    parameters = {"x": (0.0, 1.0), "kind": ["a", "$^$"]}
    campaign = lab.campaign(name, parameters=parameters, maximize="y", minimize=cost)
    x = np.array([0.2, 0.1, 0.6, 0.4, 0.9, 0.7])
    campaign.add({"x": x, "kind": ["a", "$^$"] * 3, "y": 10 * x, cost: [1, 5, 2, 6, 3, 7]})
    assert plots.progress(campaign).lines[0].get_ydata().tolist() == [2, 2, 6, 6, 9, 9]
    assert plots.progress(campaign, cost).lines[0].get_ydata().tolist() == [1] * 6
    at, expected = plots.along(campaign, "x").lines[0].get_data()
    np.testing.assert_allclose(expected[10:90], 10 * at[10:90], atol=0.7)
    assert len(plots.along(campaign, "kind").lines[0].get_ydata()) == 2
    assert sorted(plots.pareto(campaign, "y", cost).lines[1].get_xdata()) == [2, 6, 9]
    assert plots.importance(campaign).get_yticklabels()[-1].get_text() == "x"


def test_model_plots_show_its_answers(lab):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 2))
    y = 3 * x[:, 1] + 0.1 * random.normal(size=200)
    model = lab.fit("mlp", x, y, members=1, epochs=30, patience=0)
    assert [len(line.get_xdata()) for line in plots.losses(model).lines] == [30, 30]
    actual, predicted = plots.agreement(model, x, y).lines[0].get_data()
    assert np.corrcoef(actual.astype(float), predicted.astype(float))[0, 1] > 0.99
    assert plots.importance(model, x, y).get_yticklabels()[-1].get_text() == "x1"
    stated, observed = plots.reliability(model, x, y).lines[0].get_data()
    np.testing.assert_allclose(observed, stated, atol=0.35)
    groups = plots.embedding(lab.fit("pca", x), x, np.where(y > 0, "up", "down")).collections
    assert [len(group.get_offsets()) for group in groups] == [sum(y <= 0), sum(y > 0)]
