"""Takes a fitted estimator apart: into its steps, its last model, and any calibration and threshold."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import is_sklearn
from aspx._classifiers.fitted.pipelines import steps_of
from aspx._classifiers.trees import lightgbm_trees, xgboost_trees
from aspx._errors import AspxError
from aspx._model.calibration import Calibration, sigmoid
from aspx._model.decision import Threshold

_THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


@dataclass
class Estimator:
    """A fitted estimator, taken apart.

    The `whole` is what predicts. Its `steps` feed the `last` model, whose scores a `calibration` may bend.

    A `wrapper` may decide by a threshold. `unread` names each part that aspx cannot read.
    """

    whole: Any
    steps: list[Any] = field(default_factory=list)
    last: Any = None
    calibration: Calibration | None = None
    wrapper: Any = None
    unread: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Any) -> Estimator:
        """Take a model apart, through all the pipelines and wrappers around its last model."""
        estimator = cls(_as_classifier(model))
        inner = estimator.whole
        while inner is not None:
            *steps, estimator.last = steps_of(inner)
            estimator.steps += steps
            inner = estimator._unwrap(estimator.last)
        return estimator

    @property
    def first(self) -> Any:
        """The part that takes the user's columns."""
        return self.steps[0] if self.steps else self.last

    @property
    def classes(self) -> Array:
        if self.wrapper is not None:
            return np.asarray(self.last.classes_)
        return np.asarray(getattr(self.whole, "classes_", None))

    def snapshot(self) -> Any:
        """Copy the whole, so that to fit it again changes nothing. The copy shares the last model's trees."""
        last = copy.copy(self.last)
        if is_sklearn(last, "RandomForestClassifier", "ExtraTreesClassifier"):
            last.n_jobs = 1  # threads would add its trees in no fixed order, and so break a tie either way
            last.estimators_ = list(last.estimators_)
        return copy.deepcopy(self.whole, {id(self.last): last})

    def threshold(self, score_scale: float, bits: int) -> Threshold | None:
        """Restate the wrapper's threshold as one on a probability.

        The decision function, times the `score_scale`, is the log-odds. Probabilities have so many `bits`.
        """
        wrapper = self.wrapper
        if wrapper is None:
            return None
        on_scores = wrapper.response_method == "decision_function"
        if is_sklearn(wrapper, "TunedThresholdClassifierCV"):
            label = wrapper._curve_scorer._get_pos_label()
            level = wrapper.best_threshold_
        else:
            label = wrapper.pos_label
            level = wrapper.threshold
        if level == "auto":
            level = 0.0 if on_scores else 0.5
        if on_scores:
            level = sigmoid(np.array([level * score_scale], float))[0]
        elif bits == 32 and self.calibration is None and not isinstance(level, np.generic):
            level = np.float32(level)  # numpy compares a Python float in the type of the array
        if not 0 <= level <= 1:
            raise AspxError(
                f"the model's threshold is {level}, which is no probability; give one from 0 to 1"
            )
        code = 1 if label is None else self.classes.tolist().index(label)
        return Threshold(code, float(level))

    def _unwrap(self, model: Any) -> Any:
        """Note what a wrapper adds, and give the estimator inside it, or None if there is none to read."""
        if is_sklearn(model, *_THRESHOLDED):
            if self.wrapper is None and self.calibration is None:  # else only its probabilities are used
                self.wrapper = model
            return getattr(model, "estimator_", model.estimator)
        if not is_sklearn(model, "CalibratedClassifierCV"):
            return None
        calibrated, *others = model.calibrated_classifiers_
        if len(model.classes_) != 2 or self.calibration is not None:
            self.unread.append("CalibratedClassifierCV with more than two classes, or inside another")
        elif others:
            self.unread.append("CalibratedClassifierCV with several calibrators (ensemble=False fits one)")
        else:
            self.calibration = _calibration(calibrated)
            return calibrated.estimator
        return None


def _calibration(calibrated: Any) -> Calibration:
    """Read the one curve of a calibrated two-class model."""
    (curve,) = calibrated.calibrators
    if calibrated.method == "sigmoid":
        parameters = [curve.a_, curve.b_]
    elif calibrated.method == "isotonic":
        parameters = [*curve.X_thresholds_, *curve.y_thresholds_]
    else:
        parameters = [curve.beta_]
    of_probability = not hasattr(calibrated.estimator, "decision_function")
    return Calibration(calibrated.method, tuple(map(float, parameters)), of_probability)


def _as_classifier(model: Any) -> Any:
    """Give a native Booster the methods of a classifier, and refuse by name what is no fitted classifier."""
    library = type(model).__module__.partition(".")[0]
    name = type(model).__name__
    if (library, name) == ("xgboost", "Booster"):
        return xgboost_trees.as_classifier(model)
    if (library, name) == ("lightgbm", "Booster"):
        return lightgbm_trees.BoosterClassifier(model)
    if isinstance(model, str | bytes | os.PathLike):
        raise AspxError(
            "expected a fitted model, not a file; load it with its own library, and pass the model"
        )
    if library in ("onnx", "onnxruntime", "pypmml"):
        raise AspxError(
            f"{library}'s {name} is not read; pass the model that it was exported from, or wrap it with "
            "aspx.from_function"
        )
    if _is_regressor(model):
        raise AspxError(
            f"expected a fitted scikit-learn classifier, but this {name} is a regressor; fit a classifier, "
            "or make a decision of its number with aspx.from_function"
        )
    if not hasattr(model, "predict"):
        raise AspxError(f"expected a fitted scikit-learn classifier, but this {name} has no predict method")
    classes = getattr(model, "classes_", None)
    if classes is None and is_sklearn(model, "FixedThresholdClassifier"):  # it may wrap a fitted one
        classes = getattr(model.estimator, "classes_", None)
    if classes is None:
        raise AspxError(
            f"expected a fitted scikit-learn classifier, but this {name} has no classes; fit it first, or "
            "wrap it with aspx.from_function"
        )
    if np.ndim(classes[0]):
        raise AspxError(f"this {name} has several outputs; fit one for the output to explain")
    return model


def _is_regressor(model: Any) -> bool:
    from sklearn.base import BaseEstimator, is_regressor

    return isinstance(model, BaseEstimator) and bool(is_regressor(model))
