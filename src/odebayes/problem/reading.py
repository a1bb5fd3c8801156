"""Users' files as text and as tables of strings."""

from io import StringIO
from pathlib import Path

import pandas as pd

from odebayes.errors import OdeBayesError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise OdeBayesError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise OdeBayesError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_table(path: Path, kind: str) -> pd.DataFrame:
    """One of PEtab's tables, in the form that `Tables` holds."""
    try:
        frame = pd.read_csv(
            StringIO(read_text(path)), sep="\t", dtype=str, na_filter=False, skip_blank_lines=False
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise OdeBayesError(f"{path}: not a tab-separated {kind} table. {error}") from None
    frame = frame.fillna("").map(str.strip).rename(columns=str.strip)
    frame.index = pd.Index([f"{path}, row {i + 2}" for i in range(len(frame))], name="place")
    frame.attrs["source"] = str(path)
    return frame[(frame != "").any(axis=1)]
