# One row a record. A static fact has no time, and a code need not have a value.
# `has_outcome` is added for the check: whether the record's subject is among the outcomes.
name: records
expectations:
  - type: expect_table_columns_to_match_set
    kwargs: {column_set: [subject_id, time, code, numeric_value], exact_match: false}
    meta:
      name: columns
      fault: a column is missing
      remedy: Records need subject_id, time, code and numeric_value.
  - type: expect_table_row_count_to_be_between
    kwargs: {min_value: 1}
    meta:
      name: there are records
      fault: the table is empty
      remedy: Check that records and outcomes use the same ids and the same unit of time.

  - type: expect_column_values_to_not_be_null
    kwargs: {column: subject_id}
    meta: {name: ids are given, fault: with no id, remedy: Fill them in or remove these rows.}
  - type: expect_column_values_to_be_between
    kwargs: {column: has_outcome, min_value: 1}
    meta:
      name: subjects have outcomes
      column: subject_id
      fault: whose subject has no outcome
      remedy: Check that both tables write ids in the same way.

  - type: expect_column_values_to_not_be_null
    kwargs: {column: code}
    meta: {name: codes are given, fault: with no code, remedy: Fill them in or remove these rows.}

  # Wild but finite values pass, since real exports have them.
  - type: expect_column_values_to_be_between
    kwargs: {column: time, min_value: -1.0e+30, max_value: 1.0e+30}
    meta: {name: times are finite, fault: with an infinite time, remedy: Leave the time of a static fact empty.}
  - type: expect_column_values_to_be_between
    kwargs: {column: numeric_value, min_value: -3.0e+38, max_value: 3.0e+38}
    meta: {name: values are finite, fault: with an infinite value, remedy: Leave an unknown value empty.}
