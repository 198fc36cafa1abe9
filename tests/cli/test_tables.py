"""Tables as people save them, and the tables that we write."""

import csv
import subprocess

import numpy as np
import pytest

from support.media import echo_model, echoed, written
from support.onnx_models import save_model

ROWS = [[1.5, 2000, 3], [4, 5.25, -6]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2000,3\n4,5.25,-6",
        "\ufeffa,b,c\r\n1.5, 2e3, +3\r\n\r\n  \r\n4,5.25,\u22126\r\n,,\r\n",
        "a\tb\tc\r1.5\t2000\t3\r4\t5.25\t-6\r".encode("utf-16"),
        "L\u00e4nge;b;c\n1,5;2.000;3\n4;5,25;-6\n".encode("cp1252"),
        "1,5;2\u00a0000;3;\n4;5,25;-6;\n",
        'Flowers; 2024\nExported,12\n\n"a\n(cm)","b ""x""",c\n"1.5","2,000","3"\n4,5.25,-6\n',
        "Flowers, all of them\n\n1,5;2000;3\n4;5,25;-6\n",
        "sep=|\na|b|c\n1.5|2000|3\n4|5.25|-6\n",
        ",0,1,2\n0,1.5,2000,3\n1,4,5.25,-6\n",
    ],
    ids=range(9),
)
def test_every_way_of_saving_gives_the_same_rows(edgeinfer, tmp_path, text):
    assert echoed(edgeinfer, "float[N,3]", written(tmp_path / "t.csv", text)).tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b;c\n1;2;3\n4;1.234;6\n", "line 3, column 2 ('b'): '1.234': its '.' may mark decimals or thousands"),
        ("1\t1,234\t3\n", "line 1, column 2: '1,234': its ',' may mark"),
        ("a,b,c\n1,2,3\n\n4,,6\n", "line 4, column 2 ('b'): the cell is empty"),
        ("1,n/a,3\n4,5,6\n", "line 1, column 2: 'n/a': it is not a number"),
        ("a,b,c\ncm,kg,s\n1,2,3\n", "line 2, column 1 ('a'): 'cm'"),
        ("1,2\n1,2,3\n4,5,6\n", "line 1 has 2 cell(s)"),
        ("a,b,c\n1,2,3\n4,5,25,6\n7,8,9\n", "line 3 has 4 cell(s)"),
        ('1,2,3\n4,"5,6\n', "line 2: a quote is never closed"),
        ("1,2,3e99\n", "'3e99': float32 cannot hold it"),
        ("1,2,3,4\n", "it takes 3 value(s) from each row, but the table has 4 column(s)"),
        (" \n", "it has no rows"),
    ],
)
def test_what_is_unclear_names_its_line(edgeinfer, tmp_path, text, cause):
    message = edgeinfer.error("run", echo_model(tmp_path, "float[N,3]"), written(tmp_path / "t.csv", text))
    assert "t.csv: " in message and cause in message


def test_a_first_row_that_could_be_a_header_is_pointed_out(edgeinfer, tmp_path):
    done = edgeinfer("run", echo_model(tmp_path, "float[N,3]"), written(tmp_path / "t.csv", "0,1,2\n7,8,9\n"))
    assert "delete line 1 if it is a header" in done.stderr
    assert done.stdout == "line 1: y [0, 1, 2]\nline 2: y [7, 8, 9]\n"


def test_rows_take_the_inputs_shape_and_type(edgeinfer, tmp_path):
    path = written(tmp_path / "t.csv", f"1,2,3,4\n5,6,7,{2**53 + 1}\n")
    rows = np.array([[1, 2, 3, 4], [5, 6, 7, 2**53 + 1]])
    for declaration, shape in (("1,4", (2, 4)), ("3,4", (2, 4)), ("N,2,2", (2, 2, 2)), ("N,T,4", (1, 2, 4)), ("4", 8)):
        assert echoed(edgeinfer, f"int64[{declaration}]", path).tolist() == rows.reshape(shape).tolist()
    assert "line 2, column 4" in edgeinfer.error("run", echo_model(tmp_path, "int8[N,4]"), path)


def test_columns_are_chosen_by_name_or_number(edgeinfer, tmp_path):
    path = written(tmp_path / "t.csv", "id,C,a,b\nx,3,1.5,2000\ny,-6,4,5.25\n")
    for columns in ("a,b,c", "3-4,2"):
        assert echoed(edgeinfer, "float[N,3]", path, "--columns", columns).tolist() == ROWS
    assert "it has no column 'd'" in edgeinfer.error("run", tmp_path / "echo.onnx", path, "--columns", "a,b,d")


def test_named_columns_fill_several_inputs(edgeinfer, tmp_path):
    text = "g (float[N,1] age, string[N] town) => (float[N,1] a, string[N] t) { a = Neg(age) t = Identity(town) }"
    model = save_model(tmp_path / "m.onnx", text)
    result = edgeinfer.json("run", model, written(tmp_path / "t.csv", "town,other,age\nOslo,x,3\n\nRome,y,4\n"))
    assert result["items"] == [{"line": 2}, {"line": 4}]
    assert [output["values"] for output in result["outputs"]] == [[-3, -4], ["Oslo", "Rome"]]


def test_text_that_we_write_stays_text(edgeinfer, tmp_path):
    risky, plain = ["=1+1", "+x", "-x", "@SUM(A1)", "04217", "1/2", "TRUE"], ["x", "cat", 'a "b", c;\nd', "caf\u00e9"]
    with open(tmp_path / "t.csv", "w", newline="") as file:
        csv.writer(file).writerows([["x"], *([text] for text in risky + plain)])
    edgeinfer("run", echo_model(tmp_path, "string[N]"), tmp_path / "t.csv", "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        assert [row["y"] for row in csv.DictReader(file)] == ["'" + text for text in risky] + plain

    model, path = echo_model(tmp_path, "float[N,2]"), written(tmp_path / "t.csv", "-1.5,-2\n")
    edgeinfer("run", model, "t.csv", "-o", "out.tsv", cwd=tmp_path)
    assert (tmp_path / "out.tsv").read_text() == "file\tline\ty[0]\ty[1]\nt.csv\t1\t-1.5\t-2\n"
    assert "could replace the input" in edgeinfer.error("run", model, path, "-o", path)


def test_rounding_an_array_is_noted_only_if_it_loses_something(edgeinfer, tmp_path):
    for value, noted in ((0.5, False), (0.1, True)):
        np.save(tmp_path / "x.npy", np.full(2, value, ">f8"))
        done = edgeinfer("run", echo_model(tmp_path, "float[2]"), tmp_path / "x.npy")
        assert ("float64 was rounded to float32" in done.stderr) == noted


@pytest.mark.parametrize(
    "text",
    [
        "note,a,b\nx;y,21.500,2\nz;w,1.250,4\n",
        'note,a,b\n"1,5",21.500,2\n"2,5",1.250,4\n',
        "note;a;b\n1.5;21,500;2\n2.5;1,250;4\n",
        "note\ta\tb\n1,5\t21.500\t2\n2,5\t1.250\t4\n",
        "note,a,b\n# 1,21.500,2\n# 2,1.250,4\n",
        "# made by a script\n# b  a\n 2  21.5\n# a remark\n 4  1.25 \n",
        '"a"\t"b"\n"x"\t21.5\t2\n"y"\t1.25\t4\n',
    ],
    ids=range(7),
)
def test_chosen_columns_are_read_whatever_stands_beside_them(edgeinfer, tmp_path, text):
    got = echoed(edgeinfer, "float[N,2]", written(tmp_path / "t.csv", text), "--columns", "a,b")
    assert got.tolist() == [[21.5, 2], [1.25, 4]]


@pytest.mark.parametrize(
    ("declaration", "text", "flags", "cause"),
    [
        ("N,2", "a,b\n1,2,3\n4,5,6\n", ["--columns", "a,b"], "the header on line 1 names 2 column(s)"),
        ("N,3", "0,1,2\n0.5,1.0,2.5\n", [], "the header that pandas writes"),
        ("N,2", "1,5\t2.000\n2,5\t3.000\n", [], "may mark decimals or thousands"),
        ("N,2", "1\t2.000\n" * 2000 + "1\t2,5\n", [], "another decimal mark than line 1"),
        ("1,T,2", "1,2\n,\n3,4\n", [], "line 2 is empty"),
        ("1,T,1", "t\n1\n\n3\n", [], "line 3 is empty"),
        ("N,1", 't\n""\n3\n', [], "line 2, column 1 ('t'): the cell is empty"),
    ],
    ids=range(7),
)
def test_what_could_be_misread_is_refused(edgeinfer, tmp_path, declaration, text, flags, cause):
    model = echo_model(tmp_path, f"float[{declaration}]")
    assert cause in edgeinfer.error("run", model, written(tmp_path / "t.csv", text), *flags)


def test_blank_lines_in_a_sequence_are_not_missing_rows(edgeinfer, tmp_path):
    path = written(tmp_path / "t.csv", "\na,b\n\n1,2\n\n3,4\n,\n")
    assert echoed(edgeinfer, "float[1,T,2]", path).tolist() == [[[1, 2], [3, 4]]]


def test_later_tables_follow_the_first_header(edgeinfer, tmp_path):
    files = [written(tmp_path / f"{i}.csv", t) for i, t in enumerate(["a,b\n1,2\n", "B;x;A\n4;0;3\n", "a,c\n5,6\n"])]
    done = edgeinfer("run", echo_model(tmp_path, "float[N,2]"), *files, "-o", tmp_path / "y.npy", status=1)
    assert "2.csv: its header has no column 'b'" in done.stderr
    assert np.load(tmp_path / "y.npy").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("declared", ["2,N,2", "N,A,B", "A,B,C"])
@pytest.mark.parametrize("flags", [[], ["--batch", 3]])
def test_two_layers_are_not_taken_for_two_rows(edgeinfer, tmp_path, declared, flags):
    text = f"""g (float[N,2] x) => (float[{declared}] h, float[2] c) <int64[1] zero = {{0}}, float[2] k = {{7, 8}}> {{
        one = Unsqueeze(x, zero)  two = Neg(one)  h = Concat<axis = 0>(one, two)  c = Identity(k) }}"""
    rows = np.arange(1, 11 if flags else 5).reshape(-1, 2)
    np.savetxt(tmp_path / "t.csv", rows, "%d", ",")
    command = ["run", save_model(tmp_path / "m.onnx", text), tmp_path / "t.csv", *flags, "-o"]
    edgeinfer(*command, tmp_path / "out.csv")
    got = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, usecols=range(2, 8))
    assert got.tolist() == [[a, b, -a, -b, 7, 8] for a, b in rows]
    edgeinfer(*command, tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["h"], [rows, -rows])


@pytest.mark.parametrize("nodes", ["y = ReduceSum(x)", "s = ReduceMax(x)  y = Sub(s, x)", "y = Softmax<axis = 0>(x)"])
def test_a_long_table_is_not_split_for_a_model_that_mixes_its_rows(edgeinfer, tmp_path, nodes):
    model = save_model(tmp_path / "m.onnx", f"g (float[N,1] x) => (float[A,1] y) {{ {nodes} }}")
    command = ["run", model, written(tmp_path / "t.csv", "2\n1\n" * 10000), "--json"]
    assert "mixes the rows" in edgeinfer.error(*command)
    assert len(edgeinfer(*command, "--batch", 20000).stdout.splitlines()) == 1


def test_rows_from_a_sensor_are_answered_as_they_come(edgeinfer, tmp_path):
    command = [*edgeinfer.command, "run", echo_model(tmp_path, "float[N,2]"), "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"a,b\r\n")
        for line in (2, 3, 4):
            process.stdin.write(b"%d,0\r\n" % line)
            assert process.stdout.readline() == b"line %d: y [%d, 0]\n" % (line, line)
        process.stdin.close()
        assert process.wait(60) == 0


def test_neither_a_table_nor_its_saved_outputs_need_fit_the_memory(edgeinfer, tmp_path):
    path = written(tmp_path / "t.csv", "1,2,3,4,5,6,7,8\n" * 200_000)
    assert (echoed(edgeinfer, "double[N,8]", path, "--max-memory", "8M").sum(0) == 200_000 * np.arange(1, 9)).all()
