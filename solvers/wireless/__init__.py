"""The methods that `wireless` has of its own."""
