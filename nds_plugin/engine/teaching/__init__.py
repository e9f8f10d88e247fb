"""Fine-tuning a model on what scouts found."""
