# The daily loop: `dvc repro`. After `split`, only the audit opens the test files.
stages:
  # DVC lets no stage depend on dvc.yaml or on the ledger, so this one always runs. It stops any stage that would read
  # the test set, and notes which release is live.
  guard:
    cmd: holdgate audit --graph --live --out reports/graph.json
    always_changed: true
    outs:
      - reports/graph.json
      - data/baseline/release.json

  digits:
    cmd: python pipeline/digits.py
    deps:
      - pipeline/digits.py
    outs:
      - data/digits.csv

  prepare:
    cmd: python pipeline/prepare.py
    deps:
      - pipeline/prepare.py
      - ${data.path}
    params:
      - data
      - encoding
      - prepare
    outs:
      - data/prepared

  split:
    cmd: holdgate split --prepared data/prepared
    deps:
      - data/prepared
      - schemas/dataset.yaml
      - reports/graph.json
    params:
      - data
      - classes
      - split
    outs:
      - data/splits/train.parquet
      - data/splits/validation.parquet
      - data/splits/manifest.json
      - data/test/features.parquet
      - data/test/labels.parquet

  audit:
    cmd: holdgate audit --out reports/audit.json
    deps:
      - data/splits
      - data/test/features.parquet
      - data/test/labels.parquet
    outs:
      - reports/audit.json

  train:
    cmd: python pipeline/train.py
    deps:
      - pipeline/train.py
      - data/splits/train.parquet
      - data/splits/manifest.json
      - reports/audit.json
    params:
      - train
    outs:
      - models/candidates

  candidates:
    cmd: python pipeline/predict_candidates.py
    deps:
      - pipeline/predict_candidates.py
      - pipeline/predict.py
      - models/candidates
      - data/splits/validation.parquet
      - data/splits/manifest.json
    outs:
      - data/predictions/candidates

  # Under `baseline: live`, what the live release says of the validation rows.
  baseline:
    cmd: holdgate baseline validation
    deps:
      - data/baseline/release.json
      - data/splits/validation.parquet
      - data/splits/manifest.json
    outs:
      - data/baseline/validation

  # It judges the candidates' predictions by the gates, so it follows all of params.yaml.
  select:
    cmd: python pipeline/select_model.py ${train.model}
    deps:
      - pipeline/select_model.py
      - data/predictions/candidates
      - data/baseline/validation
      - models/candidates
      - data/splits/validation.parquet
      - data/splits/manifest.json
    params:
      - params.yaml:
    outs:
      - ${train.model}
    metrics:
      - reports/selection.json:
          cache: false

  predict:
    cmd: python pipeline/predict.py ${train.model} data/splits/validation.parquet data/predictions/validation
    deps:
      - pipeline/predict.py
      - ${train.model}
      - data/splits/validation.parquet
      - data/splits/manifest.json
    outs:
      - data/predictions/validation

  # It exits 0 for any verdict, so that DVC keeps the reports. `gate` then stops the run.
  # --examples puts wrong rows, with their data, in report.html and misclassified.csv.
  metrics:
    cmd: >-
      holdgate check data/predictions/validation/candidate.parquet
      --labels data/splits/validation.parquet --model ${train.model}
      --params params.yaml --out reports/validation --examples --find-slices --brief --exit-zero
    deps:
      - data/predictions/validation
      - data/baseline/validation
      - data/splits/validation.parquet
      - data/splits/manifest.json
      - ${train.model}
      - schemas/labels.yaml
      - schemas/predictions.yaml
    params:
      - params.yaml:
    outs:
      - reports/validation/report.json
      - reports/validation/report.html
      - reports/validation/report.md
      - reports/validation/junit.xml
      - reports/validation/misclassified.csv
      - reports/validation/confusion.json:
          cache: false
      - reports/validation/recall.json:
          cache: false
    metrics:
      - reports/validation/metrics.json:
          cache: false

  gate:
    cmd: holdgate gate reports/validation/report.json --model ${train.model}
    deps:
      - reports/validation/report.json

plots:
  - reports/validation/confusion.json:
      title: Confusion on validation
      template: pipeline/confusion.vl.json
      x: predicted
      y: "true"
  - reports/validation/recall.json:
      title: Recall on validation
      template: bar_horizontal
      x: recall
      y: class
