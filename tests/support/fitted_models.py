"""Seeded data of many column types, and the pipelines and models that people fit to it."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

ROWS = 160


def light(**options):
    small = {"n_estimators": 6, "num_leaves": 6, "min_child_samples": 3, "min_data_per_group": 3}
    return LGBMClassifier(**small | {"learning_rate": 0.5, "verbose": -1, "n_jobs": 1} | options)


def xgboost(**options):
    return XGBClassifier(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1} | options)


MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(5, max_depth=4, random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(5, max_depth=4, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(
        DecisionTreeClassifier(max_depth=3), 5, max_features=0.8, random_state=0
    ),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=8, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(
        n_estimators=6, learning_rate=0.5, random_state=0
    ),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=6, max_depth=3, min_samples_leaf=3, learning_rate=0.5
    ),
    "xgboost": xgboost,
    "lightgbm": light,
}

# What is done to the numeric columns.
STEPS = {
    "nothing": lambda: "passthrough",
    "standard": preprocessing.StandardScaler,
    "min-max": preprocessing.MinMaxScaler,
    "robust then max-abs": lambda: make_pipeline(preprocessing.RobustScaler(), preprocessing.MaxAbsScaler()),
    "imputed": lambda: make_pipeline(SimpleImputer(strategy="median"), preprocessing.StandardScaler()),
    "binarized": lambda: preprocessing.Binarizer(threshold=0.3),
    "binned": lambda: preprocessing.KBinsDiscretizer(4, strategy="uniform"),
}

WRAPPERS = {
    "fixed threshold": lambda model: FixedThresholdClassifier(model, threshold=0.3),
    "threshold on the first class": lambda model: FixedThresholdClassifier(model, threshold=0.6, pos_label=0),
    "tuned threshold": lambda model: TunedThresholdClassifierCV(model, cv=2, thresholds=10),
    "sigmoid": lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False),
    "isotonic": lambda model: CalibratedClassifierCV(model, method="isotonic", cv=2, ensemble=False),
    "threshold on a calibrator": lambda model: FixedThresholdClassifier(
        CalibratedClassifierCV(model, cv=2, ensemble=False), threshold=0.4
    ),
}

# The types of a decimal, a count, a flag and a large whole number.
TYPES = {
    "64 bits": ["float64", "int64", "bool", "int64"],
    "all float32": ["float32"] * 4,
    "narrow": ["float32", "int16", "bool", "float32"],
    "mixed": ["float32", "int64", "uint8", "int32"],
    "all integers": ["int64"] * 4,
    "float16": ["float16", "float16", "float16", "float32"],
}


def people(seed, types="64 bits", classes=2):
    """Rows with a decimal, a count, a flag and a date, and labels that depend on them all."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "dose": random.integers(-10, 30, ROWS) / 10,
            "kids": random.integers(0, 5, ROWS),
            "male": random.integers(0, 2, ROWS),
            "date": 20240101 + random.integers(0, 28, ROWS),
        }
    )
    score = rows.dose + rows.kids / 2 - rows.male + (rows.date - 20240114) / 9 + random.normal(0, 0.5, ROWS)
    labels = pd.qcut(score, classes, labels=False)
    return rows.astype(dict(zip(rows, TYPES[types], strict=True))), labels


def crossing(seed):
    """Fit one crossing of types, steps, a model and a wrapper, and give it with its rows."""
    random = np.random.default_rng(seed)
    types, step = list(TYPES)[seed % len(TYPES)], list(STEPS)[seed % len(STEPS)]
    model = MODELS[random.choice(list(MODELS))]()
    wrapped = random.random() < 0.3
    rows, labels = people(seed, types, classes=2 if wrapped else random.choice([2, 2, 3]))
    if step == "imputed" and rows.dose.dtype.kind == "f":
        rows["dose"] = rows.dose.where(random.random(ROWS) < 0.9)
    layout = random.choice(["whole", "parts", "words", "array"])
    if layout == "words":
        rows["job"] = np.where(
            labels + random.integers(0, 2, ROWS) > 1, "cook", random.choice(["a", "b"], ROWS)
        )
        encoder = preprocessing.OneHotEncoder(sparse_output=False)
        first = make_column_transformer((encoder, ["job"]), remainder=STEPS[step](), sparse_threshold=0)
    elif layout == "parts":
        first = make_column_transformer(
            (STEPS[step](), ["dose"]), remainder="passthrough", sparse_threshold=0
        )
    else:
        first = STEPS[step]()
        if step == "binned":
            first.encode = "ordinal"
    model = model if first == "passthrough" else make_pipeline(first, model)
    if wrapped:
        model = WRAPPERS[random.choice(list(WRAPPERS))](model)
    if layout == "array":
        rows = rows.astype({"male": rows.kids.dtype}).to_numpy()
    return model.fit(rows, labels), rows
