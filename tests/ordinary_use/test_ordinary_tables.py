"""Tables, in ordinary use."""

import subprocess
import sys
import zipfile

import numpy as np
from numpy.testing import assert_array_equal
from onnx.helper import make_node as node

from support.ordinary_use import (
    PROGRAM,
    assert_refused,
    identity,
    model,
    refused,
    run,
    saved_rows,
    succeed,
    values,
    write,
)


def test_an_unused_column_never_changes_how_a_used_one_is_read():
    identity(["n", 2])
    write("t.csv", "host,temp,hum\n192.168.178.101,21.500,48.250\n192.168.178.101,21.625,48.125\n")
    assert_array_equal(values("t.csv", "--columns", "temp,hum"), [[21.5, 48.25], [21.625, 48.125]])


def test_the_short_header_of_r_is_read_right_or_refused():
    identity(["n", 2])
    write("t.tsv", '"a"\t"b"\n"1"\t5.5\t3.5\n"2"\t4.5\t3\n')  # write.table gives the row names no heading.
    if not refused(run("t.tsv", "--columns", "a,b", "-o", "out.npy"), "header"):
        assert_array_equal(np.load("out.npy"), [[5.5, 3.5], [4.5, 3]])


def test_an_empty_row_in_a_sequence_is_nan_or_refused():
    identity([1, "steps", 1])
    write("t.csv", 't\n1.5\n""\n3.5\n4.5\n')  # As pandas writes a missing value.
    if not refused(run("t.csv", "-o", "out.npy"), "line 3"):
        assert_array_equal(np.load("out.npy").ravel(), [1.5, np.nan, 3.5, 4.5])


def test_several_tables_are_matched_by_their_headers_or_refused():
    identity(["n", 2])
    write("1.csv", "temp,hum\n20,50\n")
    write("2.csv", "hum,temp\n51,21\n")
    if not refused(run("1.csv", "2.csv", "-o", "out.npy"), r"2\.csv.*(header|column)"):
        assert_array_equal(np.load("out.npy"), [[20, 50], [21, 51]])


def test_an_output_whose_batch_axis_is_second_is_split_per_row():
    model([node("Unsqueeze", ["x", "a"], ["h"])], {"x": ["n", 2]}, {"h": [1, "n", 2]}, {"a": np.int64([0])})
    write("t.csv", "1,2\n3,4\n5,6\n")
    succeed(run("t.csv", "-o", "out.csv"))
    assert saved_rows("out.csv", "h") == [[1, 2], [3, 4], [5, 6]]


def test_a_table_of_a_million_rows_stays_under_150_mb():
    model([node("ReduceMean", ["x"], ["y"], axes=[1])], {"x": ["n", 2]}, {"y": ["n", 1]})
    write("t.csv", "1,0\n" * 1_000_000)
    # A child's peak includes its parent's size, so a small process starts the program.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, PROGRAM, "run", "m.onnx", "t.csv", "-o", "out.npy", "--threads", "1"]
    megabytes = int(succeed(subprocess.run(command, capture_output=True, text=True)).stdout) * 1024 / 1e6
    assert_array_equal(np.load("out.npy"), np.full((1_000_000, 1), 0.5))
    assert megabytes < 150


def test_a_table_with_spaces_from_savetxt_is_read():
    identity(["n", 3])
    np.savetxt("t.txt", [[1, 2, 3], [4, 5, 6]])
    assert_array_equal(values("t.txt"), [[1, 2, 3], [4, 5, 6]])


def test_the_commented_header_from_savetxt_names_the_columns():
    identity(["n", 2])
    np.savetxt("t.csv", [[1, 2, 3], [4, 5, 6]], delimiter=",", header="a,b,c")
    assert_array_equal(values("t.csv", "--columns", "c,a"), [[3, 1], [6, 4]])


def test_a_workbook_is_refused_as_a_spreadsheet():
    identity(["n", 3])
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:  # In openpyxl's order.
        for part in ("docProps/app.xml", "xl/worksheets/sheet1.xml", "xl/workbook.xml", "[Content_Types].xml"):
            book.writestr(part, "<part/>")
    assert_refused(run("t.xlsx"), r"spreadsheet|workbook(?!\.xml)|(?<!\bt\.)xlsx")  # Not just as a file's name.
