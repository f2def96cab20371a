# One row a subject. `meta` words the report: `fault` follows the count, and `remedy` ends the message.
name: outcomes
expectations:
  - type: expect_table_columns_to_match_set
    kwargs: {column_set: [subject_id, time, event], exact_match: false}
    meta:
      name: columns
      fault: a column is missing
      remedy: Outcomes need subject_id, time and event.

  - type: expect_column_values_to_not_be_null
    kwargs: {column: subject_id}
    meta: {name: ids are given, fault: with no id, remedy: Fill them in or remove these rows.}
  - type: expect_column_values_to_be_unique
    kwargs: {column: subject_id}
    meta: {name: one row a subject, fault: sharing an id, remedy: Keep each subject's first event or end of follow-up.}

  - type: expect_column_values_to_not_be_null
    kwargs: {column: time}
    meta: {name: times are given, fault: with no time, remedy: Give a censored subject's end of follow-up.}
  - type: expect_column_values_to_be_between
    kwargs: {column: time, min_value: 0, max_value: 1.0e+30}
    meta:
      name: times are possible
      fault: with a negative or infinite time
      remedy: Count time from the subject's origin to their event or end of follow-up.
  - type: expect_column_max_to_be_between
    kwargs: {column: time, min_value: 0, strict_min: true}
    meta: {name: someone is followed, fault: no time is above 0, remedy: Check that this column holds follow-up times.}

  - type: expect_column_values_to_not_be_null
    kwargs: {column: event}
    meta: {name: events are given, fault: with no event code, remedy: Write 0 for a censored subject.}
  - type: expect_column_values_to_be_in_type_list
    kwargs: {column: event, type_list: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    meta: {name: events are whole numbers, fault: the column is not of integers, remedy: Use 0 for censored and 1 to K for causes.}
  - type: expect_column_values_to_be_between
    kwargs: {column: event, min_value: 0}
    meta: {name: events are causes, fault: with a negative event code, remedy: Use 0 for censored and 1 to K for causes.}
  - type: expect_column_max_to_be_between
    kwargs: {column: event, min_value: 1}
    meta:
      name: someone has an event
      fault: the cohort has no events
      remedy: Check the event column or the outcome codes; nothing can be learned without events.

  # `only_with` leaves an expectation out where the table lacks that column.
  - type: expect_column_values_to_not_be_null
    kwargs: {column: entry}
    meta: {name: entries are given, only_with: entry, fault: with no entry time, remedy: Write 0 for those followed from their origin.}
  - type: expect_column_pair_values_a_to_be_greater_than_b
    kwargs: {column_A: time, column_B: entry, or_equal: true, ignore_row_if: either_value_is_missing}
    meta:
      name: entry precedes exit
      only_with: entry
      fault: with an entry after the exit
      remedy: Count both from the same origin, in the same unit.
