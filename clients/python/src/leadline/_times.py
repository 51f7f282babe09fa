from datetime import datetime, timezone


def moment(seconds: float) -> datetime | None:
    """A time from the server, where 0 means never."""
    return datetime.fromtimestamp(seconds, timezone.utc) if seconds else None
