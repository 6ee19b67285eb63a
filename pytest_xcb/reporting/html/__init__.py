"""`report.html`: one page that needs no network, no other file, and no script to be read."""
