"""Download a public dataset: resumable, checked, and never under its final name until whole."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from wristdata.cache import require_space
from wristdata.progress import progress_bar


@dataclass(frozen=True)
class Archive:
    filename: str
    url: str
    size: int
    sha256: str


ARCHIVES = {
    "capture24": Archive(
        "capture24.zip",
        "https://ora.ox.ac.uk/objects/uuid:99d7c092-d865-4a19-b096-cc16440cd001/download_file"
        "?file_format=&safe_filename=capture24.zip&type_of_work=Dataset",
        6_902_652_480,
        "69740c22d3e000367988373336dc6486c10fe3f3f929811fd66e4d84861e40e2",
    ),
    "wisdm": Archive(
        "wisdm.zip",
        "https://archive.ics.uci.edu/static/public/507/"
        "wisdm+smartphone+and+smartwatch+activity+and+biometrics+dataset.zip",
        310_292_805,
        "6e0147f181d8f5275918db65eeb9dc842a0185d37cb6b2f30cbf74ee6e205469",
    ),
}

CAPTURE24_CREDIT = (
    "Chan, Yuan, Tong, Acquah, Schonfeldt, Gershuny and Doherty (2024), CAPTURE-24, Scientific "
    "Data 11, 1135. Data: doi:10.5287/bodleian:NGx0JOMP5, CC BY 4.0."
)

_PAUSES = (0, 1, 5, 15)  # seconds before each try, of those in a row that bring nothing new
_TIMEOUT = 60


def download(archive: Archive, folder: Path) -> Path:
    """Fetch `archive` into `folder`, going on from wherever an earlier attempt stopped."""
    target = folder / archive.filename
    part = folder / f"{archive.filename}.part"
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f".{archive.filename}.lock"):
            if not target.exists():
                _complete(archive, part)
                if not _is_intact(archive, part):
                    part.unlink()
                    raise OSError(
                        f"What {archive.url} sent fails its SHA-256 check, and was deleted. "
                        "Try again; if it fails again, the publisher may have changed the file."
                    )
                return part.replace(target)
    if not _is_intact(archive, target):
        raise OSError(f"{target} exists but is not the whole archive. Move it away, and try again.")
    return target


def _complete(archive: Archive, part: Path) -> None:
    part.touch()
    most = part.stat().st_size
    require_space(part.parent, archive.size - most, f"Downloading {archive.filename}")
    tries, cause = 0, ""
    with progress_bar("Downloading", archive.size, "B", unit_scale=True, initial=most) as bar:
        while part.stat().st_size < archive.size:
            if tries == len(_PAUSES):
                raise OSError(
                    f"Could not download {archive.url} ({cause}). {part.stat().st_size:,} of "
                    f"{archive.size:,} bytes are kept: run the command again to go on from there."
                )
            time.sleep(_PAUSES[tries])
            try:
                _append(archive, part, bar)
                cause = "the connection closed early"
            except urllib.error.HTTPError as error:
                if error.code < 500 and error.code not in (408, 429):
                    raise OSError(f"{archive.url} answered {error.code} {error.reason}.") from None
                cause = str(error)
            except (OSError, http.client.HTTPException) as error:
                cause = str(error)
            have = part.stat().st_size
            tries, most = (0, have) if have > most else (tries + 1, most)


def _append(archive: Archive, part: Path, bar: Any) -> None:
    have = part.stat().st_size
    headers = {"User-Agent": "wristlab"} | ({"Range": f"bytes={have}-"} if have else {})
    request = urllib.request.Request(archive.url, headers=headers)
    with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
        if response.status != 206:
            have = 0  # this server always starts from the beginning
        # A sign-in or error page must not replace the gigabytes already here.
        if response.headers.get_content_type() == "text/html":
            raise ValueError(
                f"{archive.url} sent a web page, not the archive. Is a sign-in needed?"
            )
        if response.length is not None and have + response.length > archive.size:
            raise ValueError(f"{archive.url} offers more than the {archive.size:,} bytes expected.")
        with part.open("ab" if have else "wb") as file:
            while have <= archive.size and (data := response.read1(1 << 20)):
                have += file.write(data)
                bar.update(have - bar.n)


def _is_intact(archive: Archive, path: Path) -> bool:
    if path.stat().st_size != archive.size:
        return False
    digest = hashlib.sha256()
    with (
        path.open("rb") as file,
        progress_bar("Checking", archive.size, "B", unit_scale=True) as bar,
    ):
        while data := file.read(1 << 20):
            digest.update(data)
            bar.update(len(data))
    return digest.hexdigest() == archive.sha256
