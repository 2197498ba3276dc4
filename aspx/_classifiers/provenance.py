"""Says which classifier a report is about, so that its reader can tell that from any other."""

import contextlib
import hashlib

import aspx
from aspx._classifiers.saving import target_threshold, to_json
from aspx._errors import AspxError
from aspx._model.model import Model
from aspx._wording import counted, shown


def provenance(model: Model) -> dict[str, str]:
    """Describe a model for the head of a report. The fingerprint is the start of its saved file's SHA-256."""
    found = {"Classifier": f"{model.description}, with {counted(model.schema.width, 'observation')}"}
    with contextlib.suppress(AspxError):  # one that cannot be saved
        saved = to_json(model).encode(errors="backslashreplace")
        found["Fingerprint"] = hashlib.sha256(saved).hexdigest()[:16]
    threshold = target_threshold(model)
    if threshold is not None:
        value, probability = threshold
        found["Threshold"] = f"{shown(value)} from a probability of {probability:g}"
    with contextlib.suppress(ModuleNotFoundError):  # a checkout that is not installed
        found["Version of aspx"] = aspx.__version__
    return found
