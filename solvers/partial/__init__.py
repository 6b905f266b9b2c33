"""Methods for the partial family."""
