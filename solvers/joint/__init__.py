"""Methods for the joint family."""
