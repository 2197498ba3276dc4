"""Knows the files in which other libraries save a model, and opens those of XGBoost and LightGBM."""

import importlib
import re
from pathlib import Path
from typing import Any

from aspx._errors import AspxError
from aspx._files.opening import FilePath, decode, read_bytes, read_start, reading, suffix

MAX_BYTES = 500_000_000

_OWN_FORMAT = "save it with XGBoost's or LightGBM's save_model, or with aspx.from_sklearn(model).save"
# By format: its suffixes, and how its content begins.
_BOOSTERS = {
    "xgboost": (
        (".ubj",),
        rb'\s*\{\s*("version"\s*:\s*\[[\d\s,]*\]\s*,\s*)?"(learner|Config)"\s*:|\{L\0{7}\x07learner|binf',
    ),
    "lightgbm": ((), rb"\s*tree\s+version=v"),
}
_REFUSED = {
    "a pickle, which is never loaded, since it can run any code": (
        (".pkl", ".pickle", ".joblib", ".sav", ".skops"),
        rb"\x80[\x02-\x05]",
    ),
    "a PMML file, which is not read": ((".pmml",), rb"(?s)\s*(<[?!].*?>\s*)*<(\w+:)?PMML\b"),
    "an ONNX file, which is not read": (
        (".onnx", ".ort"),
        rb"(?s)\x08[\x01-\x1f]\x12.{0,40}(onnx|ONNX|Onnx)",
    ),
    "a CatBoost model, which is not read": ((".cbm",), rb"CBM1"),
    "LightGBM's JSON dump, which LightGBM itself cannot load": ((), rb'\s*\{\s*"name"\s*:\s*"tree"'),
}


def booster_library(path: FilePath) -> str | None:
    """Name the library whose saved model this file is, if any. Refuse by name a model that is not read."""
    with reading(path) as file:
        start = read_start(file).removeprefix(b"\xef\xbb\xbf")
        for description, signs in _REFUSED.items():
            if _shows(file, start, *signs):
                raise AspxError(
                    f"this is {description}; take the model that it was made from, and {_OWN_FORMAT}"
                )
        for library, signs in _BOOSTERS.items():
            if _shows(file, start, *signs):
                return library
        return None


def _shows(file: Path, start: bytes, suffixes: tuple[str, ...], beginning: bytes) -> bool:
    """Tell whether the file has one of a format's suffixes, or starts as that format does."""
    return suffix(file) in suffixes or re.match(beginning, start) is not None


def load_booster(path: FilePath, library: str) -> Any:
    """Load a saved model through its own library, as the object that saved it."""
    with reading(path) as file:
        try:
            module = importlib.import_module(library)
        except ImportError:
            raise AspxError(f"this model is read through {library}; install that with pip") from None
        data = read_bytes(file, MAX_BYTES)
        refusal = module.core.XGBoostError if library == "xgboost" else module.basic.LightGBMError
        try:
            return _xgboost(module, data) if library == "xgboost" else _lightgbm(module, data)
        except (refusal, ValueError) as error:
            cause = str(error).strip().partition("\n")[0][:200]
            raise AspxError(f"{library} cannot load it ({cause}); save the model again") from None


def _xgboost(xgboost: Any, data: bytes) -> Any:
    """Load a Booster or an XGBClassifier.

    Only a classifier stops at its best round, so a file that one saved is loaded as one.
    """
    model = bytearray(data.removeprefix(b"\xef\xbb\xbf").lstrip())
    booster = xgboost.Booster(model_file=model)
    if "classifier" not in (booster.attr("scikit_learn") or ""):
        return booster
    classifier = xgboost.XGBClassifier(enable_categorical=True)
    classifier.load_model(model)
    return classifier


def _lightgbm(lightgbm: Any, data: bytes) -> Any:
    """Load it without the trees' stated sizes, since LightGBM kills the process if one of those is wrong."""
    text = decode(data, "utf-8-sig", "save the model again")
    text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    if "\nend of trees" not in text:
        raise AspxError("the file is cut short; save the model again")
    return lightgbm.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", text, count=1))
