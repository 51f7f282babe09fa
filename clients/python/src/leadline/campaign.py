"""A campaign: ask which experiment to run, run it, and tell the result."""

import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from leadline import _columns, _packed, definition, errors, files, findings, parameters, trials
from leadline._packed import Array
from leadline._times import moment
from leadline._transport import Reply, Transport, new_request_id
from leadline.datasets import TableLike
from leadline.trials import Batch, Experiment, Measured, Outcome, Suggestion, Trial, Trials
from leadline.v1 import campaign_pb2 as pb

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from typing_extensions import Unpack

Values = Mapping[str, float | str]
Labels = Mapping[str, object]


class Campaign:
    """A campaign on the server. Get one from `Lab.campaign`."""

    def __init__(self, transport: Transport, reply: pb.CampaignResponse, client_id: str) -> None:
        self._transport = transport
        self.name = reply.campaign.name
        self.client_id = client_id
        self.resumed = reply.resumed
        self._learn(reply.campaign.definition)

    def __repr__(self) -> str:
        return f"<Campaign {self.name!r} at {self._transport.address}>"

    def suggest(
        self,
        *,
        fixed: Values | None = None,
        client_id: str | None = None,
        preview: bool = False,
        time_limit_seconds: float = 0,
    ) -> Suggestion:
        """The next experiment. Raises `Finished` when there is none. See `suggest_batch`."""
        batch = self.suggest_batch(
            1,
            fixed=fixed,
            client_id=client_id,
            preview=preview,
            time_limit_seconds=time_limit_seconds,
        )
        if not batch:
            raise (errors.Exhausted if batch.exhausted else errors.Finished)(batch.message)
        return batch[0]

    def suggest_batch(
        self,
        count: int,
        *,
        fixed: Values | None = None,
        client_id: str | None = None,
        preview: bool = False,
        time_limit_seconds: float = 0,
    ) -> Batch:
        """A list of `count` experiments to run together, or as many as are left.

        Args:
            fixed: inputs held at a value for this ask, and the present value of context inputs.
            client_id: names the instrument, which gets its unfinished trials back first.
            preview: shows what would be suggested, and creates no trial.
            time_limit_seconds: cuts the search short; the settings are still valid.
        """
        request = pb.SuggestRequest(
            campaign=self.name,
            client_id=self.client_id if client_id is None else client_id,
            count=errors.positive(count, "count"),
            fixed=trials.settings(fixed),
            preview=preview,
            time_limit_seconds=time_limit_seconds,
            request_id=new_request_id(),
        )
        reply = self._call("Suggest", request, pb.SuggestResponse)
        batch = Batch(Suggestion(trial, self.name, self._whole) for trial in reply.trials)
        batch.exhausted = reply.exhausted
        batch.finished = reply.finished
        holders: list[Batch | Suggestion] = [batch, *batch]
        for holder in holders:
            holder.message = reply.message
            holder.fell_back = reply.fell_back
            holder.time_limited = reply.time_limited
        if reply.fell_back:
            warnings.warn(reply.message, errors.LeadlineWarning, stacklevel=2)
        return batch

    def suggestions(self) -> Iterator[Suggestion]:
        """One experiment after another, until the budget is spent or all have been tried."""
        while batch := self.suggest_batch(1):
            yield batch[0]

    def tell(
        self,
        trial: Trial | int,
        results: Measured | float,
        *,
        actual: Values | None = None,
        labels: Labels | None = None,
    ) -> Trial:
        """Records what was measured. Once this returns, the result is on the server's disk.

        Args:
            results: such as {"yield": 71.2}. A list holds replicates, `Reading(71.2, error=0.5)`
                has an error bar, and None is an output that was not measured.
            actual: the settings really used, where they differ from those suggested.
            labels: text that rides along, such as a note or a barcode.
        """
        return self._close(trial, trials.result("measured", self._named(results), actual, labels))

    def infeasible(
        self, trial: Trial | int, *, actual: Values | None = None, labels: Labels | None = None
    ) -> Trial:
        """These settings cannot work. The campaign learns to avoid them."""
        return self._close(trial, trials.result("infeasible", None, actual, labels))

    def fault(self, trial: Trial | int, *, labels: Labels | None = None) -> Trial:
        """The rig failed. That teaches nothing, and the settings may come again."""
        return self._close(trial, trials.result("fault", None, None, labels))

    def abandon(self, trial: Trial | int, *, labels: Labels | None = None) -> Trial:
        """The trial will not be run."""
        return self._close(trial, trials.result("abandoned", None, None, labels))

    def amend(
        self,
        trial: Trial | int,
        results: Measured | float | None = None,
        *,
        reason: str = "",
        outcome: Outcome | None = None,
        actual: Values | None = None,
        labels: Labels | None = None,
    ) -> Trial:
        """Corrects what it names, and keeps the rest. `history` keeps what the trial said."""
        measured = None if results is None else self._named(results)
        result = trials.result(outcome, measured, actual, labels)
        amended = self._amend(trial, pb.AmendRequest(result=result, reason=reason))
        left_out = (measured or {}).keys() - {reading.name for reading in result.readings}
        if kept := sorted(left_out & amended.readings.keys()):
            warnings.warn(
                f"trial {amended.id} keeps its readings of {kept}; to erase them, retract the "
                "trial and then amend it with the good readings",
                errors.LeadlineWarning,
                stacklevel=2,
            )
        return amended

    def retract(self, trial: Trial | int, *, reason: str = "") -> Trial:
        """Withdraws a trial's result. Its `history` keeps it."""
        return self._amend(trial, pb.AmendRequest(retract=True, reason=reason))

    def add(self, rows: TableLike, *, repeats_are_new: bool = False) -> findings.Added:
        """Takes earlier results, or a filled-in sheet from `export`: every row, or none.

        `rows` is a DataFrame, a list of dicts or of `Experiment`, or the path of a CSV or .xlsx
        file. Adding the same rows again changes nothing, unless `repeats_are_new`.
        """
        request = pb.AddResultsRequest(
            campaign=self.name, repeats_are_new=repeats_are_new, request_id=new_request_id()
        )
        if file := files.as_file(rows):
            request.sheet.CopyFrom(files.sheet_from_file(file))
        elif isinstance(rows, list | tuple) and all(isinstance(row, Experiment) for row in rows):
            if not rows:
                return findings.Added(0, 0, 0, 0, 0, [])
            for row in rows:
                request.rows.add(
                    trial_id=row.trial,
                    parameters=trials.settings(row.parameters),
                    result=trials.result(row.outcome, row.results, row.actual, row.labels),
                )
        else:
            request.sheet.CopyFrom(files.sheet_from_table(rows))
        reply = self._call("Add", request, pb.AddResultsResponse)
        return findings.Added(
            reply.added, reply.told, reply.amended, reply.unchanged, reply.blank, list(reply.notes)
        )

    def export(
        self,
        path: files.PathLike,
        *,
        state: str = "",
        decimal_mark: Literal[".", ","] = ".",
        overwrite: bool = False,
    ) -> int:
        """Writes the trials as a CSV sheet that `add` reads back, and returns how many.

        `state="pending"` gives the next plate. A file that is already there may hold results
        typed since, so replacing it takes `overwrite`.
        """
        if files.is_workbook(path):
            raise errors.InvalidArgument(f"{path}: a sheet is written as CSV; end its name in .csv")
        request = pb.ExportTrialsRequest(campaign=self.name, state=state, decimal_mark=decimal_mark)
        reply = self._call("Export", request, pb.ExportTrialsResponse)
        file = Path(path).expanduser()
        if not overwrite and file.is_file() and file.read_bytes() not in (b"", reply.content):
            raise FileExistsError(
                f"{path} exists and may hold results; choose another name, or pass overwrite=True"
            )
        file.write_bytes(reply.content)
        return reply.trials

    def trials(self, state: str = "") -> Trials[Trial]:
        """Every trial in order, or those in one state, such as "pending" or "measured"."""
        request = pb.ListTrialsRequest(campaign=self.name, state=state)
        pages = self._transport.pages("CampaignService.ListTrials", request, pb.ListTrialsResponse)
        return Trials(self._trial(trial) for page in pages for trial in page.trials)

    def best(self) -> findings.Best:
        reply = self._call("Best", pb.BestRequest(campaign=self.name), pb.BestResponse)
        return findings.Best(
            self._trial(reply.observed) if reply.observed.id else None,
            self._trial(reply.predicted) if reply.predicted.id else None,
            trials.to_expectations(reply.expected),
            Trials(self._trial(trial) for trial in reply.pareto),
            reply.message,
        )

    def predict(self, at: TableLike) -> findings.Prediction:
        """What the campaign expects at the settings in one dict, a table or a file."""
        request = pb.PredictCampaignRequest(campaign=self.name)
        self._locate(request, at)
        points = self._call("Predict", request, pb.PredictCampaignResponse).predictions
        rows: dict[str, list[tuple[float, ...]]] = {}
        for output in (output for point in points for output in point.outputs):
            row = (output.mean, output.deviation, output.low, output.high)
            rows.setdefault(output.name, []).append(row)
        tables = {name: np.array(table) for name, table in rows.items()}
        mean, std, low, high = ({n: table[:, i] for n, table in tables.items()} for i in range(4))
        return findings.Prediction(mean, std, low, high, np.array([p.feasibility for p in points]))

    def sample(self, count: int, at: TableLike, *, seed: int = 0) -> dict[str, Array]:
        """For each output, joint draws as an array of shape (count, points)."""
        request = pb.SampleCampaignRequest(
            campaign=self.name, count=errors.positive(count, "count"), seed=seed
        )
        self._locate(request, at)
        outputs = self._call("Sample", request, pb.SampleCampaignResponse).outputs
        names = [output.name for output in outputs]
        draws = [_packed.take_doubles(output, "values").reshape(count, -1) for output in outputs]
        return dict(zip(names, draws, strict=True))

    def report(self) -> findings.Report:
        """Which parameters matter, how well the results are understood, and whether to go on."""
        request = pb.CampaignReportRequest(campaign=self.name)
        reply = self._call("Report", request, pb.CampaignReportResponse)
        outputs = {
            output.name: findings.OutputReport(
                {share.name: share.number for share in output.importance},
                output.rmse,
                output.r_squared,
                output.coverage,
                list(output.outliers),
            )
            for output in reply.outputs
        }
        return findings.Report(
            outputs, reply.chance_of_improvement, reply.worthwhile, reply.message
        )

    def status(self) -> findings.Status:
        return to_status(self._get())

    def update(self, **changes: "Unpack[definition.Definition]") -> None:
        """Changes the definition, and keeps every trial. Takes the keywords of `Lab.campaign`.

        `parameters` changes or adds only those it names, and None removes one. A pair or a list
        changes only the bounds or values, and a `Range` or `Choice` all but the unit. A new
        parameter needs the value it had so far, in `past_values`. Any of `maximize`, `minimize`
        and `target` replaces all the objectives.
        """
        request = pb.UpdateCampaignRequest(
            name=self.name, definition=self._get().definition, request_id=new_request_id()
        )
        definition.apply(request, changes)
        self._learn(self._call("Update", request, pb.CampaignResponse).campaign.definition)

    def archive(self) -> None:
        """Puts the campaign away. Nothing is erased, and `restore` undoes it."""
        request = pb.ArchiveCampaignRequest(name=self.name, request_id=new_request_id())
        self._call("Delete", request, pb.CampaignResponse)

    def restore(self) -> None:
        request = pb.ArchiveCampaignRequest(name=self.name, request_id=new_request_id())
        self._call("Restore", request, pb.CampaignResponse)

    def _call(self, method: str, request: "Message", reply: type[Reply]) -> Reply:
        return self._transport.call(f"CampaignService.{method}", request, reply)

    def _get(self) -> pb.Campaign:
        request = pb.GetCampaignRequest(name=self.name)
        campaign = self._call("Get", request, pb.CampaignResponse).campaign
        self._learn(campaign.definition)
        return campaign

    def _learn(self, defined: pb.CampaignDefinition) -> None:
        self._inputs = [parameter.name for parameter in defined.parameters]
        self._whole = {p.name for p in defined.parameters if parameters.is_whole(p)}
        self._objectives = [objective.name for objective in defined.objectives]

    def _trial(self, message: pb.Trial) -> Trial:
        return Trial(message, self.name, self._whole)

    def _id(self, trial: Trial | int) -> int:
        if isinstance(trial, Integral):
            return int(trial)
        if not isinstance(trial, Trial):
            raise errors.InvalidArgument(f"{trial!r} is not a trial; give the trial or its id")
        if trial.campaign != self.name:
            raise errors.InvalidArgument(
                f"trial {trial.id} belongs to campaign {trial.campaign!r}, not {self.name!r}"
            )
        if not trial.id:
            raise errors.InvalidArgument("a preview is not a trial; record its result with add()")
        return trial.id

    def _named(self, results: Measured | float) -> Measured:
        """A bare reading belongs to the only objective."""
        if isinstance(results, Mapping):
            return results
        if hasattr(results, "items"):
            return dict(results.items())
        if len(self._objectives) > 1:
            raise errors.InvalidArgument(
                f"{results!r} names no output; give a dict with the keys {self._objectives}"
            )
        return {self._objectives[0]: results}

    def _close(self, trial: Trial | int, result: pb.Result) -> Trial:
        request = pb.TellRequest(
            campaign=self.name, trial_id=self._id(trial), result=result, request_id=new_request_id()
        )
        return self._trial(self._call("Tell", request, pb.TrialResponse).trial)

    def _amend(self, trial: Trial | int, request: pb.AmendRequest) -> Trial:
        request.campaign = self.name
        request.trial_id = self._id(trial)
        request.request_id = new_request_id()
        return self._trial(self._call("Amend", request, pb.TrialResponse).trial)

    def _locate(
        self, request: pb.PredictCampaignRequest | pb.SampleCampaignRequest, at: TableLike
    ) -> None:
        if file := files.as_file(at):
            request.sheet.CopyFrom(files.sheet_from_file(file))
        else:
            request.points.extend(trials.points(_columns.select(at, self._inputs)))


def to_status(campaign: pb.Campaign) -> findings.Status:
    defined = campaign.definition
    return findings.Status(
        name=campaign.name,
        description=defined.description,
        parameters={p.name: parameters.from_message(p) for p in defined.parameters},
        objectives={
            o.name: findings.Objective(o.goal, o.target if o.goal == "target" else None, o.unit)
            for o in defined.objectives
        },
        rules=list(defined.rules),
        limits=list(defined.limits),
        budget=defined.budget or None,
        trials=campaign.trials,
        pending=campaign.pending,
        measured=campaign.measured,
        finished=campaign.finished,
        archived=campaign.archived,
        revision=campaign.revision,
        created_at=moment(campaign.created_at),
        updated_at=moment(campaign.updated_at),
    )
