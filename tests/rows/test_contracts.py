import shutil

import pytest
from support import ROOT, cli, edit, params, refusal, sh, table, write


@pytest.fixture(autouse=True)
def rows():
    shutil.copytree(ROOT / "schemas", "schemas")
    params(gates={"accuracy": {"min": 0.5}})
    return table(id="1 2 3", label="a b b", p_a="0.9 0.2 -1", p_b="0.1 0.8 2", age="30 41.5 200", site="x y y")


def test_the_shipped_contracts_are_enforced(rows):
    assert cli("check", rows).code == 0
    assert "schemas/labels.yaml" in refusal(table(label=["x" * 1001], pred=["x" * 1001]))


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("columns: {prediction: {isin: [a]}}", "breaks isin(['a']) in 2 rows (first: row 2, 3; values: b)"),
        ("columns: {score: {in_range: {min_value: 0, max_value: 1}}}", "in 1 row (first: row 3; values: -1.0, 2.0)"),
        ("columns: {id: {str_matches: '[12]'}}", "in 1 row (first: row 3; values: 3)"),
        ("columns: {age: {dtype: Int64}}", "'age' is not a whole number in 1 row (first: row 2; values: 41.5)"),
        ("columns: {age: {checks: {le: 120}}}", "in 1 row (first: row 3; values: 200.0)"),
        ("columns: {site: {unique: true}}", "'site' is repeated in 2 rows"),
        ("unique: [label, site]", "'label + site' is repeated"),
        ("columns: {batch: {}}", "has no column 'batch'"),
        ("strict: true", "does not allow: age, site"),
        ("columns: {prediction: {isn: [a]}}", "Did you mean 'isin'?"),
        ("colums: {prediction: {isin: [a]}}", "Did you mean 'columns'?"),
        ("columns: {age: {in_range: {lowest: 1}}}", "not a rule that pandera can load"),
    ],
)
def test_editing_a_contract_changes_what_is_accepted(rows, rules, said):
    write("schemas/predictions.yaml", rules)
    assert said in refusal(rows)


def test_a_strict_rule_holds_on_every_row():
    write("schemas/predictions.yaml", "columns: {age: {le: 120}}")
    rows = table(label=["a"] * 5000, pred=["a"] * 5000, age=[1] * 4999 + [121])
    assert "first: row 5000" in refusal(rows)


def test_the_environment_cannot_switch_a_contract_off(rows):
    edit("schemas/labels.yaml", "str_length: {min_value: 1, max_value: 1000}", "isin: [a]")
    off = {"PANDERA_VALIDATION_ENABLED": "False", "PANDERA_VALIDATION_DEPTH": "SCHEMA_ONLY"}
    done = sh(f"holdgate check {rows}", check=False, **off)
    assert (done.code, "breaks isin" in done.err) == (2, True)
