# A merge request is judged on validation alone. A tag, or a pipeline started by hand, runs the release.
#
# The release pushes the branch holdgate-ledger with the job's own token. Allow that under
# Settings > CI/CD > Job token permissions: "Allow Git push requests to the repository".
# Keep the credentials of your DVC remote in masked CI/CD variables.

.holdgate:
  image: python:<< python >>
  variables:
    DVC_NO_ANALYTICS: "1"
  before_script:
    - << cd >>
    - pip install -r release/requirements.txt
    - |
      if [ -n "$(dvc remote list)" ]; then
        dvc pull --allow-missing
      fi

holdgate-validate:
  extends: .holdgate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - dvc repro predict
    # These two run even if dvc.lock calls them up to date.
    - dvc repro --force --single-item metrics
    - dvc repro --force --single-item gate
  artifacts:
    when: always
    paths:
      - << path("reports/") >>
    reports:
      junit: << path("reports/validation/junit.xml") >>

holdgate-release:
  extends: .holdgate
  rules:
    - if: $CI_COMMIT_TAG
    - if: $CI_PIPELINE_SOURCE == "web"
  script:
    - holdgate ledger --shared
    - |
      if [ -n "$(dvc remote list)" ] && ! dvc status --quiet dvc.yaml; then
        echo "The model would be trained again. Run dvc repro and dvc push, and commit what changed." >&2
        dvc status dvc.yaml
        exit 1
      fi
    - HOLDGATE_RELEASE=1 dvc repro release/dvc.yaml
  artifacts:
    when: always
    paths:
      - << path("reports/") >>
      - << path("models/model.joblib") >>
    reports:
      junit: << path("reports/test/junit.xml") >>
