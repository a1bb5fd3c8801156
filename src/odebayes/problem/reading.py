"""Users' files as bytes, text and zip archives, within limits on their size."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from odebayes.errors import OdeBayesError

MEGABYTE = 10**6
FILE_LIMIT = 50 * MEGABYTE
UNPACKED_LIMIT = 200 * MEGABYTE
MEMBER_LIMIT = 10_000


def read_bytes(path: Path, limit: int = FILE_LIMIT) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise OdeBayesError(f"{path}: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise OdeBayesError(
            f"{path}: the file is larger than the limit of {limit // MEGABYTE} MB. "
            "Check that it is the right one; a table can be split into several files."
        )
    return content


def read_text(path: Path, limit: int = FILE_LIMIT) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise OdeBayesError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def opened_zip(path: Path, kind: str) -> Iterator[ZipFile]:
    """An archive that is safe to unpack. `kind` says in messages what it should have been."""
    try:
        with ZipFile(BytesIO(read_bytes(path))) as archive:
            members = archive.infolist()
            # Reading stops at a member's declared size, but only with these two methods.
            if any(m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in members):
                raise BadZipFile("It is compressed by a method other than deflate")
            if any(member.flag_bits & 1 for member in members):
                raise BadZipFile("It has a password")
            if len(members) > MEMBER_LIMIT or sum(m.file_size for m in members) > UNPACKED_LIMIT:
                raise OdeBayesError(
                    f"{path}: it unpacks to more than the limit of {UNPACKED_LIMIT // MEGABYTE} MB "
                    f"or {MEMBER_LIMIT:,} files. Leave out what the problem does not need."
                )
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, zlib.error) as error:
        raise OdeBayesError(f"{path}: not a readable {kind}. {error}. Save it again.") from None
