"""Runs on Dask distributed. Workers need kss installed, and no file of the user's."""

import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from kss.errors import InputError
from kss.experiments.sweep.jobs import Failure, Job, Outcome, perform

LOCAL = "local"
_PATIENCE_SECONDS = 10
_WORKER_PATIENCE_SECONDS = 300


def run_on_dask(
    jobs: Sequence[Job], parcels: Mapping[str, bytes], workers: int, address: str
) -> Generator[tuple[Job, Outcome]]:
    """Yield each job as it ends. `workers` matters only to a local cluster."""
    with _connected(address, min(workers, len(jobs))) as client:
        # Scattered data would die with its worker. The scheduler keeps a task, and can make its result again.
        shipped = {name: client.submit(bytes, parcels[name]) for name in dict.fromkeys(job.parcel for job in jobs)}
        suspects = []
        for job, outcome in _outcomes(client, jobs, shipped):
            if outcome is None:
                suspects.append(job)
            else:
                yield job, outcome
        # Dask blames every task that a dying worker held. Alone, only a run that kills its worker fails again.
        for suspect in suspects:
            for job, outcome in _outcomes(client, [suspect], shipped):
                yield job, outcome or Failure("every Dask worker that took it died. Is memory short?")


def _outcomes(client: Any, jobs: Sequence[Job], shipped: Mapping[str, Any]) -> Iterator[tuple[Job, Outcome | None]]:
    """The outcome is None where Dask gave up because workers died."""
    from distributed import KilledWorker, as_completed

    futures = {client.submit(perform, job, shipped[job.parcel], pure=False): job for job in jobs}
    for future in as_completed(list(futures), loop=client.loop):  # type: ignore[no-untyped-call]
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = None
        except Exception as error:
            outcome = Failure(f"Dask could not run it ({type(error).__name__}: {error}). Is kss installed there?")
        yield futures.pop(future), outcome


@contextmanager
def _connected(address: str, workers: int) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--dask needs Dask distributed. Install it with: pip install 'kss-sim[dask]'") from error
    dask: Any = distributed
    with ExitStack() as stack:
        target = address
        if address == LOCAL:
            cluster = dask.LocalCluster(
                host="127.0.0.1",
                n_workers=workers,
                threads_per_worker=1,
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            target = stack.enter_context(cluster)
        try:
            client = stack.enter_context(dask.Client(target, timeout=_PATIENCE_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"--dask {address}: cannot reach a Dask scheduler there ({error}). "
                f"Give an address like tcp://HOST:8786, or {LOCAL!r}."
            ) from error
        try:
            client.wait_for_workers(1, timeout=_WORKER_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise InputError(f"--dask {address}: no worker joined. Start one with: dask worker {address}") from error
        yield client
