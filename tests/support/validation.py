"""Writes lines of a validation file."""

import json
from datetime import date

from rowhop.suites.snb.checks import answers, validation_file
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.fields import epoch_ms


def line_for(name, arguments, rows):
    operation = OPERATIONS[name]
    given = dict(zip(validation_file.keys_of(operation), arguments, strict=True))
    for key, value in given.items():
        if isinstance(value, date):
            given[key] = epoch_ms(value)
        elif key in ("studyAt", "workAt"):
            given[key] = [{"organizationId": id, "year": year} for id, year in value]
    answer = "-1" if "INS" in name else answers.official_form(operation, rows)
    return f"{json.dumps(given)}|{json.dumps(answer)}"
