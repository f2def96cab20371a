# Gastrointestinal bleeding after a first NSAID in OMOP:  survflow run omop_gi_bleed --data FOLDER
# A concept stands for its descendants too. Follow-up ends with the observation period; death competes.
name: omop-gi-bleed
cohort:
  format: omop
  origin_codes: [1118084, 1124300]   # celecoxib and diclofenac; add 1177480 (ibuprofen) or 1115008 (naproxen)
  outcome_codes: [192671]            # gastrointestinal haemorrhage
  min_history: 1y                    # observed for a year before, so that the first exposure is a first
landmarks: [0]
horizons: [30d, 90d]
