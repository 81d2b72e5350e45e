"""The root project, as `holdgate init` copies it."""

from pathlib import Path

DIGITS_SCRIPT = "pipeline/digits.py"
PREVIEW_SCRIPT = "release/preview.py"
DIGITS_IGNORED = "/data/digits.csv\n"
# pyproject.toml puts the same files in the wheel.
PROJECT_FILES = (
    *(".gitignore", "dvc.yaml", "params.yaml", "release/dvc.yaml", "release/baseline/README.md", PREVIEW_SCRIPT),
    *(DIGITS_SCRIPT, "pipeline/prepare.py", "pipeline/train.py", "pipeline/select_model.py", "pipeline/predict.py"),
    *("pipeline/confusion.vl.json", "schemas/dataset.yaml", "schemas/labels.yaml", "schemas/predictions.yaml"),
)


def project_files() -> dict[str, str]:
    packaged = Path(__file__).with_name("project")
    # An editable install runs from the repository, whose root is the project.
    root = packaged if packaged.exists() else Path(__file__).parents[3]
    return {name: (root / name).read_text(encoding="utf-8") for name in PROJECT_FILES}
