"""Words for a person that the command line and the board share."""
