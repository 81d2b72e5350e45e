# A pandera contract for the true labels, enforced by `holdgate check` and `holdgate release`.
# `id` and `label` stand for the columns that play those parts. Any other name is a column of the file.
columns:
  id:
    required: false
    unique: true
  label:
    str_length: {min_value: 1, max_value: 1000}
strict: false  # true refuses every column that is neither used nor has a rule here
