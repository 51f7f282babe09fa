"""Calls to the server, sent again unchanged until it answers."""

import contextlib
import functools
import itertools
import secrets
import time
from collections.abc import Callable, Generator, Iterator
from types import SimpleNamespace
from typing import Any, TypeVar

import grpc
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import Message

from leadline import errors

T = TypeVar("T")
Reply = TypeVar("Reply", bound=Message)

# Large tables and files travel in pieces of about this size.
CHUNK_BYTES = 1 << 20

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # gRPC would wait up to two minutes before it looked for a restarted server.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Pings during a long call notice a server that has lost power.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A PC's web proxy is not the way to a server in the lab.
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
]
# A server that is stopping cancels the calls it has not finished.
_TRANSIENT = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.ABORTED}
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1.0


def new_request_id() -> str:
    return secrets.token_hex(16)


class Transport:
    """One connection, safe to share between threads. Methods are named as "JobService.Get"."""

    def __init__(self, address: str, retry_seconds: float) -> None:
        self.address = address
        self.channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        self._retry_seconds = retry_seconds
        self._method = functools.cache(self._bind)

    def stub(self, service: str) -> SimpleNamespace:
        found = descriptor_pool.Default().FindServiceByName(f"leadline.v1.{service}")
        return SimpleNamespace(
            **{name: self._method(f"{service}.{name}") for name in found.methods_by_name}
        )

    def await_server(self, seconds: float) -> None:
        check: Any = self.channel.unary_unary("/grpc.health.v1.Health/Check")
        try:
            check(b"", timeout=seconds, wait_for_ready=True)
        except grpc.RpcError:
            raise errors.Unavailable(
                f"no Leadline server answers at {self.address}; start one with `leadline serve`, "
                "or check the address"
            ) from None

    def call(self, method: str, request: Message, _reply: type[Reply]) -> Reply:
        reply: Reply = self._retry(lambda: self._method(method)(request))
        return reply

    def pages(self, method: str, request: Any, reply: type[Reply]) -> Iterator[Reply]:
        while True:
            page: Any = self.call(method, request, reply)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def upload(
        self, method: str, requests: Callable[[], Iterator[Message]], _reply: type[Reply]
    ) -> Reply:
        """Sends a stream. `requests` starts it afresh for each attempt."""
        failures: list[Exception] = []

        def watched() -> Iterator[Message]:
            # gRPC reads the stream on a thread of its own, and would hide why it failed.
            try:
                yield from requests()
            except Exception as failure:
                failures.append(failure)
                raise

        try:
            reply: Reply = self._retry(lambda: self._method(method)(watched()))
        except errors.LeadlineError:
            if failures:
                raise failures[0] from None
            raise
        return reply

    def download(self, method: str, request: Message, _reply: type[Reply]) -> list[Reply]:
        """The whole of a streamed reply. A broken stream starts again."""
        return self._retry(lambda: list(self._method(method)(request)))

    def follow(
        self, method: str, request: Message, _reply: type[Reply]
    ) -> Generator[Reply, None, None]:
        """A stream of updates, opened again whenever it breaks."""

        def open_stream() -> tuple[Any, list[Reply]]:
            stream = self._method(method)(request)
            return stream, list(itertools.islice(stream, 1))

        while True:
            stream, first = self._retry(open_stream)
            try:
                yield from first
                yield from stream
                return
            except grpc.RpcError:
                # If the cause lasts, opening the stream again reports it.
                time.sleep(_FIRST_PAUSE_SECONDS)
            finally:
                stream.cancel()

    def _retry(self, attempt: Callable[[], T]) -> T:
        give_up_at = None
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return attempt()
            except grpc.RpcError as failure:
                code, message = failure.code(), failure.details() or ""
            give_up_at = give_up_at or time.monotonic() + self._retry_seconds
            left = give_up_at - time.monotonic()
            if code not in _TRANSIENT or left <= 0:
                if code == grpc.StatusCode.UNAVAILABLE:
                    message = f"the server at {self.address} is unavailable: {message}"
                raise errors.from_status(code.value[0], message)
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            with contextlib.suppress(errors.Unavailable):
                self.await_server(left)

    def _bind(self, name: str) -> Any:
        method = descriptor_pool.Default().FindMethodByName(f"leadline.v1.{name}")
        service = method.containing_service
        # Older runtimes tell which sides stream only through the serialised file.
        file = FileDescriptorProto.FromString(service.file.serialized_pb)
        declared = file.service[service.index].method[method.index]
        sides = (declared.client_streaming, declared.server_streaming)
        bind = getattr(self.channel, "_".join("stream" if side else "unary" for side in sides))
        return bind(
            f"/{service.full_name}/{method.name}",
            request_serializer=message_factory.GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=message_factory.GetMessageClass(method.output_type).FromString,
        )
