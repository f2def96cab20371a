# What `survflow run` does with no config and no data: the default search on a simulated cohort.
simulation:
  subjects: 3000
model:
  trials: 3
