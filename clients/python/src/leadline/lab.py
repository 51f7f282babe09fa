"""A connection to a Leadline server."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import grpc
import numpy as np

from leadline import (
    _sequences,
    algorithms,
    datasets,
    definition,
    files,
    kernels,
    models,
    optimizers,
)
from leadline._transport import Transport, new_request_id
from leadline.algorithms import Algorithm
from leadline.campaign import Campaign, to_status
from leadline.datasets import Dataset, TableLike
from leadline.errors import positive
from leadline.findings import Status
from leadline.jobs import Job
from leadline.kernels import Gram
from leadline.models import Model
from leadline.optimizers import Minimum
from leadline.v1 import (
    analysis_pb2,
    campaign_pb2,
    dataset_pb2,
    job_pb2,
    kernel_machine_pb2,
    model_pb2,
)
from leadline.validation import Candidates, Comparison, Fold, Split, deal, to_messages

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

    def fit(self, algorithm: str, table: TableLike = None, y: Any = None, **keywords: Any) -> Model:
        """Fits a model and waits for it. Ctrl-C cancels the fit. See `start_fit`."""
        job = self.start_fit(algorithm, table, y, **keywords)
        with _cancelled_by_interrupt(job):
            return job.result()

    def start_fit(
        self,
        algorithm: str,
        table: TableLike = None,
        y: Any = None,
        *,
        target: str | Sequence[str] = (),
        features: str | Sequence[str] = (),
        weights: Any = None,
        task: str = "",
        start_from: str | Model = "",
        name: str = "",
        seed: int = 0,
        **options: Any,
    ) -> Job:
        """Starts a fit, and returns its job at once.

        Args:
            table: a DataFrame, a dict of columns, a list of dicts, an array, a path or a `Dataset`.
                A model that its options define needs none. A Markov model also takes a list of
                sequences.
            y: the targets, if they are not in `table`.
            target: the column or columns to predict.
            features: the input columns; by default, all the others.
            weights: how much each row counts: a column's name, or the numbers themselves.
            task: "regression" or "classification"; by default, a text target means the second.
                For a transformer, also "sequence".
            start_from: a stored network to go on training.
            name: the model gains a version under this name. Without one, it expires.
            options: the algorithm's own, which `algorithms()` lists.
        """
        method, request = algorithms.fit_request(algorithm, options)
        if _sequences.are_modelled_by(algorithm):
            table = _sequences.joined(table, options.get("sequence"))
        start = start_from.reference if isinstance(start_from, Model) else start_from
        request.spec.MergeFrom(job_pb2.FitSpec(task=task, start_from=start, name=name, seed=seed))
        return self._start(method, request, table, y, target, features, weights)

    def split(
        self,
        table: TableLike,
        *,
        validation: float = 0.15,
        test: float = 0.15,
        stratify: str = "",
        group: str = "",
        time: str = "",
        seed: int = 0,
    ) -> Split:
        """Deals the rows into parts to train, validate and test on.

        Args:
            validation, test: shares of the rows. The rest are for training.
            stratify: a column of whose values every part gets its share.
            group: a column whose equal values stay together.
            time: a column by which later rows are held out from earlier ones.
        """
        by = analysis_pb2.SplitBy(stratify=stratify, group=group, time=time)
        request = analysis_pb2.SplitRequest(by=by, validation=validation, test=test, seed=seed)
        parts = deal(self._transport, table, request, self._progress)
        return Split(*(np.flatnonzero(parts == part) for part in range(3)))

    def folds(
        self,
        table: TableLike,
        count: int = 5,
        *,
        stratify: str = "",
        group: str = "",
        time: str = "",
        seed: int = 0,
    ) -> list[Fold]:
        """Deals the rows into folds, as `split` does. By time, each trains on earlier rows only."""
        by = analysis_pb2.SplitBy(stratify=stratify, group=group, time=time)
        request = analysis_pb2.SplitRequest(by=by, folds=positive(count, "count"), seed=seed)
        parts = deal(self._transport, table, request, self._progress)
        return [
            Fold(np.flatnonzero(parts < k if time else parts != k), np.flatnonzero(parts == k))
            for k in range(count)
        ]

    def cross_validate(
        self, candidates: Candidates, table: TableLike, y: Any = None, **keywords: Any
    ) -> Comparison:
        """Compares candidates on the same folds, and waits. See `start_cross_validation`."""
        job = self.start_cross_validation(candidates, table, y, **keywords)
        with _cancelled_by_interrupt(job):
            return job.comparison()

    def start_cross_validation(
        self,
        candidates: Candidates,
        table: TableLike,
        y: Any = None,
        *,
        target: str | Sequence[str] = (),
        features: str | Sequence[str] = (),
        weights: Any = None,
        task: str = "",
        folds: int = 5,
        stratify: str = "",
        group: str = "",
        time: str = "",
        metric: str = "",
        refit: bool = False,
        name: str = "",
        seed: int = 0,
    ) -> Job:
        """Starts a cross-validation, and returns its job at once.

        The table and its roles are as in `start_fit`, and the folds as in `split`. A
        classification is stratified by its target.

        Args:
            candidates: one or several, each an algorithm's name or a `Candidate`.
            metric: what picks the winner; by default rmse, log_loss or log_likelihood.
            refit: fits the winner to all the rows, and stores it. A `name` implies this.
        """
        entered = to_messages(candidates)
        if _sequences.are_listed(table) and all(
            _sequences.are_modelled_by(one.algorithm) for one in entered
        ):
            table = _sequences.joined(table, None)
            group = group if group or time else _sequences.USUAL_COLUMN
        request = analysis_pb2.CrossValidateRequest(
            spec=job_pb2.FitSpec(task=task, name=name, seed=seed),
            candidates=entered,
            folds=positive(folds, "folds"),
            by=analysis_pb2.SplitBy(stratify=stratify, group=group, time=time),
            metric=metric,
            refit=refit,
        )
        method = "AnalysisService.CrossValidate"
        return self._start(method, request, table, y, target, features, weights)

    def _start(
        self,
        method: str,
        request: Any,
        table: TableLike,
        y: Any,
        target: str | Sequence[str],
        features: str | Sequence[str],
        weights: Any,
    ) -> Job:
        """Gives the request's spec its table and roles, and starts its job."""
        source = (
            table
            if isinstance(table, Dataset)
            else datasets.prepare({} if table is None else table)
        )
        targets = files.listed(target)
        if y is not None and request.spec.task == "sequence":
            y = {targets[0] if targets else "y": y}
        if y is not None:
            targets = datasets.join_columns(source, y, targets, "y")
        spec = job_pb2.FitSpec(
            targets=targets,
            features=files.listed(features),
            weights=datasets.join_weights(source, weights),
            wait_seconds=0,
            request_id=new_request_id(),
        )
        request.spec.MergeFrom(spec)
        with datasets.attached(self._transport, source, request.spec.data, self._progress):
            reply = self._transport.call(method, request, job_pb2.FitResponse)
        return Job(self._transport, reply.job, self._progress)

    def gram(
        self,
        table: TableLike,
        y: Any = None,
        *,
        target: str = "",
        features: str | Sequence[str] = (),
        averages_only: bool = False,
        **options: Any,
    ) -> Gram:
        """A kernel's values between the rows, and their averages by class. Nothing is stored.

        Args:
            y, target: the classes, if there are any, or their column.
            averages_only: leaves out the matrix, which is limited to 4,000 rows.
            options: kernel, scaling, text, max_words and normalize_words, as for `svm`.
        """
        request = kernel_machine_pb2.GramRequest(target=target, averages_only=averages_only)
        algorithms.set_options(request.options, "gram", options)
        return kernels.gram(self._transport, request, table, y, features, self._progress)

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


@contextlib.contextmanager
def _cancelled_by_interrupt(job: Job) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        job.cancel()
        raise
