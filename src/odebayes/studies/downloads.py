"""Published measurements: downloaded once from pinned addresses, and checked by checksum."""

import csv
from pathlib import Path

import pooch

from odebayes.errors import OdeBayesError
from odebayes.model.cache import cache_folder
from odebayes.problem.loading import bundled_folder
from odebayes.workflow.progress import say

ORIGIN = "https://raw.githubusercontent.com"


def listing() -> dict[str, dict[str, str]]:
    """Each file's repository, commit, path and sha256, by its place in a data folder."""
    with (bundled_folder() / "data" / "downloads.tsv").open(encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}


def fetch(file: str, data: Path | None) -> Path:
    """The copy in the folder `data` if that is given, and else the one in the cache."""
    entry = listing()[file]
    address = "/".join([ORIGIN, entry["repository"], entry["commit"], entry["path"]])
    if data is not None:
        return _local(file, data, entry["sha256"], address)
    target = cache_folder() / "downloads" / file
    if not target.is_file():
        say(f"Downloading {address}")
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        return Path(pooch.retrieve(address, entry["sha256"], target.name, target.parent))
    # The errors of requests are OSErrors, and a wrong checksum is a ValueError.
    except (OSError, ValueError) as error:
        fault = "its checksum is wrong" if type(error) is ValueError else str(error)
        raise OdeBayesError(
            f"Could not download {address}: {fault}. Try again, or put the file in a folder and "
            "name that with --data DIR (data= in Python)."
        ) from error
    finally:
        logger.setLevel(level)


def _local(file: str, data: Path, checksum: str, address: str) -> Path:
    name = Path(file).name
    path = next((path for path in (data / file, data / name) if path.is_file()), None)
    if path is None:
        raise OdeBayesError(f"--data {data} has neither {name} nor {file}. It is at {address}.")
    if pooch.file_hash(str(path)) != checksum:
        raise OdeBayesError(
            f"{path} is not the published file: its checksum differs. Replace it by {address}."
        )
    return path
