"""`--xcb-since`: whether a change's source is tested, what its tests add, and what it no longer catches."""
