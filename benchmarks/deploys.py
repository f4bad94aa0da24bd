"""`deploy` beside `gcloud storage rsync` and rclone, each into an empty fake-gcs-server of its own."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Step, Trial, edit, heading, row
from benchmarks.latency import delayed
from tests.support.gcs import FakeGcs

_BUCKET = "dagyard"
_IN_MEMORY = Path("/dev/shm")


def time_deploys(bench: Bench, latency: float, *, with_peers: bool) -> None:
    bench.dagyard("check")()
    peers = {name: peer for name, peer in _PEERS.items() if with_peers and shutil.which(name)}
    with ExitStack() as stack:
        uploads = {}
        for name, uploader in {"dagyard": _dagyard, **peers}.items():
            url = stack.enter_context(_empty_bucket(bench)).direct_url
            uploads[name] = uploader(bench, stack.enter_context(delayed(url, latency)) if latency else url)
        first = bench.medians({name: Trial(upload) for name, upload in uploads.items()}, runs=1)
        later = bench.medians({name: Trial(upload, edit(bench.sql)) for name, upload in uploads.items()})
    heading(f"Deploy, {bench.backend} backend, {latency * 1000:g} ms added to each request")
    for work, seconds in (("first upload (one run)", first), ("one SQL file changed", later)):
        for name in peers:
            row(f"{work}, beside {name}", seconds["dagyard"], seconds[name], 3 if name == "gcloud" else None)
        if not peers:
            row(work, seconds["dagyard"])


def count_requests(bench: Bench) -> None:
    """Also times the commands that only read the bucket."""
    heading("On a filled bucket")
    with _empty_bucket(bench) as gcs:
        _dagyard(bench, gcs.direct_url)()
        for command in ("plan", "status"):
            row(f"`{command}`", bench.median(_dagyard(bench, gcs.direct_url, command)))
        edit(bench.sql)()
        _dagyard(bench, gcs.url)()
        pages = sum(method == "GET" and "/o?" in path for method, path in gcs.requests)
        print(f"\nRequests for one changed file: {pages} list pages and {len(gcs.requests) - pages} others.")


@contextmanager
def _empty_bucket(bench: Bench) -> Iterator[Any]:
    with (
        tempfile.TemporaryDirectory(dir=_IN_MEMORY if _IN_MEMORY.is_dir() else None) as folder,
        FakeGcs(folder if bench.backend == "filesystem" else None) as gcs,
    ):
        gcs.client.create_bucket(_BUCKET)
        yield gcs


def _dagyard(bench: Bench, url: str, command: str = "deploy") -> Step:
    return bench.dagyard(command, "cloud", variables={"STORAGE_EMULATOR_HOST": url})


def _gcloud(bench: Bench, url: str) -> Step:
    variables = {
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": f"{url}/storage/v1/",
        "CLOUDSDK_AUTH_DISABLE_CREDENTIALS": "true",
        "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
        "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
        "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        "CLOUDSDK_CONFIG": str(bench.scratch / "gcloud"),
    }
    options = ["--recursive", "--checksums-only", r"--exclude=^\.(git|dagyard)/"]
    return lambda: bench.run("gcloud", "storage", "rsync", *options, ".", f"gs://{_BUCKET}", variables=variables)


def _rclone(bench: Bench, url: str) -> Step:
    remote = [
        "--gcs-anonymous",
        "--gcs-bucket-policy-only",
        "--gcs-no-check-bucket",
        f"--gcs-endpoint={url}/storage/v1/",
    ]
    options = ["--checksum", "--fast-list", "--transfers=32", "--exclude=/.git/**", "--exclude=/.dagyard/**"]
    return lambda: bench.run("rclone", "sync", *remote, *options, ".", f":gcs:{_BUCKET}")


_PEERS = {"gcloud": _gcloud, "rclone": _rclone}
