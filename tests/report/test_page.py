import base64
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import odebayes as ob
from odebayes.report import style
from odebayes.report.page import Details, Heading, Picture, Section, Table, write_report

MARKUP = '<script>alert("&")</script><img src=x>'
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip() and self.tags[-1] != "style":
            self.texts.append(data.strip())


def test_the_page_leads_with_what_is_unreliable(tmp_path):
    sections = [
        Section("Fit", "Found often.", True),
        Section("Notes", "For the record.", None),
        Section("Posterior", "Not converged.", np.False_),
    ]
    texts = Parsed(write_report(tmp_path / "r.html", "Title", sections)).texts
    (overall,) = [i for i, text in enumerate(texts) if text.startswith("Not reliable: Posterior.")]
    assert overall < texts.index("Not converged.") < texts.index("Found often.")
    assert not any("imulated" in text or text.startswith("Reliable:") for text in texts)

    texts = Parsed(write_report(tmp_path / "r.html", "Title", sections[:2], simulated=True)).texts
    assert any(text.startswith("Reliable:") for text in texts)
    assert texts.index("Simulated data.") < texts.index("Found often.")


def test_a_caution_stands_in_place_of_the_all_clear(tmp_path):
    sections = [Section("Fit", "Found often.", True, caution="It misses the data.")]
    texts = Parsed(write_report(tmp_path / "r.html", "Title", sections)).texts
    assert not any(text.startswith("Reliable:") for text in texts)
    assert texts.index("It misses the data.") < texts.index("Found often.")


def test_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({MARKUP: [MARKUP]}, index=pd.Index([MARKUP], name=MARKUP))
    inner = [MARKUP, Heading(MARKUP), Table(frame, MARKUP), Picture(style.figure()[0], MARKUP)]
    section = Section(MARKUP, MARKUP, False, [Details(MARKUP, inner)], MARKUP)
    page = Parsed(write_report(tmp_path / "r.html", MARKUP, [section] * 2, facts={MARKUP: MARKUP}))
    assert "script" not in page.tags and page.tags.count("img") == 2
    assert page.texts.count(MARKUP) == 33
    assert all(address.startswith(("#", "data:")) for address in page.addresses)


def test_cells_keep_the_digits_that_matter(tmp_path):
    values = [418.40573, -1.23456e-7, np.inf, np.nan, 1000.0, np.True_, 12345, None]
    section = Section("Title", "Verdict", None, [Table(pd.DataFrame({"value": values}))])
    texts = Parsed(write_report(tmp_path / "r.html", "Title", [section])).texts
    assert texts[-8:] == ["418.41", "−1.235e−07", "∞", "–", "1000", "yes", "12,345", "–"]
    section = Section("Title", "Verdict", None, [Table(pd.DataFrame([418.40573]), rounded=True)])
    assert Parsed(write_report(tmp_path / "r.html", "Title", [section])).texts[-1] == "418.4"


def test_labels_of_log_axes_never_touch():
    ranges = [(1e-9, 1e-2), (1e-3, 2.1e-3), (1.0001e-7, 1.0009e-7), (3e5, 9e6), (1e-200, 1e200)]
    ranges += [(12345, 12399), (0.7, 4.5), (2.2, 9.5), (2e-5, 4e4), (1.1e-6, 3e-5), (0.02, 8000)]
    figure, axes = style.panels(len(ranges), 6, height=1.7)
    for ax, limits in zip(axes, ranges, strict=True):
        ax.set(xscale="log", xlim=limits, yticks=[])
    style.png(figure)
    for ax in axes:
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        assert len(boxes) >= 1 + (np.divide(*ax.get_xlim()) < 0.99), ax.get_xlim()
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes)), ax.get_xlim()


def test_figures_take_text_literally_and_leave_matplotlib_as_it_was():
    before = dict(mpl.rcParams)
    faulty = r"$\notacommand{$"
    figure, (ax,) = style.panels(1, legend=True)
    ax.semilogy([0, 1], [1e-9, 1e-5])
    ax.set_xticks([0], [faulty])
    ax.set_title(faulty)
    style.add_legend(figure, {faulty: style.BLUE})
    assert style.png(figure).startswith(b"\x89PNG")
    assert "10⁻⁷" in [label.get_text() for label in ax.get_yticklabels()]
    assert dict(mpl.rcParams) == before


def test_a_browser_loads_the_page_without_errors_or_requests(tmp_path):
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    every_stage = Path(__file__).parents[1] / "workflow/format-1"
    page = ob.open(shutil.copytree(every_stage, tmp_path / "run")).report()

    # The page's policy blocks every request, and the browser logs each one that it blocks. A
    # framed copy that asks for a file shows that such a fault would be seen.
    text = page.read_text(encoding="utf-8")
    assert "default-src 'none'" in text
    (tmp_path / "faulty.html").write_text(text + '<img src="missing.png">', encoding="utf-8")
    both = tmp_path / "both.html"
    both.write_text('<iframe src="run/report.html"></iframe><iframe src="faulty.html"></iframe>')
    log = subprocess.run(
        [browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        + [f"--user-data-dir={tmp_path / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
        + [both.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stderr
    (message,) = re.findall(r"CONSOLE.*", log)
    assert "missing.png" in message
    # A browser is silent about a damaged image, and about a link that leads nowhere.
    addresses = Parsed(page).addresses
    images = [a.partition(",")[2] for a in addresses if a.startswith("data:image/png")]
    assert len(images) >= 10
    assert all(imread(io.BytesIO(base64.b64decode(image))).std() > 0 for image in images)
    assert all(a.startswith("data:") or f'id="{a.removeprefix("#")}"' in text for a in addresses)
