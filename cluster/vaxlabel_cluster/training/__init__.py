"""Training: a recipe and labelled tables in, a model folder out."""
