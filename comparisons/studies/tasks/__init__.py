"""The units of a study's work. Each gives a record: a dict that JSON can hold."""
