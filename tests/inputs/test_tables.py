import pytest

from kss.errors import InputError
from kss.inputs.tables import find_table, headerless_table
from kss.inputs.text import TextFile


def table(text):
    return find_table(TextFile("f.csv", text), ["name", "cpu_milli", "share"])


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("name,cpu_milli,share\na,12000,0.5\nb,1,\n", id="clean"),
        pytest.param("name;cpu_milli;share\na;12000;0,5\nb;1;\n", id="semicolons and decimal commas"),
        pytest.param("name\tcpu_milli\tshare\na\t12000\t0.5\nb\t1\t", id="tabs"),
        pytest.param("sep=;\nMy pods;;\n\nname;cpu_milli;share\na;12000;.5\nb;1;\n", id="title"),
        pytest.param("Share, CPU Milli ,NAME\n0.5, 12000 , a\nnan, 1, b\n", id="case, spaces and order"),
        pytest.param("Name,cpuMilli,Share\na,12000,0.5\nb,1,\n", id="camel case"),
        pytest.param("name,cpu_milli,share,,\n\na,12000.0,5e-1,,\n,,,,\n# remark\nb,1.0,NaN\n", id="blanks and floats"),
        pytest.param('"name","cpu_milli","share"\n"a","12,000","0.5"\n"b","1",""\n', id="quotes and thousands"),
        pytest.param("name;cpu_milli;share\na;12.000;0,5\nb;1;\n", id="another cell shows the decimal mark"),
        pytest.param("name;cpu_milli;share\na;12\u00a0000;0,5\nb;1;\n", id="digits grouped by spaces"),
    ],
)
def test_a_spreadsheet_reads_like_a_clean_file(text):
    found = table(text)
    assert found.names("name") == ["a", "b"]
    assert found.integers("cpu_milli") == [12000, 1]
    assert found.optional_numbers("share") == [0.5, None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a;1;1\n\nb;12.000;1", r"f.csv:4: cpu_milli: '12.000' could be 12 or 12000"),
        ("a;1,5;1", "f.csv:2: cpu_milli: '1,5' is not a whole number"),
        ("a;4 cores;1", "'4 cores' is not a number"),
        ("a;inf;1", "'inf' is not a number"),
        ("a;1e999;1", "too large"),
        ("a;-1;1", "'-1' is below 0"),
        ("a;\u22121;1", "is below 0"),
        ("a;;1", "cpu_milli: the cell is empty"),
        ("a;1;1\nTotal;1;1", "f.csv:3: name: 'Total' looks like a row of totals"),
        ("a;1", "f.csv:2: the row has 2 cells, the header 3"),
        ("a;1;1;1", "the row has 4 cells"),
        ('a;1;1\n"b;1;1\nc;1;1', "f.csv:3: not valid CSV"),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_place(rows, message):
    with pytest.raises(InputError, match=message):
        table("name;cpu_milli;share\n" + rows).integers("cpu_milli")


def test_a_full_row_is_never_taken_for_a_remark():
    assert table("name,cpu_milli,share\n#12,1,1\n#REF!,1,1\n# a, b, c\n#end").names("name") == ["#12", "#REF!"]


def test_a_repeated_column_is_refused():
    with pytest.raises(InputError, match="two columns named 'share'"):
        table("name,cpu_milli,share,Share\na,1,1,2").numbers("share")


@pytest.mark.parametrize(("heading", "mend"), [("job_tpye", "Did you mean it by 'job_tpye'"), ("job_name", "Add it")])
def test_a_missing_column_is_blamed_only_on_a_likely_slip(heading, mend):
    with pytest.raises(InputError, match=f"f.csv:1: there is no column 'job_type'. {mend}"):
        table(f"name,cpu_milli,share,{heading}\na,1,1,x").texts("job_type")


def test_another_header_is_not_this_table():
    assert table("name,cpu\na,1") is None


def test_columns_can_be_supplied():
    assert headerless_table(TextFile("f", "a;1\nb;2\n"), ["name", "gpus"]).integers("gpus") == [1, 2]
