"""He et al.'s digital twin, and the movement of devices that it predicts."""
