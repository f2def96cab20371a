# Death from any cause in a MEDS folder:  survflow run meds_death --data FOLDER
name: meds-death
cohort:
  format: meds
  outcome_codes: [MEDS_DEATH]
  # MIMIC-IV knows of deaths for a year after a stay. If your data knows of all deaths
  # up to some day, give that day as `export_date` instead.
  window: 1y
landmarks: [1d]            # from the first record
horizons: [90d, 1y]
