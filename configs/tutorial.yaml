# The tutorial's own model: an LSTM that gives one hazard a visit, the chance of the event before the next.
# Landmarks are visit indices from 0, and the horizon is one visit.
name: tutorial
landmarks: [4, 8]
horizons: [1]
model:
  encoder: lstm
  head: logistic_hazard
  clock: visits
  trials: 1
  hyperparameters:
    embedding: 128
    width: 256
    depth: 1
    dropout: 0.3
    learning_rate: 0.001
    weight_decay: 0.0001
    batch_size: 32
    summaries: false
