"""Locks that the system releases when their holder dies."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import SurvflowError
from .home import home_folder, team_database, team_store

logger = logging.getLogger(__name__)


def shared_lock(purpose: str) -> AbstractContextManager[None]:
    """Held by one process at a time: on every machine if there is a PostgreSQL, else on this one."""
    store = team_store() or ""
    database = store if store.startswith("postgresql") else team_database()
    return _advisory_lock(database, purpose) if database else local_lock(purpose)


@contextmanager
def local_lock(purpose: str, *, announce: bool = True) -> Iterator[None]:
    """Held by one process at a time among those that share a home."""
    lock = FileLock(home_folder("locks") / _digest(purpose).hex())
    try:
        lock.acquire(timeout=1 if announce else -1)
    except Timeout:
        logger.info("Waiting for another %s", purpose)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def opening_database(path: Path) -> Iterator[None]:
    """Let one process at a time create or migrate an SQLite file, and discard a creation that was cut off."""
    unfinished = path.with_name(f"{path.name}.unfinished")
    with local_lock(f"opening of {path.name}", announce=False):
        if unfinished.exists():
            for suffix in ("", "-journal", "-wal", "-shm"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
        if not path.exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


@contextmanager
def _advisory_lock(url: str, purpose: str) -> Iterator[None]:
    from sqlalchemy import NullPool, create_engine, func, select
    from sqlalchemy.exc import ArgumentError, OperationalError

    try:
        connection = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect()
    except ImportError:
        raise SurvflowError("PostgreSQL needs survflow's `postgres` extra; install it.") from None
    except (ArgumentError, OperationalError):
        raise ConnectionError(
            "PostgreSQL cannot be reached; check SURVFLOW_DATABASE_URL and SURVFLOW_MLFLOW_URI"
        ) from None
    key = int.from_bytes(_digest(purpose), signed=True)
    with connection:  # the lock ends with the session
        if not connection.scalar(select(func.pg_try_advisory_lock(key))):
            logger.info("Waiting for another %s", purpose)
            connection.execute(select(func.pg_advisory_lock(key)))
        yield


def _digest(purpose: str) -> bytes:
    return hashlib.blake2b(purpose.encode(), digest_size=8).digest()
