"""The kinds of method that a study can hold. Each plans its own tasks."""
