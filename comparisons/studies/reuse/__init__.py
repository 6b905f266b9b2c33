"""What a run depended on, so that it is reused only while all of that is unchanged."""
