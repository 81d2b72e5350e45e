# A merge request is judged on validation alone. A tag, or a pipeline started by hand, runs the release.
#
# The release pushes the branch holdgate-ledger with the job's own token. Allow that under
# Settings > CI/CD > Job token permissions: "Allow Git push requests to the repository".
# Keep the credentials of your DVC remote in masked CI/CD variables. A merge request gets no protected ones, and one
# from a fork gets none at all, so its job fails if the remote needs any.
#
# The merge request job pulls no test rows, unless `prepare`, `split` or `audit` has to run again. Then the runner holds
# them with their labels, as it always does if the raw data are in git. The remote's credentials can read them too.

# Only a merge request's own pipeline decides whether it can be merged. These rules put your other jobs in it, and
# drop the second pipeline for its branch. A job with `rules` or `only` of its own must match merge requests itself.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always

.holdgate:
  image: python:<< python >>
  variables:
    DVC_NO_ANALYTICS: "1"
  before_script:
    - << cd >>
    - pip install -r release/requirements.txt

holdgate-validate:
  extends: .holdgate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - python release/pull.py validate
    # These two run even if dvc.lock calls them up to date.
    - dvc repro --force --single-item << stage("metrics") >>
    - dvc repro --force --single-item << stage("gate") >>
  artifacts:
    when: always
    paths:
      - << path(reports + "/") >>
    reports:
      junit: << path(reports + "/validation/junit.xml") >>

holdgate-release:
  extends: .holdgate
  rules:
    - if: $CI_COMMIT_TAG
    - if: $CI_PIPELINE_SOURCE == "web"
  script:
    - holdgate ledger --shared
    - python release/pull.py release
    - HOLDGATE_RELEASE=1 dvc repro release/dvc.yaml
  artifacts:
    when: always
    paths:
      - << path(reports + "/") >>
      - << path(model) >>
    reports:
      junit: << path(reports + "/test/junit.xml") >>
