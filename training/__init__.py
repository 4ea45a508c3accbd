"""Teaching a model to track: SGCoT data and fine-tuning."""
