"""Learners and environments for the joint family."""
