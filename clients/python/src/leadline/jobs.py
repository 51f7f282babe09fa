"""Fits and cross-validations, which outlive both this process and a restart of the server."""

from collections.abc import Iterator

from leadline import _progress, errors
from leadline._times import moment
from leadline._transport import Transport
from leadline.models import Model
from leadline.v1 import analysis_pb2
from leadline.v1 import job_pb2 as pb
from leadline.validation import Comparison, to_comparison


class Job:
    """A job as it stood when last heard of."""

    def __init__(self, transport: Transport, message: pb.Job, progress: bool | None) -> None:
        self._transport = transport
        self._shown = progress
        self._take(message)

    def _take(self, message: pb.Job) -> None:
        self._message = message
        self.id = message.id
        self.state = pb.JobState.Name(message.state).removeprefix("JOB_STATE_").lower()
        self.done = self.state not in ("queued", "running")
        self.algorithm = message.algorithm
        self.model_name = message.model_name
        self.progress = message.progress
        self.loss = message.loss if message.HasField("loss") else None
        self.loss_curve = [(point.progress, point.loss) for point in message.loss_curve]
        self.attempts = message.attempts
        self.error = message.error_message
        self.created_at = moment(message.created_at)
        self.ended_at = moment(message.ended_at)

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.algorithm}, {self.state}>"

    def refresh(self, wait_seconds: float = 0) -> "Job":
        """Asks how the job stands, after waiting up to `wait_seconds` for it to end."""
        request = pb.GetJobRequest(id=self.id, wait_seconds=wait_seconds)
        self._take(self._transport.call("JobService.Get", request, pb.Job))
        return self

    def cancel(self) -> None:
        request = pb.CancelJobRequest(id=self.id)
        self._take(self._transport.call("JobService.Cancel", request, pb.Job))

    def watch(self) -> Iterator["Job"]:
        """Yields this job each time it changes, until it ends."""
        request = pb.WatchJobRequest(id=self.id)
        while not self.done:
            for update in self._transport.follow("JobService.Watch", request, pb.Job):
                self._take(update)
                yield self

    def result(self) -> Model:
        """Waits for the model, or raises what stopped the fit."""
        if model := self._await_model():
            return model
        raise errors.Conflict(f"job {self.id} refitted no model; ask for its comparison()")

    def comparison(self) -> Comparison:
        """Waits for what a cross-validation found, or raises what stopped it."""
        model = self._await_model()
        request = analysis_pb2.GetComparisonRequest(job_id=self.id)
        reply = self._transport.call(
            "AnalysisService.GetComparison", request, analysis_pb2.Comparison
        )
        for warning in reply.warnings:
            errors.warn(warning)
        return to_comparison(reply, model)

    def _await_model(self) -> Model | None:
        with _progress.bar(f"fitting {self.algorithm}", 1, self._shown) as bar:
            for _ in self.watch():
                if self.loss is not None:
                    bar.set_postfix(loss=self.loss, refresh=False)
                bar.update(self.progress - bar.n)
        if self.state == "cancelled":
            raise errors.Cancelled(f"job {self.id} was cancelled")
        if self.state == "failed":
            raise errors.from_status(self._message.error_code, self.error)
        if not self._message.HasField("model"):
            return None
        model = Model(self._transport, self._message.model, self._shown)
        for warning in model.report.warnings:
            errors.warn(warning)
        return model
