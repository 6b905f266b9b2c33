"""Families that users write: a file, or a module, of plain functions."""
