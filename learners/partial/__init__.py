"""Learners and environments for the partial family."""
