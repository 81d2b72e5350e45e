"""Published and independently computed figures on public data sets. They skip where the data are absent."""

import pytest
from support import cli, params, report

CIFAR = "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck"
IRIS = "--classes setosa,versicolor,virginica"
HPC = {"macro_precision": "0.631", "micro_precision": "0.709", "macro_f1": "0.570451", "top_2_accuracy": "0.906547"}


@pytest.fixture(autouse=True)
def _beside_the_data(data, tmp_path):
    for folder in data.iterdir():
        (tmp_path / folder.name).symlink_to(folder)


@pytest.mark.parametrize(
    ("command", "figures"),
    [
        (
            "cifar10/scores.npy --labels cifar10/labels.npy --top-k 2 --top-k 5",
            {"accuracy": "0.9294", "macro_f1": "0.929491", "top_2_accuracy": "0.9776", "top_5_accuracy": "0.9974"},
        ),
        ("imagenet/predicted.npy --labels imagenet/labels.npy", {"accuracy": "0.72732", "macro_f1": "0.720482"}),
        ("yardstick/hpc_cv.csv --top-k 2", HPC),
        ("yardstick/hpc_cv.parquet --top-k 2", HPC),
        ("yardstick/two_class_example.csv", {"accuracy": "0.838", "kappa": "0.675"}),
        (f"mljar/iris_baseline.csv {IRIS}", {"macro_f1": "0.166667"}),
        (f"mljar/iris_tree.csv {IRIS}", {"macro_f1": "0.962848"}),
        ("mljar/income_xgboost.csv --threshold 0.5", {"macro_f1": "0.817076"}),
        ("mljar/income_forest.csv --threshold 0.5", {"macro_f1": "0.798949"}),
        ("pycaret/predictions.csv --truth PCR", {"accuracy": "0.7826", "mcc": "0.5596"}),
    ],
)
def test_overall_figures(command, figures):
    metrics = report(*command.split())["metrics"]
    assert {name: f"{metrics[name]['value']:.{len(text) - 2}f}" for name, text in figures.items()} == figures


def test_figures_of_classes():
    classes = report("yardstick/pathology.csv", "--truth", "pathology", "--pred", "scan")["classes"]
    assert [classes[name]["recall"]["value"] for name in ("abnorm", "norm")] == [231 / 258, 54 / 86]
    assert round(report("pycaret/predictions.csv", "--truth", "PCR")["classes"]["1"]["f1"]["value"], 4) == 0.7541
    confusion = report("mljar/income_xgboost.csv", "--threshold", 0.382176)["confusion"]
    assert [cell["count"] for cell in confusion] == [4491, 453, 384, 1184]


@pytest.mark.parametrize(
    ("minimum", "evidence", "verdict"),
    [(0.85, {}, "FAIL"), (0.85, {"confidence": 0.95}, "INCONCLUSIVE"), (0.88, {"confidence": 0.95}, "FAIL")],
)
def test_cifar10_is_held_back_by_cat(minimum, evidence, verdict):
    params(gates={"recall": {"min": minimum}}, evidence=evidence)
    found = report("cifar10/scores.npy", "--labels", "cifar10/labels.npy", "--classes", CIFAR)
    assert found["verdict"] == verdict
    assert [(gate["class"], gate["value"]) for gate in found["gates"] if gate["verdict"] == verdict] == [("cat", 0.846)]


@pytest.mark.parametrize("evidence", [{}, {"confidence": 0.95}])
def test_xgboost_may_replace_the_forest_but_not_the_reverse(evidence):
    params(gates={"macro_f1": {"max_drop": 0.005}}, evidence=evidence, threshold=0.5)
    better, worse = "mljar/income_xgboost.csv", "mljar/income_forest.csv"
    found = report(better, "--baseline", worse)
    assert (found["verdict"], found["baseline"]["fixed"], found["baseline"]["broken"]) == ("PASS", 184, 113)
    assert report(worse, "--baseline", better)["verdict"] == "FAIL"


def test_the_worst_fold_comes_first():
    (name, worst), *_ = report("yardstick/hpc_cv.csv", "--slice", "Resample")["slices"]["Resample"].items()
    assert (name, round(worst["metrics"]["macro_f1"]["value"], 6)) == ("Fold07", 0.516252)


def test_banking77_has_seven_duplicates():
    done = cli("audit", "banking77/train.csv", "banking77/test.csv", "--label", "category", "--json")
    assert (done.code, done.json["pairs"][0]["duplicates"], list(done.json["rows"].values())) == (0, 7, [10003, 3080])
