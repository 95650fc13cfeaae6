import io
from fractions import Fraction

import numpy as np
import pytest

import beopt

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")

CLEAN = [[Fraction(1, 2), Fraction(-5, 4)], [Fraction(1500), Fraction(0)]]

FORMS = {
    "plain.csv": "0.5,-1.25\n1500,0\n",
    "bom-crlf.csv": "\ufeff0.5,-1.25\r\n1500,0\r\n",
    "old-mac.csv": "0.5,-1.25\r1500,0",
    "semicolons.csv": "0,5;-1,25\n1500;0\n",
    "grouped.csv": "0,5;-1,25\n1.500,00;0\n",
    "quoted.csv": '"0.5","-1.25"\n"1,500.0","0"\n',
    "declared.csv": "sep=;\n0.5;-1.25\n1500;0\n",
    "fractions.csv": "1/2, -5/4\n1.5e3, 0/7\n",
    "minus.csv": "5E-1,−1.25\n+1500,−0\n",
    "blank-rows.csv": "\n0.5,-1.25\n,\n\n1500,0\n\n",
    "margins.csv": ",0.5,-1.25,\n,1500,0,\n",
    "title.csv": "Residuals of step 3\n\nx,y\n0.5,-1.25\n1500,0\n",
    "padded-title.csv": "Residuals,,\n,x,y\nf,0.5,-1.25\ng,1500,0\n",
    "labels-last.csv": "x,y,witness\n0.5,-1.25,f\n1500,0,g\n",
    "savetxt.txt": "# saved by numpy\n5.0e-01 -1.25e+00\n1.5e+03 0.0e+00\n",
    "pandas.csv": ",0,1\n0,0.5,-1.25\n1,1500.0,0.0\n",
    "r.csv": '"x","y"\n"1",0.5,-1.25\n"2",1500,0\n',
    "tabs.tsv": "0,5\t-1,25\n1500\t0\n",
    "excel.tsv": "é\tß\r\n0.5\t-1.25\r\n1500\t0\r\n".encode("utf-16"),
    "latin.csv": "é,ß\n0.5,-1.25\n1500,0\n".encode("cp1252"),
}


def npy(array, **options):
    content = io.BytesIO()
    np.save(content, array, **options)
    return content.getvalue()


@pytest.mark.parametrize("name", FORMS)
def test_ordinary_forms_give_the_clean_table(name, write):
    assert beopt.load_table(write(name, FORMS[name])).tolist() == CLEAN


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "f2", "U8"])
def test_npy_files_give_the_clean_table(dtype, write):
    array = np.asfortranarray(np.array(CLEAN, dtype=float).astype(dtype))
    assert beopt.load_table(write("table.npy", npy(array))).tolist() == CLEAN


@pytest.mark.parametrize("form", ["%.18e", "%.17g", "%s"])
def test_a_tie_survives_being_saved_as_floats(form, tmp_path):
    rows = [[0.13, 0, 0.13], [0, 0.13, 0.13], [0.05, 0.12, 0.13]]
    np.savetxt(tmp_path / "tie.csv", rows, form, ",")
    assert beopt.de_dimension(beopt.load_table(tmp_path / "tie.csv"), 0.1).value == 2


def test_digits_that_no_float_prints_are_exact(write):
    text = "0.1000000000000000000000001"
    assert beopt.load_table(write("long.csv", text))[0, 0] == Fraction(text)


def test_a_row_of_units_is_not_the_header(write):
    table = beopt.load_table(write("units.csv", "x,y,witness\n(m),(m),(-)\n1,2,f\n3,4,g\n"))
    assert (table.row_labels, table.column_labels) == (("f", "g"), ("x", "y"))


def test_the_output_uses_the_labels(cli, write):
    path = write("named.csv", 'policy,left,"right, fast"\ncareful,1,0\nbold,0,1\n')
    result = cli("dim", path, "--eps", "1/2", "--json").json
    pairs = set(zip(result["witness_labels"], result["sequence_labels"]))
    assert pairs == {("careful", "left"), ("bold", "right, fast")}


@pytest.mark.parametrize(
    ("text", "option", "first_row"),
    [
        ("1.234;2\n3;4\n", {"decimal": "."}, ["1.234", 2]),
        ("1.234;2\n3;4\n", {"decimal": ","}, [1234, 2]),
        ("0,1,2\n0.5,1,1\n", {"header": True}, ["0.5", 1, 1]),
        ("0,1,2\n0.5,1,1\n", {"header": False}, [0, 1, 2]),
    ],
)
def test_an_ambiguous_file_is_refused_until_an_option_settles_it(text, option, first_row, write):
    with pytest.raises(beopt.InputError, match=f"line 1.*{next(iter(option))}"):
        beopt.load_table(write("unclear.csv", text))
    table = beopt.load_table(write("unclear.csv", text), **option)
    assert table.tolist()[0] == list(map(Fraction, first_row))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "the table is empty"),
        ("t.csv", "a,b\n", "no numbers found"),
        ("t.csv", "1,2\n3\n4,5\n", "line 2 has 1 cells, but line 1 has 2"),
        ("t.csv", "1,2,3\n4,,6\n", "line 2, column 2 is empty"),
        ("t.csv", "1,2\nNaN,4\n", "line 2, column 1"),
        ("t.csv", "1,2\n3,#DIV/0!\n", "line 2, column 2"),
        ("t.csv", "1,2\n3,1/0\n", "line 2, column 2.*divides by zero"),
        ("t.csv", "0,5;1\n0.25;1\n", "line 2, column 1.*decimal mark"),
        ("t.csv", "f,1,2\ng,3,4\nTotal,4,6\n", "line 3.*summary"),
        ("t.csv", "50%,1\n25%,2\n", "line 1, column 1: '50%'"),
        ("t.csv", "f,1,done\ng,3,to do\n", "line 1: column 3 holds text"),
        ("t.csv", b"PK\x03\x04\0\0", "not a text file"),
        ("t.npy", npy(np.ones(3)), r"shape \(rows, columns\)"),
        ("t.npy", npy(np.ones((9, 9)))[:-200], "cut short"),
        ("t.npy", npy(np.array([[Fraction(1)]]), allow_pickle=True), "pickled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_faults_name_the_file_and_the_place(name, content, message, write):
    with pytest.raises(beopt.InputError, match=f"{name}: .*{message}"):
        beopt.load_table(write(name, content))


SPACED = {
    "plain": "900 100 100\n100 900 250\n",
    "aligned": "  900   100 100  \r\n  100\t900   250\r\n\r\n",
    "savetxt header": "# saved by\n# a b\n900 100 100\n100 900 250\n",
    "title": "Residuals, step 3 of 4\n\n900 100 100\n100 900 250\n",
    "two-word title": "Final residuals\n\n900 100 100\n100 900 250\n",
    "labels": "name a b c\nQ(s,a) 900 100 100\nV(s) 100 900 250\n",
    "r": '"a" "b" "c"\n"1" 900 100 100\n"2" 100 900 250\n',
    "decimal commas": "900,0 100,0 100,0\n100,0 900,0 25,0e1\n",
    "code fence": "```text\n900 100 100\n100 900 250\n```\n",
}


@pytest.mark.parametrize("form", SPACED)
def test_spaces_part_numbers(form, write):
    table = beopt.load_table(write("spaced.txt", SPACED[form]))
    assert table.tolist() == [[900, 100, 100], [100, 900, 250]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1 000\n2 500\n", [[1000], [2500]]),
        ("1 500\n25\n", [[1500], [25]]),
        ("1 500;2\n", [[1500, 2]]),
        ("sep=|\n1 500\n", [[1500]]),
        ("sep= \n1 500\n", [[1, 500]]),
        (",0.1,0.2\nf,1,0\ng,0,1\n", [[1, 0], [0, 1]]),
        ("5,0\n# 3,4\n0,5\n", [[5, 0], [0, 5]]),
    ],
)
def test_files_with_one_sensible_reading(text, rows, write):
    assert beopt.load_table(write("clear.csv", text)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "option", "value", "assumed", "settled"),
    [
        ("0,1,2\n1,0,0\n0,1,0\n", "header", True, (3, 3), (2, 3)),
        ("0,1\n1.5,0\n", "header", True, (2, 2), (1, 2)),
        ("0\n1.5\n2.5\n", "header", True, (3, 1), (2, 1)),
        ("id,0.1,0.2\nsquare,0.01,0.04\n", "header", True, (2, 2), (1, 2)),
        ("sqrt(2),pi/4\n1,0\n", "header", True, (1, 2), (1, 2)),
        ("name,a,b\n# 1,1,0\nf2,0,1\n", "comments", False, (1, 2), (2, 2)),
        ("f,1,0\n#g,0,1\nh,1,1\n", "comments", True, (3, 2), (2, 2)),
        ("policy,a\n1,5\n2,7\n3,0\n", "row_labels", True, (3, 2), (3, 1)),
        ("id,square\n0.5,0.25\n2,4\n", "row_labels", False, (2, 1), (2, 2)),
        ("sqrt(2),0\n-sqrt(3),1\n", "row_labels", True, (2, 1), (2, 1)),
        ("0,5 100,5\n", "decimal", ",", (1, 3), (1, 2)),
        ("0,0,1,1,5\n0,1,0,1,0\n1,0,0,.5,0\n1,0,1,.5,0\n", "header", False, (4, 5), (4, 5)),
    ],
)
def test_a_doubt_is_a_warning_that_names_its_option(text, option, value, assumed, settled, write):
    path = write("doubt.csv", text)
    with pytest.warns(beopt.InputWarning, match=f"doubt.csv: .*{option}="):
        assert beopt.load_table(path).shape == assumed
    assert beopt.load_table(path, **{option: value}).shape == settled


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("name,0.1,0.2\nf,1,0\n", "header"),
        ("function,0,1,2\nf,1,0,0\n", "header"),
        ("Final residuals\n9 1 1\n1 9 1\n", "header"),
        ("# 1,1,0\n# 2,0,1\n", "comments"),
    ],
)
def test_a_file_with_no_safe_default_is_refused(text, option, write):
    with pytest.raises(beopt.InputError, match=f"line 1.*{option}="):
        beopt.load_table(write("unclear.csv", text))


@pytest.mark.parametrize("row", ["f,,", "f,-,-", "f,(1.5),(2)"])
def test_a_first_row_without_numbers_is_not_dropped_silently(row, write):
    with pytest.warns(beopt.InputWarning, match="line 2 was"):
        assert beopt.load_table(write("t.csv", f"name,a,b\n{row}\ng,5,7\n")).shape == (1, 2)


def test_blocks_of_plain_and_exact_cells_keep_their_places(write):
    rows = [[str(i), f"{i}.5"] for i in range(5, 25_000)]
    rows[12_000][1] = "1/3"
    table = beopt.load_table(write("tall.csv", "\n".join(map(",".join, rows))))
    assert table.tolist() == [list(map(Fraction, row)) for row in rows]


@pytest.mark.parametrize("command", [("dim", "--eps", 1), ("eluder", "--eps", 1), ("profile",)])
def test_every_result_says_what_was_read(command, cli, write):
    path = write("named.csv", "x,y,z\n5,0,2\n0,5,2\n")
    assert "2 rows × 3 columns, with a header and no row labels" in cli(*command, path).out
    read = cli(*command, path, "--json").json["read"]
    assert (read["shape"], read["header"], read["labels"]) == ([2, 3], True, False)


def test_a_result_in_python_says_what_was_read(write):
    result = beopt.de_dimension(beopt.load_table(write("t.csv", "f,5\ng,7\n")), 1)
    assert "2 rows × 1 column, with no header and row labels" in result._repr_html_()
    assert beopt.de_dimension([[5]], 1).read is None


@pytest.mark.parametrize(
    "arguments",
    [
        "dim --eps 1 --family dirac",
        "dim --eps 1 --kind q",
        "dim --eps 1 --horizon 3",
        "dim --eps 1 --by-step",
        "eluder --eps 1 --by-step",
        "eluder --eps 1 --start 0",
        "profile --unavailable copy",
        "profile --family dirac",
    ],
)
def test_a_models_option_is_refused_for_a_table(arguments, cli, write):
    outcome = cli(*arguments.split(), write("t.csv", "5,0\n0,5\n"))
    flag = [word for word in arguments.split() if word.startswith("--")][-1]
    assert outcome.code == 2
    assert f"{flag} does not apply to a table" in outcome.err


def test_the_options_of_text_are_refused_for_npy(write):
    with pytest.raises(beopt.InputError, match="do not apply"):
        beopt.load_table(write("t.npy", npy(np.eye(2))), header=True)
