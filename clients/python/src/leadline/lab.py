"""A connection to a Leadline server."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import grpc
import numpy as np

from leadline import _columns, _tables, algorithms, datasets, definition, files, models, optimizers
from leadline._columns import Columns
from leadline._transport import Transport, new_request_id
from leadline.algorithms import Algorithm
from leadline.campaign import Campaign, to_status
from leadline.datasets import Dataset, TableLike
from leadline.errors import InvalidArgument
from leadline.findings import Status
from leadline.jobs import Job
from leadline.models import Model
from leadline.optimizers import Minimum
from leadline.v1 import campaign_pb2, dataset_pb2, job_pb2, model_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def connect(
    address: str | None = None,
    *,
    connect_seconds: float = 5,
    retry_seconds: float = 300,
    progress: bool | None = None,
) -> "Lab":
    """Connects to the server at `address`, or $LEADLINE_SERVER, or localhost:50051.

    Args:
        connect_seconds: how long to wait for the server now.
        retry_seconds: how long a later call waits for a server that has gone away.
        progress: shows or hides progress bars. By default, long work in a terminal has them.
    """
    address = address or os.environ.get("LEADLINE_SERVER") or "localhost:50051"
    transport = Transport(address, retry_seconds)
    transport.await_server(connect_seconds)
    return Lab(transport, progress)


class Lab:
    """A server's campaigns, models, datasets and jobs. Threads may share one."""

    def __init__(self, transport: Transport, progress: bool | None) -> None:
        self._transport = transport
        self._progress = progress

    def __repr__(self) -> str:
        return f"<Lab at {self._transport.address}>"

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    @property
    def channel(self) -> grpc.Channel:
        return self._transport.channel

    def stub(self, service: str) -> SimpleNamespace:
        """A service's plain gRPC methods, without retries, for the messages in `leadline.v1`."""
        return self._transport.stub(service)

    def campaign(
        self, name: str, *, client_id: str = "", **defined: "Unpack[definition.Definition]"
    ) -> Campaign:
        """Creates a campaign, or resumes it if its definition is the same. A name alone opens it.

        Args:
            client_id: names this instrument, so that it gets its unfinished trials back.
            parameters: by name, a `(low, high)` pair, a list of the values allowed, a `range`,
                a `Range` or a `Choice`.
            maximize, minimize: the name of a measured output, or a list of them.
            target: outputs to bring close to a value, such as {"pH": 7.0}.
            units: of parameters and objectives, by name.
            rules: formulas that every suggestion obeys, such as "a + b + c == 1".
            limits: bounds on measured outputs, such as "impurity <= 0.5".
            candidates: a table or file of the only experiments that can be run, once each.
            budget: how many experiments to suggest in all.
            seed: the same seed and results give the same suggestions.
            acquisition: "improvement" seeks the best result; "variance" maps the whole space.
            exploration_margin: the least improvement that counts, in the objective's units.
            effort: "thorough" computes more to save experiments; "fast" answers soonest.
            expire_after_seconds: when a pending trial stops being waited for.
            past_values: for a parameter added later, the value it had before.
            warm_start: the name of a related campaign whose results are taken as a hint.
            description: free text.
        """
        call = self._transport.call
        if defined:
            request = campaign_pb2.CreateCampaignRequest(name=name, request_id=new_request_id())
            definition.apply(request, defined)
            reply = call("CampaignService.Create", request, campaign_pb2.CampaignResponse)
        else:
            get = campaign_pb2.GetCampaignRequest(name=name)
            reply = call("CampaignService.Get", get, campaign_pb2.CampaignResponse)
            reply.resumed = True
        return Campaign(self._transport, reply, client_id)

    def campaigns(self, *, include_archived: bool = False) -> list[Status]:
        request = campaign_pb2.ListCampaignsRequest(include_archived=include_archived)
        pages = self._transport.pages(
            "CampaignService.List", request, campaign_pb2.ListCampaignsResponse
        )
        return [to_status(campaign) for page in pages for campaign in page.campaigns]

    def algorithms(self) -> dict[str, Algorithm]:
        """What `fit` can fit, with each algorithm's options."""
        return algorithms.catalog()

    def fit(self, algorithm: str, table: TableLike, y: Any = None, **keywords: Any) -> Model:
        """Fits a model and waits for it. Ctrl-C cancels the fit. See `start_fit`."""
        job = self.start_fit(algorithm, table, y, **keywords)
        try:
            return job.result()
        except KeyboardInterrupt:
            job.cancel()
            raise

    def start_fit(
        self,
        algorithm: str,
        table: TableLike,
        y: Any = None,
        *,
        target: str | Sequence[str] = (),
        features: str | Sequence[str] = (),
        weights: Any = None,
        task: str = "",
        name: str = "",
        seed: int = 0,
        **options: Any,
    ) -> Job:
        """Starts a fit, and returns its job at once.

        Args:
            table: a DataFrame, a dict of columns, a list of dicts, an array, a path or a `Dataset`.
            y: the targets, if they are not in `table`.
            target: the column or columns to predict.
            features: the input columns; by default, all the others.
            weights: how much each row counts: a column's name, or the numbers themselves.
            task: "regression" or "classification"; by default, a text target means the second.
            name: the model gains a version under this name. Without one, it expires.
            options: the algorithm's own, which `algorithms()` lists.
        """
        method, request = algorithms.fit_request(algorithm, options)
        source = table if isinstance(table, Dataset) else datasets.prepare(table)
        targets = files.listed(target)
        if y is not None:
            targets = _join_columns(source, y, targets, "y")
        if weights is not None and not isinstance(weights, str):
            (weights,) = _join_columns(source, np.asarray(weights), ["(weights)"], "weights")
        spec = job_pb2.FitSpec(
            weights=weights,
            task=task,
            name=name,
            targets=targets,
            features=files.listed(features),
            seed=seed,
            wait_seconds=0,
            request_id=new_request_id(),
        )
        request.spec.CopyFrom(spec)
        with datasets.attached(self._transport, source, request.spec.data, self._progress):
            reply = self._transport.call(method, request, job_pb2.FitResponse)
        return Job(self._transport, reply.job, self._progress)

    def minimize(
        self, formula: str, start: Mapping[str, float], *, seed: int = 0, **options: Any
    ) -> Minimum:
        """Finds a local minimum of a formula, by its gradient. Nothing is stored.

        Args:
            start: each variable, and where it starts.
            seed: orders the formula's terms into batches.
            options: optimizer, max_iterations, tolerance, learning_rate, momentum, batch_size
                and clip.
        """
        return optimizers.minimize(self._transport, formula, start, seed, options)

    def model(self, reference: str) -> Model:
        """The model "name" (its latest version), "name@3" or "name@alias"."""
        request = model_pb2.GetModelRequest(model=reference)
        message = self._transport.call("ModelService.Get", request, model_pb2.ModelVersion)
        return Model(self._transport, message, self._progress)

    def models(self, name: str = "") -> list[Model]:
        """The latest version of every model, or every version of one."""
        request = model_pb2.ListModelsRequest(name=name)
        pages = self._transport.pages("ModelService.List", request, model_pb2.ListModelsResponse)
        return [Model(self._transport, m, self._progress) for page in pages for m in page.models]

    def delete_model(self, reference: str) -> int:
        """Deletes "name@3", or every version of "name". Returns how many versions went."""
        return models.delete(self._transport, reference)

    def import_model(self, path: files.PathLike, name: str = "") -> Model:
        """Reads a file from `Model.export` as a new version of `name`, or of its own name."""
        request_id = new_request_id()

        def requests() -> Iterator[model_pb2.ImportModelRequest]:
            with Path(path).expanduser().open("rb") as file:
                for chunk in datasets.chunks(file, "importing", self._progress):
                    yield model_pb2.ImportModelRequest(
                        name=name, content=chunk, request_id=request_id
                    )

        reply = self._transport.upload("ModelService.Import", requests, model_pb2.ModelResponse)
        return Model(self._transport, reply.model, self._progress)

    def upload(self, table: TableLike, name: str = "") -> Dataset:
        """Sends a table once, for many fits and predictions. Without a name, it expires."""
        return datasets.upload(self._transport, datasets.prepare(table), name, self._progress)

    def dataset(self, name: str) -> Dataset:
        request = dataset_pb2.GetDatasetRequest(name=name)
        message = self._transport.call("DatasetService.Get", request, dataset_pb2.Dataset)
        return Dataset(self._transport, message)

    def datasets(self) -> list[Dataset]:
        request = dataset_pb2.ListDatasetsRequest()
        pages = self._transport.pages(
            "DatasetService.List", request, dataset_pb2.ListDatasetsResponse
        )
        return [Dataset(self._transport, dataset) for page in pages for dataset in page.datasets]

    def job(self, job_id: str) -> Job:
        request = job_pb2.GetJobRequest(id=job_id)
        message = self._transport.call("JobService.Get", request, job_pb2.Job)
        return Job(self._transport, message, self._progress)

    def jobs(self) -> list[Job]:
        """Newest first."""
        request = job_pb2.ListJobsRequest()
        pages = self._transport.pages("JobService.List", request, job_pb2.ListJobsResponse)
        return [Job(self._transport, job, self._progress) for page in pages for job in page.jobs]


def _join_columns(
    source: Columns | files.File | Dataset, y: Any, names: list[str], role: str
) -> list[str]:
    """Adds `y` to the columns of `source`, and returns the names that it has there."""
    if not isinstance(source, dict) or isinstance(y, str):
        keyword = "target" if role == "y" else role
        raise InvalidArgument(
            f"{role} takes values for a table in memory; name a column in {keyword}="
        )
    labelled = (
        hasattr(y, "columns") or isinstance(y, dict) or isinstance(getattr(y, "name", 0), str)
    )
    if not names and not labelled:
        names = ["y"] if np.ndim(y) == 1 else [f"y{i}" for i in range(np.shape(y)[1])]
    targets = _columns.typed(_columns.named(y, names))
    if clash := targets.keys() & source.keys():
        raise InvalidArgument(f"the table and {role} both have a column {min(clash)!r}; drop one")
    if _tables.row_count(targets) != _tables.row_count(source):
        raise InvalidArgument(
            f"the table has {_tables.row_count(source)} rows "
            f"but {role} has {_tables.row_count(targets)}"
        )
    source.update(targets)
    return list(targets)
