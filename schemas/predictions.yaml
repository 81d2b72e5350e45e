# A pandera contract for predictions, enforced by `holdgate check` and `holdgate release`.
# `id`, `prediction` and `score` (every score) stand for the columns that play those parts. To ask for
# probabilities, add:
#
#   score: {in_range: {min_value: 0, max_value: 1}}
columns:
  id:
    required: false
    unique: true
  prediction:
    str_length: {min_value: 1, max_value: 1000}
strict: false  # true refuses every column that is neither used nor has a rule here
