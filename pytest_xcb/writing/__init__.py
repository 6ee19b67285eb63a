"""`--xcb-write`: tests for what a suite misses, scored on faults that their author never saw."""
