# What `survflow run` does with no config and no data: a short search, on a simulated cohort.
simulation:
  subjects: 3000
model:
  trials: 3
