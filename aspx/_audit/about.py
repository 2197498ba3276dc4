"""Records which model, data and options an audit is of, so that two reports can be told apart."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

from aspx._audit.results import Audit
from aspx._classifiers.provenance import provenance
from aspx._files.data import FILE_NAME, FILE_ROWS
from aspx._lazy import pd
from aspx._model.model import Model
from aspx._wording import counted, shown

_MOST_COLUMNS = 20


def of_model(model: Model) -> dict[str, str]:
    """Describe the classifier. Beside a table, a count of "observations" would be read as one of rows."""
    columns = counted(model.schema.width, "column")
    return provenance(model) | {"Classifier": f"{model.description}, which reads {columns}"}


def of_data(given: pd.DataFrame) -> dict[str, str]:
    """Describe the rows as the caller gave them, before any was binned or left out."""
    found = {"Rows": f"{len(given):,}, with the fingerprint {_fingerprint(given)}"}
    if FILE_NAME in given.attrs:
        size = counted(given.attrs[FILE_ROWS], "row")
        found["Read from"] = f"{shown(given.attrs[FILE_NAME])}, which has {size}"
    names = [shown(name) for name in given.columns]
    if len(names) > _MOST_COLUMNS:
        names[_MOST_COLUMNS:] = [f"and {len(names) - _MOST_COLUMNS:,} more"]
    found["Columns"] = ", ".join(names)
    return found


def _fingerprint(frame: pd.DataFrame) -> str:
    """Hash the rows' labels, the columns' names and every cell, in order.

    The cells go in as JSON, so that it does not matter how a machine or a version of pandas stores them.
    """
    digest = hashlib.sha256()
    for part in (frame.index, frame.columns, *(column for _, column in frame.items())):
        digest.update(json.dumps(part.tolist(), default=str, skipkeys=True).encode())
    return digest.hexdigest()[:16]


def of_audit(options: Mapping[str, object], excluded: int, unreached: int) -> dict[str, str]:
    """Describe the options that have a value, and the rows that the audit leaves out."""
    found = {"Options": "; ".join(f"{name} {value}" for name, value in options.items() if value is not None)}
    left_out = []
    if excluded:
        left_out.append(f"{counted(excluded, 'row')} with an excluded combination")
    if unreached:
        left_out.append(f"{counted(unreached, 'row')} that the timeout cut")
    if left_out:
        found["Left out"] = " and ".join(left_out)
    return found


def entries(audit: Audit) -> list[tuple[str, str]]:
    """List all that says what was audited, under its headings. The page and both CSV files have these."""
    found = list(audit.settings.items())
    if "Target" not in audit.settings:
        found.append(("Target", shown(audit.target)))
    found.append(("Protected", ", ".join(map(shown, audit.protected)) or "none"))
    return [*found, *audit.about.items()]


def in_one_cell(audit: Audit) -> str:
    """Write the entries and any description as one line, for a CSV file."""
    found = entries(audit)
    if audit.description and not audit.settings:
        found.insert(0, ("Description", audit.description))
    return " | ".join(f"{shown(heading)}: {shown(text)}" for heading, text in found)
