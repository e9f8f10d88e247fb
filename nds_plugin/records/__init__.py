"""What is stored: fields, runs, zones and model cards, with their versions. Standard library only."""
