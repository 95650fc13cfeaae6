import csv
import warnings
from fractions import Fraction

import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import beopt
from beopt._model.mdp import dynamics_of

pytestmark = pytest.mark.filterwarnings("error::beopt.InputWarning")

HEADER = "state,action,next_state,probability,reward\n"
ROWS = "0,0,0,0.75,2\n0,0,1,0.25,2\n0,1,0,1,0\n1,0,1,1,0\n1,1,0,0.5,-1.5\n1,1,1,0.5,-1.5\n"
LIST = HEADER + ROWS
CLEAN = beopt.MDP([[[0.75, 0.25], [1, 0]], [[0, 1], [0.5, 0.5]]], [[2, 0], [0, -1.5]], 2)


def rewritten(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in LIST.splitlines())


FORMS = {
    "plain": LIST,
    "craam": '"idstatefrom","idaction","idstateto","probability","reward"\n' + ROWS,
    "words": "State, Action, Next State , PROBABILITY, Rewards\n" + ROWS,
    "symbols": "s,a,s',p,r\n" + ROWS,
    "camel case": "fromState,action_id,toState,prob,reward\n" + ROWS,
    "bom and crlf": "\ufeff" + LIST.replace("\n", "\r\n"),
    "semicolons": LIST.replace(",", ";").replace(".", ","),
    "declared": "sep=|\n" + LIST.replace(",", "|"),
    "tabs": LIST.replace(",", "\t"),
    "spaces": LIST.replace(",", "  "),
    "savetxt": "# " + rewritten(lambda row: [f"{c}.0" if c.isdigit() else c for c in row]),
    "savetxt with spaces": "# " + LIST.replace(",", " ").replace("\n1 ", "\n1.000e+00 "),
    "titles": "Model 3,,,,\n# seed 7\n,,,,\n" + HEADER + ",,,-,(points)\n" + ROWS + "\n,,,,\n",
    "margins": rewritten(lambda row: ["", *row, ""]),
    "reversed columns": rewritten(reversed),
    "reversed rows": HEADER + "\n".join(reversed(ROWS.split())),
    "pandas index": f",{HEADER}" + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.split())),
    "fractions": LIST.replace("0.75", "3/4").replace("-1.5", "−15e-1"),
    "split and impossible outcomes": LIST.replace("0,1,0,1,0", "0,1,0,.5,0\n0,1,0,.5,0\n0,1,1,0,9"),
    "code fence": f"```csv\n{LIST}```\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_model(form, write):
    problem = beopt.load(write("list.CSV", FORMS[form]), horizon=2)
    assert problem.mdp == CLEAN
    assert problem.mdp.optimal_value == Fraction(7, 2)
    assert (list(problem.functions.low), list(problem.functions.high)) == ([-3, -1.5], [4, 2])


def test_ids_from_one_keep_their_numbers(write):
    path = write("m.csv", HEADER + "2,1,2,1,5\n1,1,2,1,0\n")
    mdp = beopt.load(path, horizon=3).mdp
    assert (mdp.state_names, mdp.action_names, mdp.optimal_value) == (("1", "2"), ("1",), 10)
    assert beopt.load(path, horizon=3, start=2).mdp.optimal_value == 15
    assert beopt.load(path, horizon=3, start={1: 0.2, "2": 0.8}).mdp.optimal_value == 14
    with pytest.raises(beopt.InputError, match="start: the list has no state '0'"):
        beopt.load(path, horizon=3, start=0)


def test_a_gap_in_the_ids_adds_no_state(write):
    with pytest.warns(beopt.InputWarning, match="state ids skip 1"):
        mdp = beopt.load(
            write("m.csv", HEADER + "0,0,10,1,0\n10,0,9,1,1\n9,0,9,1,0\n"), horizon=2
        ).mdp
    assert (mdp.state_names, mdp.optimal_value) == (("0", "9", "10"), 1)


def test_names_and_random_rewards(write):
    rows = "zé,go,a,1/2,0\nze\u0301,go,a,1/2,4\na,go,a,1,1\n"
    mdp = beopt.load(write("m.csv", HEADER + rows), horizon=2).mdp
    assert (mdp.state_names, mdp.optimal_value) == (("zé", "a"), 3)
    assert [reward for _, _, reward in dynamics_of(mdp)[0].rows[0]] == [0, 4]


def test_names_that_differ_only_in_case_are_pointed_out(write):
    with pytest.warns(beopt.InputWarning, match="'go' and 'Go' are two actions"):
        beopt.load(write("m.csv", HEADER + "a,go,a,1,0\na,Go,a,1,0\n"), horizon=1)


@pytest.mark.parametrize("first", [0, 1])
def test_a_step_column_gives_the_horizon(first, write):
    path = write("m.csv", f"h,{HEADER}{first + 1},0,0,0,1,7\n{first},0,0,0,1,1\n")
    assert beopt.load(path).mdp.rewards.ravel().tolist() == [1, 7]
    with pytest.raises(beopt.InputError, match="horizon is 3, but the list has 2 steps"):
        beopt.load(path, horizon=3)


def test_missing_actions_are_copied_only_on_request(write, cli):
    path = write("m.csv", HEADER + "a,stay,a,1,1\na,go,b,1,0\nb,stay,b,1,5\nb,go,a,0,0\n")
    with pytest.raises(beopt.InputError, match=r"state 'b', action 'go'.*unavailable=\"copy\""):
        beopt.load(path, horizon=3)
    assert beopt.load(path, horizon=3, unavailable="copy").mdp.rewards[0, 1].tolist() == [5, 5]
    assert cli("assumptions", path, "--horizon", 3, "--unavailable", "copy").code == 0


def test_a_state_that_nothing_leaves_absorbs_only_on_request(write):
    path = write("m.csv", HEADER + "goal,go,Goal.,1,3\n")
    with pytest.raises(beopt.InputError, match=r"leaves state 'Goal.' \(did you mean 'goal'"):
        beopt.load(path, horizon=4)
    with pytest.warns(beopt.InputWarning, match="state 'end'; such a state stays put"):
        problem = beopt.load(
            write("m.csv", HEADER + "a,go,end,1,3\n"), horizon=4, unavailable="copy"
        )
    assert problem.mdp.optimal_value == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no transitions"),
        (ROWS, "expected a transition list, with a header"),
        (f"idoutcome,{HEADER}0,0,0,0,1,0\n", "column 1: .*'idoutcome' is not understood"),
        (LIST.replace("reward", "rewrad"), "column 5: .*'rewrad'.*has only state, action"),
        ("1,1,1,1,0\n" + LIST, "line 1 looks like a transition"),
        ('"Model 3\n' + LIST, "line 2: .*open quotation"),
        (LIST.replace("reward", "cost"), "Negate it"),
        (f"p,{HEADER}1,0,0,0,1,0\n", "'p' and 'probability' both name"),
        (rewritten(lambda row: row[:4]), "no column for reward"),
        (LIST + "1,1,1\n", "line 8 has 3 cells"),
        (LIST + "Total,,,4,1\n", "line 8, column 2 .* remove the row of totals"),
        (LIST + "1,1,1,0.5,-1.5\n", r"line 6 \(state 1, action 1\).* sum to 1.5"),
        (LIST.replace("0.25", "n/a"), r"line 3, column 4 \(probability\)"),
        (LIST.replace(",", ";").replace("0.75", "0,75"), "line 3, column 4.*decimal mark"),
        (f"step,{HEADER}0,0,0,0,1,0\n2,0,0,0,1,0\n", "none for step 1"),
        (f"step,{HEADER}0.5,0,0,0,1,0\n", "line 2, column 1.*expected a step"),
    ],
)
def test_faults_name_the_file_and_the_place(text, message, write):
    with pytest.raises(beopt.InputError, match=f"m.csv: .*{message}"):
        beopt.load(write("m.csv", text), horizon=2)


def test_a_list_is_no_table_and_needs_a_horizon(write):
    with pytest.raises(beopt.InputError, match=r"transition list.*beopt.load\(path, horizon="):
        beopt.load_table(write("m.csv", LIST))
    with pytest.raises(beopt.InputError, match="needs a horizon"):
        beopt.load(write("m.csv", LIST))


def test_a_table_with_letters_for_columns_is_no_list(write):
    text = ",".join("abcdefghijklmnopqrstuvwxyz") + "\n" + ",".join("7" * 26)
    assert beopt.load_table(write("t.csv", text)).shape == (1, 26)


@pytest.mark.parametrize(
    "command",
    [
        "dim --eps 1 --family dirac",
        "eluder --eps 1",
        "profile --grid 3 --family dirac",
        "rank",
        "assumptions",
        "golf --episodes 2",
        "olive --eps 1 --exact",
        "verify --no-bounds",
    ],
)
def test_commands_treat_a_list_as_its_model(command, cli, write, tmp_path):
    options = "--horizon", 2, "--start", 1, "--decimal", "."
    assert cli("convert", write("m.csv", LIST), tmp_path / "m.json", *options).code == 0
    assert beopt.load(tmp_path / "m.json").mdp.start.tolist() == [0, 1]
    listed = cli(*command.split(), tmp_path / "m.csv", *options, "--json")
    saved = cli(*command.split(), tmp_path / "m.json", "--json")
    same = listed.json.keys() - {"seconds", "read"}
    assert {key: listed.json[key] for key in same} == {key: saved.json[key] for key in same}


def test_a_dimension_says_how_the_list_was_read(cli, write):
    out = cli("dim", write("m.csv", LIST), "--horizon", 3, "--eps", 1, "--family", "dirac").out
    assert "3 steps × 2 states × 2 actions, with a header and ids, from state 0" in out


def test_a_sweep_tells_horizons_apart(cli, write, tmp_path):
    arguments = "sweep", write("m.csv", LIST), "--task", "eluder", "--eps", 5, "-j", 1, "--json"
    results = [
        cli(*arguments, "-o", tmp_path / "out.jsonl", "--horizon", horizon).json["records"][0]
        for horizon in (1, 2)
    ]
    assert [record["result"]["lower"] for record in results] == [0, 4]


@pytest.mark.parametrize(
    "arguments",
    [
        "dim m.csv --horizon 2 --header",
        "dim riverswim --no-row-labels",
        "eluder riverswim --comments",
        "rank riverswim --start=1",
        "dim riverswim --decimal=,",
        "profile riverswim --eluder --kind=q",
    ],
)
def test_an_option_that_does_not_apply_is_refused(arguments, cli, write, monkeypatch):
    monkeypatch.chdir(write("m.csv", LIST).parent)
    outcome = cli(*arguments.split())
    assert outcome.code == 2
    assert arguments.split()[-1].partition("=")[0] in outcome.err
    assert "appl" in outcome.err


@pytest.mark.parametrize("seed", range(5))
def test_a_saved_list_reads_back_exactly(seed, tmp_path):
    mdp = reference.random_problem("finite", seed).mdp
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the start is given again below
        beopt.save(tmp_path / "m.csv", mdp)
    start = dict(enumerate(mdp.start))
    assert beopt.load(tmp_path / "m.csv", horizon=mdp.shape[0], start=start).mdp == mdp


@pytest.mark.parametrize(
    "reward", ["1/3", "0.33333333333333333", "0.333333333333333", "-1e-40", "1e30", "1.234", "1e99"]
)
def test_saved_numbers_are_exact(reward, tmp_path):
    beopt.save(tmp_path / "m.csv", beopt.MDP([[[1]]], [[reward]], 1))
    assert beopt.load(tmp_path / "m.csv", horizon=1).mdp.optimal_value == Fraction(reward)


NAME = st.lists(st.sampled_from([*"=+-@#'\",; \t\n012a.`", "state"]), max_size=4).map("".join)


@given(st.lists(NAME.map(str.rstrip), min_size=2, max_size=2, unique=True))
def test_saved_names_are_inert_and_read_back(tmp_path, names):
    mdp = beopt.MDP(CLEAN.transitions, CLEAN.rewards, state_names=names, action_names=names[::-1])
    beopt.save(tmp_path / "m.csv", mdp)
    with (tmp_path / "m.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row[:3]]
    assert not any(cell.startswith(tuple("=+-@ \t\n")) for cell in cells)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # ids may have gaps
        assert beopt.load(tmp_path / "m.csv", horizon=2).mdp == mdp


def test_a_name_that_would_change_is_not_saved(tmp_path):
    with pytest.raises(beopt.InputError, match="cannot hold the state name 'a '"):
        beopt.save(tmp_path / "m.csv", beopt.MDP([[[1]]], [[0]], 1, state_names=["a "]))
    assert not list(tmp_path.iterdir())


def test_saving_says_what_a_list_cannot_hold(tmp_path):
    mdp = beopt.MDP(CLEAN.transitions, CLEAN.rewards, start=1)
    with pytest.warns(beopt.InputWarning, match="cannot hold the class or the start"):
        beopt.save(tmp_path / "m.csv", mdp, beopt.FiniteClass([mdp.optimal_q]))
    assert (tmp_path / "m.csv").read_text() == LIST
