"""The line between the supervisor and a rank: JSON objects over TCP, one a line."""

import contextlib
import json
import socket
import threading
from typing import Any

Message = dict[str, Any]
_MAX_BYTES, _UNANSWERED_MS = 1 << 24, 60_000


class Wire:
    """Any thread may send. One receives."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self._rest, self._lock = connection, b"", threading.Lock()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if option := getattr(socket, "TCP_USER_TIMEOUT", None):  # a lost node closes nothing
            connection.setsockopt(socket.IPPROTO_TCP, option, _UNANSWERED_MS)

    def send(self, kind: str, **content: Any) -> None:
        """Send a message. That the other end is gone shows in :meth:`receive`."""
        with self._lock, contextlib.suppress(OSError):
            self.socket.sendall(json.dumps({"kind": kind, **content}).encode() + b"\n")

    def receive(self) -> list[Message] | None:
        """Wait for bytes, and return the messages that they complete.

        None means that the other end is gone, or does not speak this language.
        """
        try:
            data = self.socket.recv(1 << 16)
            *lines, self._rest = (self._rest + data).split(b"\n")
            messages = [json.loads(line) for line in lines]
        except (OSError, ValueError, RecursionError):
            return None
        fluent = all(isinstance(message, dict) and "kind" in message for message in messages)
        return messages if data and fluent and len(self._rest) < _MAX_BYTES else None
