# It always runs, and fails if any stage would read the test set. It also notes which release is live.
holdgate_guard:
  cmd: holdgate audit --graph --live --out << store >>/graph.json
  always_changed: true
  outs:
    - << store >>/graph.json
    - << store >>/baseline/release.json

{% if data.is_cut %}
# It holds rows out of the raw data, audits the splits for leakage, and writes the rest for your stages.
{% else %}
# It audits the three files for leakage, and records which rows each holds.
{% endif %}
holdgate_split:
  cmd: holdgate split
  deps:
{% for file in data.files().values() %}
    - << text(file) >>
{% endfor %}
    - << store >>/graph.json
  params:
{% for key in ["data", "classes", "split"] + reading | list %}
    - holdgate.<< key >>
{% endfor %}
  outs:
    - << store >>/splits/train.parquet
    - << store >>/splits/validation.parquet
    - << store >>/splits/manifest.json
    - << store >>/test/features.parquet
    - << store >>/test/labels.parquet
{% if data.is_cut %}
    - << text(own.train) >>
    - << text(own.validation) >>
    - << store >>/rows/test
{% endif %}

# Add to its deps whatever else your command reads.
holdgate_predict:
  cmd: << text("holdgate predict validation --run " + word(predict)) >>
  deps:
{% for file in (model, own.validation) + scripts %}
    - << text(file) >>
{% endfor %}
    - << store >>/splits/validation.parquet
    - << store >>/splits/manifest.json
  outs:
    - << store >>/predictions/validation.parquet

# Under `baseline: live`, what the live release says of the validation rows.
holdgate_baseline:
  cmd: holdgate baseline validation
  deps:
    - << store >>/baseline/release.json
    - << store >>/splits/validation.parquet
    - << store >>/splits/manifest.json
  outs:
    - << store >>/baseline/validation

# It exits 0 for any verdict, so that DVC keeps the reports. `holdgate_gate` then stops the run.
holdgate_metrics:
  cmd: >-
    holdgate check << store >>/predictions/validation.parquet
    --labels << store >>/splits/validation.parquet --model << word(model) >>
    --params params.yaml --out << reports >>/validation --find-slices --brief --exit-zero
  deps:
    - << text(model) >>
    - << store >>/predictions/validation.parquet
    - << store >>/baseline/validation
    - << store >>/splits/validation.parquet
    - << store >>/splits/manifest.json
  params:
    - holdgate
  outs:
{% for name in ("report.json", "report.html", "report.md", "junit.xml", "misclassified.csv") %}
    - << reports >>/validation/<< name >>
{% endfor %}
  metrics:
    - << reports >>/validation/metrics.json:
        cache: false

holdgate_gate:
  cmd: << text("holdgate gate " + reports + "/validation/report.json --model " + word(model)) >>
  deps:
    - << reports >>/validation/report.json
