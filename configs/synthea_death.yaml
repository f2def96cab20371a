# Death from any cause in a Synthea CSV export:  survflow run synthea_death --data FOLDER
name: synthea-death
cohort:
  format: synthea
  origin_age: 0            # time is age, so everyone counts, however much of their history the export kept
  outcome_codes: [MEDS_DEATH]
landmarks: [50y, 65y]
horizons: [5y, 10y]
