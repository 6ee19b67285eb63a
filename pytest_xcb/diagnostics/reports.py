"""Reports and their verification."""

from pytest_xcb.diagnostics.core import Code

REPORT_MISSING = Code(
    "REPORT_MISSING",
    "There is neither a `report.json` nor a receipt here.",
    "Name the folder that a run wrote, such as `reports/RUN`.",
)
REPORT_UNREADABLE = Code(
    "REPORT_UNREADABLE",
    "This report is damaged or is not one of pytest-xcb's.",
    "Restore it, or move it away so that `xcb report` reads the run's receipts instead.",
)
REPORT_UNWRITABLE = Code(
    "REPORT_UNWRITABLE",
    "The reports could not be written.",
    "Free some space, then run `xcb report RUN_DIR --output DIR` with a new folder where you can write.",
)
REPORT_OUTPUT_EXISTS = Code(
    "REPORT_OUTPUT_EXISTS",
    "The output folder already exists, and a report never writes over another.",
    "Give `--output` a new folder.",
)
ATTEMPT_CONFLICT = Code(
    "ATTEMPT_CONFLICT",
    "Two reports give different results for the same attempt.",
    "Run `xcb verify` on each run to find the one that was edited.",
)
SHARD_MISSING = Code(
    "SHARD_MISSING",
    "These shards are missing, so the gate cannot pass.",
    "Name every shard's run.",
)
SHARDS_DIFFER = Code(
    "SHARDS_DIFFER",
    "These shards were made in different ways, so they are not parts of one result.",
    "Run every shard again on one checkout, with the same command but for `--xcb-shard` and the output.",
)
NOTHING_TO_COMPARE = Code(
    "NOTHING_TO_COMPARE",
    "The runs share no contract under the same arm and evidence kind, and no mutant.",
    "Give `--against` an earlier run of the same contracts with the same provider.",
)
REGRESSION = Code(
    "REGRESSION",
    "These results are worse than those of the earlier run.",
    "Look these up in the newer `report.html`. To accept the change, replace the earlier run.",
)
RUN_UNREPORTED = Code(
    "RUN_UNREPORTED",
    "The run has no `report.json`, so nothing shows whether its last receipts are all there.",
    "Restore it. If the run was killed, `xcb report` reads its receipts and `--xcb-resume` finishes it.",
)
RECEIPT_EDITED = Code(
    "RECEIPT_EDITED",
    "A receipt is not as the run wrote it.",
    "Do not rely on this run. Restore its folder, or run the exercise again.",
)
RECEIPT_GONE = Code(
    "RECEIPT_GONE",
    "A receipt that the run wrote is missing.",
    "Do not rely on this run. Restore its folder, or run the exercise again.",
)
REPORT_EDITED = Code(
    "REPORT_EDITED",
    "A report does not say what its receipts say.",
    "Do not rely on it. With `report.json` moved away, `xcb report RUN_DIR` reads the receipts instead.",
)
VERDICT_DIFFERS = Code(
    "VERDICT_DIFFERS",
    "A stored verdict does not follow from the stored runs.",
    "Do not rely on it. If another version of pytest-xcb made the run, run the exercise again with this one.",
)
RERUN_CONTRACT_CHANGED = Code(
    "RERUN_CONTRACT_CHANGED",
    "The contract is not the one that this run used, so its candidate cannot be run again.",
    "Check out the commit at which the run was made, or verify without `--rerun`.",
)
RERUN_MASKED = Code(
    "RERUN_MASKED",
    "This file of the candidate held a secret, so the receipts do not have it as it ran.",
    "Take the secret out of it, and judge it again with `--xcb-candidate`.",
)
RERUN_DIFFERS = Code(
    "RERUN_DIFFERS",
    "Running the stored candidate again gave other results.",
    "Look for dependence on chance, the clock, the Python version or installed packages in the named tests.",
)
