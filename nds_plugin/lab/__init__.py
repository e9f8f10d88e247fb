"""The simulator, training and evaluation. Only the command line imports them."""
