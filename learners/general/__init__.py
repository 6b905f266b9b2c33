"""An environment and three learners for any family. They know it only as a `Family`."""
