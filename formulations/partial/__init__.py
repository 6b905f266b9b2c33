"""Splitting a training round between device and server (He et al., 2023)."""
