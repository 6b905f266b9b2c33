"""The settings of the learners on `wireless`."""
