"""From records to what a model sees and is trained to predict."""
