"""COMBINE archives: zip files with a manifest."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from odebayes.errors import OdeBayesError
from odebayes.problem.reading import MEGABYTE, opened_zip, read_bytes

_STANDARDS = "http://identifiers.org/combine.specifications"
_FORMATS = {
    ".xml": f"{_STANDARDS}/sbml",
    ".yaml": f"{_STANDARDS}/petab.version-{{version}}",
    ".tsv": "http://purl.org/NET/mediatypes/text/tab-separated-values",
}


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the archive's content."""
    with opened_zip(path, "COMBINE archive") as archive, TemporaryDirectory() as folder:
        for name in archive.namelist():
            # Windows' rules take both kinds of slash, and drives.
            if (entry := PureWindowsPath(name)).anchor or ".." in entry.parts:
                raise OdeBayesError(
                    f"{path}: the entry {name!r} points outside the archive. Remove it."
                )
        try:
            # Links come out as plain files.
            archive.extractall(folder)
        except OSError as error:
            raise OdeBayesError(f"{path}: cannot be unpacked. {error.strerror}.") from None
        yield Path(folder).resolve()


def entry_point(folder: Path) -> Path:
    """The YAML file of the PEtab problem in an unpacked archive."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".yaml", ".yml")
        and path.is_file()
        and not path.name.startswith(".")
        and b"format_version" in read_bytes(path)
    ]
    if len(found) > 1:
        found = [path for path in found if path in _masters(folder)] or found
    if not found:
        raise OdeBayesError(
            f"{folder}: the archive holds no PEtab problem. If it holds an SBML model, unzip it "
            "and make a problem with `odebayes init`."
        )
    if len(found) > 1:
        raise OdeBayesError(
            f"{folder}: the archive holds several problems ({', '.join(p.name for p in found)}). "
            "Mark one as master in manifest.xml, or unzip it and load that one."
        )
    return found[0]


def pack(files: Mapping[str, bytes], version: int) -> bytes:
    """An archive of a PEtab problem. The same files always give the same bytes."""
    manifest = ElementTree.Element("omexManifest", xmlns=f"{_STANDARDS}/omex-manifest")
    formats = {".": f"{_STANDARDS}/omex", "./manifest.xml": f"{_STANDARDS}/omex-manifest"}
    formats |= {f"./{n}": _FORMATS[PurePosixPath(n).suffix].format(version=version) for n in files}
    for location, form in formats.items():
        master = str(location.endswith(".yaml")).lower()
        ElementTree.SubElement(manifest, "content", location=location, format=form, master=master)
    ElementTree.indent(manifest)
    listing = ElementTree.tostring(manifest, encoding="UTF-8", xml_declaration=True)
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in {"manifest.xml": listing, **files}.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _masters(folder: Path) -> set[Path]:
    with suppress(OdeBayesError, ElementTree.ParseError):
        entries = ElementTree.fromstring(read_bytes(folder / "manifest.xml", MEGABYTE))
        chosen = [entry for entry in entries if entry.get("master") in ("true", "1")]
        return {folder / entry.get("location", "").lstrip("/") for entry in chosen}
    return set()
