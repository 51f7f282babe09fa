import numpy as np
import pandas as pd
import pytest

import leadline

SMALL = {"width": 32, "blocks": 1}


def test_it_learns_to_reverse_sequences(lab):
    digits = np.random.default_rng(0).integers(10, size=(2500, 6))
    model = lab.fit(
        "transformer", digits[:2000], digits[:2000, ::-1], task="sequence", epochs=12, **SMALL
    )
    written = model.predict(digits[2000:])["prediction"]
    assert np.mean((written == digits[2000:, ::-1]).all(1)) >= 0.99
    assert np.array_equal(model.sample(2, at=digits[:1], temperature=0)["y"], digits[[0, 0], ::-1])


def test_it_maps_texts_of_any_length(lab):
    random = np.random.default_rng(0)
    strands = ["".join(random.choice(list("ACGT"), n)) for n in random.integers(1, 8, 1500)]
    partners = [strand.translate(str.maketrans("ACGT", "αβγδ")) for strand in strands]
    model = lab.fit("transformer", strands, partners, task="sequence", epochs=15, **SMALL)
    assert model.predict(["GATTACA", "C"])["prediction"].tolist() == ["γαδδαβα", "β"]
    with pytest.raises(leadline.InvalidArgument, match="give those to map"):
        model.sample(3)


@pytest.fixture(scope="module")
def recipes(lab):
    texts = ["heat then stir"] * 300 + ["cool then filter and dry"] * 100
    return lab.fit("transformer", {"steps": texts}, epochs=20, dropout=0, **SMALL)


def test_next_token_training_learns_how_likely_each_sequence_is(recipes):
    known = recipes.predict({"steps": ["heat then stir", "cool then filter and dry", "heat dry"]})
    np.testing.assert_allclose(np.exp(known["log_density"]), [0.75, 0.25, 0], atol=0.05)
    found = recipes.predict({"steps": ["cool then", "heat then stir"]}, list(recipes.outputs))
    assert found["prediction"].tolist() == ["filter", ""]
    vocabulary = recipes.report.tables["vocabulary"]["token"]
    assert vocabulary[found["probabilities"].argmax(1)].tolist() == ["filter", "(end)"]


def test_samples_follow_the_training_texts_and_their_starts(recipes):
    drawn = pd.Series(recipes.sample(1000, seed=1)["steps"]).value_counts(normalize=True)
    assert drawn["heat then stir"] == pytest.approx(0.75, abs=0.06)
    assert drawn["cool then filter and dry"] == pytest.approx(0.25, abs=0.06)
    continued = recipes.sample(1, at={"steps": ["cool", "heat then"]}, temperature=0, steps=2)
    assert continued["steps"].tolist() == ["cool then filter", "heat then stir"]
    with pytest.warns(leadline.LeadlineWarning, match='"boil"'):
        recipes.predict({"steps": ["boil"]})
    with pytest.raises(leadline.InvalidArgument, match="option guidance: this model takes only"):
        recipes.sample(1, guidance=2)


def test_one_long_text_is_learned_and_continued_past_the_context(lab):
    model = lab.fit("transformer", ["abcde" * 600], context=8, epochs=30, **SMALL)
    assert model.sample(1, at=["ab"], steps=48, temperature=0)["x0"].tolist() == ["abcde" * 10]


def test_order_decides_a_class(lab):
    random = np.random.default_rng(0)
    texts = ["".join(random.permutation(list("ab" + "x" * n))) for n in random.integers(0, 6, 600)]
    first = np.array([text.replace("x", "")[0] for text in texts])
    model = lab.fit("transformer", texts, first, epochs=40, **SMALL)
    assert np.mean(model.predict(texts)["prediction"] == first) > 0.97


def test_numeric_sequences_of_any_length_meet_other_columns(lab):
    random = np.random.default_rng(0)
    runs = [random.normal(size=(n, 2)) for n in random.integers(2, 9, 800)]
    table = pd.DataFrame({"run": runs, "offset": random.normal(size=800)})
    y = np.array([run[:, 1].max() for run in runs]) + table["offset"].to_numpy()
    model = lab.fit("transformer", table, y, epochs=30, **SMALL)
    assert model.report.metrics["validation_rmse"] < 0.2
    # Padding differs between the two, and changes nothing.
    alone, together = model.predict(table[:1]), model.predict(table)
    assert (alone["prediction"][0], alone["std"][0]) == (
        together["prediction"][0],
        together["std"][0],
    )
    with pytest.raises(leadline.InvalidArgument, match="row 1: the sequence has 100 steps"):
        model.predict({"run": np.zeros((1, 100, 2)), "offset": [0]})


def test_what_a_stored_transformer_cannot_change_is_refused(lab):
    digits = np.random.default_rng(0).integers(5, size=(30, 8))
    table = {"read": digits[:, :6], "other": digits}
    writer = lab.fit("transformer", table, column="read", epochs=1, **SMALL)
    assert lab.fit("transformer", table, start_from=writer).sample(2)["read"].shape == (2, 6)
    for data, options, message in [
        (table, {"column": "other"}, 'start_from reads "read"'),
        (table, {"context": 16}, "option context: start_from has 64"),
        (table, {"tokens": "words"}, "not cut into words"),
        ({"read": digits}, {}, "writes sequences of 6 numbers"),
        ({**table, "y": digits[:, 0]}, {"target": "y"}, "it writes tokens; give no target"),
    ]:
        with pytest.raises(leadline.InvalidArgument, match=message):
            lab.fit("transformer", data, start_from=writer, **options)


def test_only_tokens_are_written(lab):
    x = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(leadline.InvalidArgument, match="writes only tokens"):
        lab.fit("transformer", x, x, task="sequence")
    with pytest.raises(leadline.InvalidArgument, match="predicts no sequences"):
        lab.fit("mlp", x, x, task="sequence")
