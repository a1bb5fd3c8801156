"""Tables as people save them give the clean table's numbers, or a message that says why not."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from problems import curve, parameter, write

import odebayes as ob
from odebayes.exchange.layout import Hints
from odebayes.problem import grids, reading
from odebayes.problem.numerals import respell
from odebayes.problem.sheets import read_data_table

CLEAN = "time,A,B\n0,1.5,1234.5\n0.5,0.75,20\n2,0.125,3.25\n"


def with_decimal_commas(text, separator):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(separator, "|")).replace("|", ";")


SAVED = {
    "byte-order mark": lambda text, _: f"\ufeff{text}",
    "windows": lambda text, _: text.replace("\n", "\r\n"),
    "semicolons": lambda text, mark: text.replace(mark, ";"),
    "commas": lambda text, mark: text.replace(mark, ","),
    "tabs": lambda text, mark: text.replace(mark, "\t"),
    "decimal commas": with_decimal_commas,
    "title": lambda text, mark: f"Time{mark}{mark}\n\nTemperature{mark}37\n{text}",
    "empty rows": lambda text, mark: text.replace("\n", f"\n{mark}{mark}\n \n"),
    "empty columns": lambda text, mark: re.sub("(?m)^(.+)$", rf"{mark}\1{mark}", text),
    "padding": lambda text, mark: text.replace(mark, f" {mark} "),
    "capitals": lambda text, _: re.sub("^.*", lambda line: line[0].upper(), text),
}


def numbers(path, **options):
    table = read_data_table(path, Hints().weight, options.get("sheet"))
    spelt, ambiguous = respell(set(table.to_numpy().ravel()))
    assert not ambiguous
    return table.map(spelt.get).astype(float).to_numpy().tolist()


def saved(folder, text, name="data.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def line():
    return curve("a * time", [parameter("a", 2.5, 0.125, 10)], [0.5, 1, 2], [1.25, 2.4, 5.1])


@pytest.mark.parametrize("way", SAVED)
def test_a_plain_table_gives_the_same_numbers_however_it_is_saved(way, tmp_path):
    expected = [[0, 1.5, 1234.5], [0.5, 0.75, 20], [2, 0.125, 3.25]]
    assert numbers(saved(tmp_path, SAVED[way](CLEAN, ","))) == expected


@pytest.mark.parametrize("way", SAVED)
def test_petab_tables_give_the_same_problem_however_they_are_saved(way, line, tmp_path):
    index = write(line, tmp_path)
    for path in tmp_path.glob("*.tsv"):
        saved(tmp_path, SAVED[way](path.read_text(), "\t"), path.name)
    assert ob.load(index).fingerprint == line.fingerprint


def test_one_workbook_can_hold_all_of_a_problems_tables(line, tmp_path):
    index = write(line, tmp_path)
    sheets = {
        k: [["Our data"], [], [*f], *f.to_numpy().tolist()] for k, f in line.tables.frames.items()
    }
    workbook(tmp_path / "all.xlsx", **sheets)
    index.write_text(re.sub(r"\w+\.tsv", "all.xlsx", index.read_text()))
    assert ob.load(index).fingerprint == line.fingerprint


def test_faults_name_the_line_in_the_file(line, tmp_path):
    index = write(line, tmp_path)
    header = "observableId,simulationConditionId,time,measurement,note"
    text = f'Title\n\n{header}\n\ny,control,1,2,"a\nb"\n'
    saved(tmp_path, f"{text}y,control,2,oops,\n", "measurements.tsv")
    with pytest.raises(ob.OdeBayesError, match=r"measurements.tsv, row 7: measurement is 'oops'"):
        ob.load(index)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1.234", "7"], [1.234, 7]),
        (["1,234", "2,345.5"], [1234, 2345.5]),
        (["1.234", "2.345,5"], [1234, 2345.5]),
        (["1 234,5", "−1,5E-3", "0.5"], [1234.5, -0.0015, 0.5]),
        (["1,234", "7"], [None, 7]),
        (["1,234", "0.5"], [None, 0.5]),
        (["1.234", "0,5"], [None, 0.5]),
    ],
)
def test_a_mark_is_read_as_the_other_numbers_show_or_not_at_all(texts, expected):
    spelt, ambiguous = respell(texts)
    assert [None if text in ambiguous else float(spelt[text]) for text in texts] == expected


def test_numbers_in_any_convention_are_never_misread():
    rng = np.random.default_rng(0)
    for _ in range(300):
        digits, grouping = rng.integers(0, 5), rng.choice(["", ","])
        values = (10 ** rng.uniform(-1, 7, 4)).round(digits)
        marks = str.maketrans(*(("", ""), (".,", ",."), (".,", ", "))[rng.integers(3)])
        texts = [f"{value:{grouping}.{digits}f}".translate(marks) for value in values]
        spelt, ambiguous = respell(texts)
        # With no comma anywhere, a point sets off decimals.
        if digits or "." not in "".join(texts):
            for text, value in zip(texts, values, strict=True):
                assert text in ambiguous or float(spelt[text]) == value, texts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("time,A\n", "no rows of numbers"),
        ("time,A\n0,1\n1,2,5\n", "row 3: there are more cells"),
        ('time,A,note\n0,1,"\n1,2,"\n2,3,x\n', "row 2: cannot be split"),
        ("id,time,A\na,0,1\na,1,2\nTotal,1,3\n", "row 4: 'Total' looks like a summary"),
        ("0,5\n1,6\ntime,A\n0,1\n1,2\n2,3\n", "row 1: this looks like data"),
    ],
)
def test_what_cannot_be_read_is_named(text, message, tmp_path):
    with pytest.raises(ob.OdeBayesError, match=message):
        numbers(saved(tmp_path, text))


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "data.csv").write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(ob.OdeBayesError, match="Save it as UTF-8"):
        numbers(tmp_path / "data.csv")


def test_a_first_row_of_data_never_becomes_the_header(tmp_path):
    for first in ("600,7.2,oops", ",7.2,7.3"):
        path = saved(tmp_path, f"{first}\n1200,7.5,7.4\n1800,9.4,10.6\n")
        assert len(read_data_table(path, Hints().weight, None)) == 3


def test_a_workbook_with_two_tables_needs_a_choice(tmp_path):
    rows = [["time", "A"], [0, 1.5], [1, "2,5"]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], monday=rows, friday=[*rows, [2, 3]])
    with pytest.raises(ob.OdeBayesError, match="sheet monday: this could be the table, or friday"):
        numbers(path)
    assert numbers(path, sheet="Monday") == [[0, 1.5], [1, 2.5]]


def test_a_formula_without_a_saved_result_is_not_an_empty_cell(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["time", "A"], [0, 1], [1, "=B2*2"], [2, 3]])
    assert read_data_table(path, Hints().weight, None)["A"].tolist() == ["1", "=B2*2", "3"]


def test_a_misspelt_optional_column_is_not_ignored(line, tmp_path):
    index, path = write(line, tmp_path), tmp_path / "observables.tsv"
    path.write_text(path.read_text().replace("noiseDistribution", "noiseDistributon"))
    with pytest.raises(ob.OdeBayesError, match="Did you mean 'noiseDistribution'"):
        ob.load(index)


def test_large_files_and_tables_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(reading.FILE_LIMIT + 1)
    with pytest.raises(ob.OdeBayesError, match="limit of 50 MB"):
        numbers(tmp_path / "huge.csv")
    monkeypatch.setattr(grids, "CELL_LIMIT", 10)
    for path in saved(tmp_path, CLEAN), workbook(tmp_path / "a.xlsx", data=[[1, 2]] * 6):
        with pytest.raises(ob.OdeBayesError, match="limit of 10 cells"):
            numbers(path)


def test_yaml_that_expands_or_names_an_unknown_extension_is_refused(line, tmp_path):
    index = write(line, tmp_path)
    text = index.read_text()
    doubling = "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    for changed, message in [
        (f"a0: &a0 x\n{doubling}" + text.replace("parameters.tsv", "*a60"), "no parameter file"),
        ("[" * 5000, "not the YAML file"),
        (text + "extensions: {sciml: {version: 1, required: true}}", "extension sciml"),
    ]:
        index.write_text(changed)
        with pytest.raises(ob.OdeBayesError, match=message):
            ob.load(index)


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


def test_an_archive_loads_and_is_named_in_messages(line, tmp_path):
    files = {f"study/{name}": content for name, content in line.tables.files().items()}
    problem = ob.load(archive(tmp_path / "line.omex", files))
    assert (problem.name, problem.fingerprint) == ("line", line.fingerprint)
    files["study/measurements.tsv"] = files["study/measurements.tsv"].replace(b"2.4", b"x")
    with pytest.raises(ob.OdeBayesError, match=r"line.omex/study/measurements.tsv, row 3: "):
        ob.load(archive(tmp_path / "line.omex", files))


def test_the_manifest_chooses_among_several_problems(line, tmp_path):
    other = line.with_bounds("a", upper=5)
    files = {
        f"{k}/{n}": c for k, p in (("a", line), ("b", other)) for n, c in p.tables.files().items()
    }
    with pytest.raises(ob.OdeBayesError, match="several problems"):
        ob.load(archive(tmp_path / "two.omex", files))
    files["manifest.xml"] = '<m><content location="./b/problem.yaml" master="true"/></m>'
    assert ob.load(archive(tmp_path / "two.omex", files)).fingerprint == other.fingerprint


def test_an_archive_neither_writes_nor_reads_outside_itself(line, tmp_path):
    files, outside = line.tables.files(), tmp_path / "outside.tsv"
    for name in (str(outside), "../outside.tsv", "a\\..\\..\\outside.tsv"):
        with pytest.raises(ob.OdeBayesError, match="points outside the archive"):
            ob.load(archive(tmp_path / "a.omex", {**files, name: "x"}))
    assert not outside.exists()
    outside.write_bytes(files["parameters.tsv"])
    files["problem.yaml"] = files["problem.yaml"].replace(b"parameters.tsv", bytes(outside))
    with pytest.raises(ob.OdeBayesError, match="lies outside the archive"):
        ob.load(archive(tmp_path / "a.omex", files))


def test_an_archive_is_refused_by_its_unpacked_size(line, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "UNPACKED_LIMIT", 10**6)
    path = archive(tmp_path / "a.omex", {**line.tables.files(), "zeros": bytes(10**6)})
    assert path.stat().st_size < 10**4
    with pytest.raises(ob.OdeBayesError, match="unpacks to more than the limit"):
        ob.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ob.OdeBayesError, match="not a readable COMBINE archive"):
        ob.load(path)


def test_text_stays_text_in_a_spreadsheet_and_reads_back_unchanged(tmp_path):
    base = curve("-a * time", [parameter("a", 2, 0.1, 10)], [1, 2], [-2, -4])
    rows = base.measurements.assign(**{"@who": ["=1+1", "-IL6"]})
    problem = ob.Problem(base.tables.replacing(measurement=rows), "test")
    copy = ob.load(write(problem, tmp_path))
    written = pd.read_csv(tmp_path / "measurements.tsv", sep="\t")
    assert written["'@who"].tolist() == ["'=1+1", "'-IL6"]
    assert written["measurement"].tolist() == [-2, -4]
    assert "\t(-a * time)\t" in (tmp_path / "observables.tsv").read_text()
    assert copy.measurements["@who"].tolist() == ["=1+1", "-IL6"]
    assert copy.fingerprint == problem.fingerprint
    assert copy.log_likelihood(copy.nominal) == problem.log_likelihood(problem.nominal)


def test_petab_tables_may_be_dataframes_with_their_ids_as_index(published, tmp_path):
    from petab import v1

    ours = ob.load(published("Boehm"))
    theirs = v1.Problem.from_yaml(write(ours, tmp_path))
    problem = ob.from_petab(
        ours.tables.sbml,
        parameters=theirs.parameter_df,
        observables=theirs.observable_df,
        conditions=theirs.condition_df,
        measurements=theirs.measurement_df,
    )
    assert problem.parameter_ids == ours.parameter_ids
    assert problem.log_likelihood(ours.nominal) == pytest.approx(-138.222, abs=1e-3)
