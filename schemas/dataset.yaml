# A pandera contract for the data, enforced by `holdgate split`.
# `id`, `label` and `group` stand for the columns that play those parts. Add rules for your features:
#
#   age: {dtype: Int64, nullable: true, in_range: {min_value: 0, max_value: 120}}
#   region: {isin: [north, south]}
columns:
  id:
    required: false
    unique: true
  label:
    str_length: {min_value: 1, max_value: 1000}
strict: false  # true refuses every column that has no rule here
