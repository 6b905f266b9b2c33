"""Whole-task offloading with federated training (Xiao et al., 2025)."""
