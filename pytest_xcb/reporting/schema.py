"""Generates `report.schema.json`: `python -m pytest_xcb.reporting.schema`."""

import json
from pathlib import Path

import msgspec

from pytest_xcb.reporting.model import Report

PATH = Path(__file__).with_name("report.schema.json")


def generate() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
    return json.dumps(schema, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(generate())
