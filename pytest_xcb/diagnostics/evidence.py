"""Run folders and receipts."""

from pytest_xcb.diagnostics.core import Code

OUTPUT_EXISTS = Code(
    "OUTPUT_EXISTS",
    "The output folder already exists, and a run never writes over evidence.",
    "Give `--xcb-output` a new folder, or leave the option out.",
)
OUTPUT_UNWRITABLE = Code(
    "OUTPUT_UNWRITABLE",
    "The output folder cannot be created.",
    "Give `--xcb-output` a new folder in a place where you can write.",
)
RECEIPT_UNWRITABLE = Code(
    "RECEIPT_UNWRITABLE",
    "A receipt could not be written, so nothing more was run or spent.",
    "Free some disk space, and leave the run's folder alone while it is being written.",
    "host",
)
RECEIPTS_MISSING = Code(
    "RECEIPTS_MISSING",
    "This folder holds no receipts of a run.",
    "Name a run's folder, with `receipts/` inside. Receipts stay on the machine that made them.",
)
RECEIPT_UNREADABLE = Code(
    "RECEIPT_UNREADABLE",
    "A receipt is damaged or is not one.",
    "Restore the run folder from where it was made, or run the exercise again.",
)
FORMAT_TOO_NEW = Code(
    "FORMAT_TOO_NEW",
    "This file was written in a newer format than this version of pytest-xcb reads.",
    "Upgrade pytest-xcb.",
)
