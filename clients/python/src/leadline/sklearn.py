"""Leadline's algorithms as scikit-learn estimators. Needs the extra `sklearn`."""

import contextlib
import functools
import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn import base
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from leadline._packed import Array
from leadline.errors import NotFound
from leadline.lab import Lab, connect
from leadline.models import Model

_NUMBERS = {"ensure_all_finite": "allow-nan", "dtype": np.float64}


# A channel cannot be shared with a process that was forked from its own.
@functools.cache
def _connection(server: str | None, _process: int) -> Lab:
    return connect(server, progress=False)


class _Estimator(base.BaseEstimator):  # type: ignore[misc]
    """A model on a Leadline server. A pickle holds the whole model, so it works on any server.

    Args:
        algorithm: any of `Lab.algorithms()` that suits the task.
        server: its address; by default as for `leadline.connect`.
        name: each fit adds a version under this name. Without one, it expires after a day.
        options: the algorithm's own. Each is a parameter, for `set_params` and `GridSearchCV`.
    """

    _usual: ClassVar[str]
    _task: ClassVar[str] = ""

    def __init__(
        self,
        algorithm: str | None = None,
        *,
        server: str | None = None,
        name: str = "",
        random_state: Any = 0,
        **options: Any,
    ) -> None:
        self.algorithm = algorithm
        self.server = server
        self.name = name
        self.random_state = random_state
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **self._options}

    def set_params(self, **params: Any) -> "_Estimator":
        for key, value in params.items():
            (self.__dict__ if key in self._get_param_names() else self._options)[key] = value
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or "_pickled" in vars(self)

    @property
    def model_(self) -> Model:
        """The stored model, with its report and all its outputs."""
        check_is_fitted(self)
        if "_model" not in vars(self):
            self._model = self._restored()
        return self._model

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if model := state.pop("_model", None):
            with tempfile.TemporaryDirectory() as folder:
                model.export(path := Path(folder, "model"))
                state["_pickled"] = (model.reference, model.created_at, path.read_bytes())
        return state

    def _restored(self) -> Model:
        reference, created_at, content = vars(self)["_pickled"]
        with contextlib.suppress(NotFound):
            if (stored := self._lab().model(reference)).created_at == created_at:
                return stored
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(content)
            return self._lab().import_model(path)

    def _lab(self) -> Lab:
        return _connection(self.server or os.environ.get("LEADLINE_SERVER"), os.getpid())

    def _table(self, x: Any, reset: bool) -> Any:
        """A DataFrame keeps its texts and dates. Anything else is numbers."""
        if not reset:
            check_is_fitted(self)
        framed = hasattr(x, "columns")
        table = validate_data(self, x, reset=reset, skip_check_array=framed, **_NUMBERS)
        if framed and not hasattr(self, "feature_names_in_"):
            # scikit-learn goes by position unless the fit's columns were named with texts.
            return {f"x{i}": x[name] for i, name in enumerate(x.columns)}
        return table

    def _fit(self, x: Any, y: Array | None, sample_weight: Any) -> None:
        table = self._table(x, reset=True)
        weights = None if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64)
        check_consistent_length(x if isinstance(table, dict) else table, y, weights)
        if weights is not None and not weights.any():
            raise ValueError("every sample_weight is zero; raise some")
        seed = self.random_state
        self.__dict__.pop("_pickled", None)
        self._model = self._lab().fit(
            self.algorithm or self._usual,
            table,
            None if y is None else {"(target)": y},
            weights=weights,
            task=self._task,
            name=self.name,
            seed=seed if isinstance(seed, int) else check_random_state(seed).randint(2**31),
            **{key: value for key, value in self._options.items() if value is not None},
        )

    def _output(self, x: Any, output: str) -> Array:
        table = self._table(x, reset=False)
        return self.model_.predict(table, output)[output]


def _targets(y: Any, dtype: Any) -> Array:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=dtype), warn=True))


class LeadlineRegressor(base.RegressorMixin, _Estimator):  # type: ignore[misc]
    _usual = "random_forest"
    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LeadlineRegressor":
        self._fit(X, _targets(y, np.float64), sample_weight)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        prediction = self._output(X, "prediction")
        return (prediction, self._output(X, "std")) if return_std else prediction


class LeadlineClassifier(base.ClassifierMixin, _Estimator):  # type: ignore[misc]
    _usual = "random_forest"
    _task = "classification"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LeadlineClassifier":
        labels = _targets(y, None)
        check_classification_targets(labels)
        self.classes_, indexes = np.unique(labels, return_inverse=True)
        self._fit(X, indexes, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        indexes = self._output(X, "prediction").astype(int)
        return np.asarray(self.classes_[indexes])

    def predict_proba(self, X: Any) -> Array:
        # The model does not know a class whose rows all had weight 0.
        known = self._output(X, "probabilities")
        chances = np.zeros((len(known), len(self.classes_)))
        chances[:, np.array(self.model_.classes, dtype=int)] = known
        return chances


class LeadlineClusterer(base.ClusterMixin, _Estimator):  # type: ignore[misc]
    _usual = "kmeans"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "LeadlineClusterer":
        self._fit(X, None, sample_weight)
        self.labels_ = self.predict(X)
        return self

    def predict(self, X: Any) -> Array:
        return self._output(X, "prediction").astype(np.int64)


class LeadlineTransformer(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    _Estimator,
):
    """Gives the `embedding` of an algorithm such as pca, umap or autoencoder."""

    _usual = "pca"

    def fit(self, X: Any, y: Any = None) -> "LeadlineTransformer":
        self._fit(X, None, None)
        first = X[:1] if hasattr(X, "columns") else np.asarray(X)[:1]
        self._n_features_out = self._output(first, "embedding").shape[1]
        return self

    def transform(self, X: Any) -> Array:
        return self._output(X, "embedding")
