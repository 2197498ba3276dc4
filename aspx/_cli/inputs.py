"""Turns the command line's MODEL and options into a classifier, its cases and an instance."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aspx import examples
from aspx._classifiers.classifier import Classifier, load, model_of
from aspx._classifiers.network.build import from_network
from aspx._classifiers.network.fit import fit, needs_bins
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.probable import probable
from aspx._classifiers.network.reading import MAX_BYTES, NETWORK_SUFFIXES, load_network
from aspx._errors import AspxError, check_choice, listing, unknown
from aspx._files.cells import is_missing_number
from aspx._files.model_files import booster_library, load_booster
from aspx._files.opening import read_bytes, reading, suffix
from aspx._lazy import pd
from aspx._model.table import MAX_EVALUATIONS
from aspx._variables.labels import Label, number, repeated
from aspx._variables.likelihood import Likelihood
from aspx._wording import as_flag

if TYPE_CHECKING:
    from aspx._files.data import DataFile

_FITTING = ("structure", "alpha", "max_parents")
_READING = ("encoding", "separator", "decimal", "skip_rows", "sheet")
# One of a list of values. A comma may stand inside quotes, or inside a bin's label.
_VALUE = re.compile(r'(?:"[^"]*"|[(\[][^()\[\]]*[)\]]|[^,])+')


class Inputs:
    """What a command works on: a classifier, its cases and an instance. Each is read on first use.

    MODEL is `example:NAME`, a booster's file, a network file, a saved classifier, or else a data file.
    """

    def __init__(self, model: str, **options: Any) -> None:
        self._model = model
        self._options = {key: value for key, value in options.items() if value not in (None, (), [])}
        self._example = model.removeprefix("example:") if model.startswith("example:") else None
        self._library = booster_library(model) if self._example is None else None
        other_file = self._example is None and self._library is None
        self._is_network = other_file and suffix(Path(model)) in NETWORK_SUFFIXES
        self._is_data = other_file and not self._is_network and suffix(Path(model)) != ".json"
        if not self._is_data:
            self._refuse([*_FITTING, "bins", "categorical"], "a data file")
        if not self._is_network:
            self._refuse(["observations"], "a network file")
        if self._library is None:
            self._refuse(["one_hot"], "a saved XGBoost or LightGBM model")

    @cached_property
    def network(self) -> Network | None:
        """The network in a network file."""
        return load_network(self._model, **self._given(["encoding"])) if self._is_network else None

    @cached_property
    def classifier(self) -> Classifier:
        """The classifier that MODEL stands for, with the combinations of --exclusions ruled out."""
        classifier = Classifier(model_of(self._unrestricted()).unchecked())
        for path in self._options.get("exclusions", ()):
            classifier = _with_exclusions(classifier, path)
        return classifier

    def _unrestricted(self) -> Classifier:
        """Make the classifier as it is before --exclusions."""
        if self.network is not None:
            return self._of_network(self.network)
        if self._is_data:
            return self._fitted()

        # The others come ready made, so --missing and --threshold are applied afterwards.
        if self._example is not None:
            classifier = _example(self._example.replace("-", "_"))
        elif self._library is not None:
            classifier = self._of_booster()
        else:
            classifier = load(self._model)
        if "missing" in self._options:
            partial = self._options["missing"] == "unobserved"
            classifier = Classifier(dataclasses.replace(probable(model_of(classifier)), partial=partial))
        threshold = self._threshold()
        return classifier if threshold is None else classifier.with_threshold(*threshold)

    @property
    def target(self) -> Label | None:
        """The variable that --target names, if it is given."""
        given = self._options.get("target")
        return given and _match("target", given, self.classifier.domains)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The rows of --data, or else a data file's own rows or a small example's evaluations."""
        if "data" in self._options:
            if self._library is not None:
                return self._booster_cases
            return self.rows(self._options["data"], has_ignored=not self._is_data)
        if self._is_data:
            return self._training

        if self._is_network:
            kind = "network file"
        elif self._example is None:
            kind = "saved classifier"
        elif model_of(self.classifier).inputs > MAX_EVALUATIONS:
            kind = "wide example"
        else:
            return self.classifier.table()
        raise AspxError(f"a {kind} has no rows; name a file of cases with --data")

    @property
    def any_cases(self) -> pd.DataFrame | None:
        """The rows of --data, or else a data file's own rows, or else None."""
        return self.cases if "data" in self._options or self._is_data else None

    def other_classifier(self, model: str) -> Classifier:
        """Read a second MODEL to set beside this one, with those of the options that its kind of file needs.

        A saved classifier or an example needs none, and decides as it was saved.
        """
        other = Inputs(model)
        keys = [*_READING, "names", "ignore", "target", "data", "threshold", "missing"]
        implied: dict[str, Any] = {"data": self._model} if self._is_data else {}
        if self.classifier.target is not None:
            implied["target"] = self.classifier.target
        if other._is_data:
            keys += [*_FITTING, "bins", "categorical"]
        elif other._is_network:
            keys.append("observations")
            if not self._is_network and self.any_cases is None:
                implied["observations"] = self.classifier.observations
        elif other._library is not None:
            keys.append("one_hot")
        else:
            return other.classifier
        return Inputs(model, **implied | self._given(keys)).classifier

    def rows(self, path: str, *, has_ignored: bool = False) -> pd.DataFrame:
        """Read a file of cases. If it `has_ignored`, each name in --ignore must be one of its columns."""
        known = self._variables
        # In these columns, a word such as NA is a label and no blank.
        worded = [name for name, labels in known.items() if any(map(is_missing_number, labels))]
        frame = self._read(path, has_ignored=has_ignored, worded=worded)
        return frame.rename(columns=lambda name: _near(name, known) if name not in known else name)

    def observations(self, names: Collection[str]) -> list[Label]:
        """Find the observations that these names stand for."""
        if self._is_network:
            for name in set(names) & set(self.classifier.classifications):
                if name != self.target:
                    raise AspxError(
                        f"{name!r} is inferred, and no observation; add it to --observations, or give all"
                    )
        return [_match("observation", name, self.classifier.observations) for name in names]

    def by_observation(self, option: str, pairs: Iterable[str]) -> dict[Label, Any]:
        """Read what --costs, --directions or --between says of each observation."""
        found: dict[Label, Any] = {}
        for pair in pairs:
            given, text = split_pair(as_flag(option), pair, self.classifier.observations)
            (name,) = self.observations([given])
            if option == "costs":
                found[name] = _with_cost(found.get(name), text)
            elif option == "between":
                found[name] = [end.strip() or None for end in text.split(",")]
            elif text in ("up", "down"):
                found[name] = text
            else:
                found[name] = [value.strip().strip('"') for value in _VALUE.findall(text)]
        return found

    def instance(self) -> dict[Label, Label] | None:
        """Take the row that --row names, and apply each --set to it. With neither, there is no instance."""
        row = self._options.get("row")
        settings = self._settings
        if row is None and not settings:
            return None
        instance = {}
        if row is not None:
            if not 0 <= row < len(self.cases):
                raise AspxError(f"there is no row {row}; give one from 0 to {len(self.cases) - 1}")
            instance = self.cases.iloc[[row]].to_dict("records")[0]
        for name, text in settings.items():
            domains = self.classifier.domains
            variable = _near(name, domains)
            labels = domains.get(variable, ())
            likelihood = None if text in map(str, labels) else _likelihood(text, labels)
            if likelihood:  # an uncertain finding may be of any variable
                instance[variable] = likelihood
            else:
                (observation,) = self.observations([name])
                instance[observation] = text
        return instance

    @property
    def _variables(self) -> Mapping[Label, Collection[Label]]:
        """Each variable's labels. A network's are known before its observations are chosen."""
        if self.network is None:
            return self.classifier.domains
        return {name: domain.labels for name, domain in self.network.domains.items()}

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The text that --set gives for each name."""
        settings: dict[str, str] = {}
        for given in self._options.get("settings", ()):
            name, value = split_pair("--set", given, self._variables)
            if settings.setdefault(name, value) != value:
                raise AspxError(f"--set gives {name!r} two values; keep one")
        return settings

    @cached_property
    def _training(self) -> pd.DataFrame:
        """The rows of a MODEL that is a data file."""
        return self._read(self._model)

    def _open(self, path: str) -> DataFile:
        from aspx._files.data import DataFile  # a network needs none of its readers

        given = self._given(_READING)
        if given.get("separator") == "\\t":
            given["separator"] = "\t"
        return DataFile(path, names=self._options.get("names"), **given)

    def _read(self, path: str, *, has_ignored: bool = True, worded: Collection[Label] = ()) -> pd.DataFrame:
        file = self._open(path)
        ignored = self._options.get("ignore", ())
        if not has_ignored:
            ignored = [name for name in ignored if file.find(name) is not None]
        return file.frame(ignored, worded)

    def _fitted(self) -> Classifier:
        """Fit a classifier to a MODEL that is a data file."""
        frame = self._training
        if "target" not in self._options:
            raise AspxError(f"name the column to predict with --target, one of {listing(list(frame))}")
        declared = [_match("column", name, frame) for name in self._options.get("categorical", ())]
        frame = frame.astype(dict.fromkeys(declared, "category"))
        target = _match("target", self._options["target"], frame)
        fitting = self._given([*_FITTING, "missing"])
        return fit(frame, target, bins=self._bins(frame, target), threshold=self._threshold(), **fitting)

    def _of_booster(self) -> Classifier:
        """Read a saved XGBoost or LightGBM model, with the cases as its data."""
        from aspx._classifiers.fitted.build import from_sklearn
        from aspx._classifiers.fitted.text_rows import dummy_groups, typed_for_booster

        target = self._options.get("target", "class")
        rows = None
        if "data" in self._options:
            rows = typed_for_booster(self._booster, self._booster_cases, _near(target, self._booster_cases))
        one_hot = dummy_groups(self._booster, self._options.get("one_hot", ()))
        return from_sklearn(self._booster, target=target, data=rows, one_hot=one_hot)

    @cached_property
    def _booster(self) -> Any:
        assert self._library is not None
        return load_booster(self._model, self._library)

    @cached_property
    def _booster_cases(self) -> pd.DataFrame:
        """The rows of --data, with their columns matched to the booster's."""
        from aspx._classifiers.fitted.text_rows import matched_to_booster

        frame = self._read(self._options["data"])
        target = _near(self._options.get("target", "class"), frame)
        return matched_to_booster(self._booster, frame, target)

    def _of_network(self, network: Network) -> Classifier:
        """Make the classifier that decides --target in this network."""
        variables = network.domains
        if "target" not in self._options:
            raise AspxError(f"name the variable to explain with --target, one of {listing(variables)}")
        target = _match("target", self._options["target"], variables)
        observed = self._named_observations(network, target) or self._implied_observations(network, target)
        return from_network(
            network,
            target=target,
            observations=observed or None,
            threshold=self._threshold(),
            **self._given(["missing"]),
        )

    def _named_observations(self, network: Network, target: Label) -> list[Label]:
        """List the variables that --observations names."""
        variables = network.domains
        named = self._options.get("observations", [])
        if named == ["all"] and "all" not in variables:
            named = [name for name in variables if name != target]
        return [_match("variable", name, variables) for name in named]

    def _implied_observations(self, network: Network, target: Label) -> list[Label]:
        """List the variables that --data and --set give, and with `--missing unobserved` the leaves too."""
        variables = network.domains
        columns = list(self.cases) if "data" in self._options else []
        if not columns:
            self._refuse(["ignore"], "a data file, or with --data")
        ignored = [_near(name, variables) for name in self._options.get("ignore", ())]
        observed = [name for name in columns if name in variables and name != target]
        if columns and not observed:
            raise AspxError(f"no column of the data is an observation; name them as in {listing(variables)}")
        observed += [_match("variable", name, variables) for name in self._settings]
        if self._options.get("missing") == "unobserved":  # the leaves may yet come in
            observed += [name for name in network.leaves() if name not in (target, *ignored)]
        return observed

    def _bins(self, frame: pd.DataFrame, target: Label) -> dict[Label, Any]:
        """Read --bins. What it says of one column overrides its count for all."""
        for_all: dict[Label, Any] = {}
        by_name: dict[Label, Any] = {}
        for given in self._options.get("bins", ()):
            name, _, text = given.rpartition("=")
            has_edges = bool(name) and "," in text
            try:
                bins = [float(edge) for edge in text.split(",")] if has_edges else int(text)
            except ValueError:
                raise AspxError(f"--bins takes N, NAME=N or NAME=EDGE,EDGE,..., not {given!r}") from None
            if name:
                by_name[_match("column", name, frame)] = bins
            else:
                for_all = needs_bins(frame, target, bins)
        return for_all | by_name

    def _threshold(self) -> tuple[str, float] | None:
        """Read --threshold, as a value and its probability, which may be a percentage."""
        if "threshold" not in self._options:
            return None
        given = self._options["threshold"]
        value, _, level = given.rpartition("=")
        probability = number(level.removesuffix("%"))
        if not value or probability is None:
            raise AspxError(f"--threshold takes VALUE=PROBABILITY, such as yes=0.3 or yes=30%, not {given!r}")
        if level.endswith("%"):
            # In decimals, so that 0.7% is the very same float as 0.007.
            probability = float(Decimal(repr(probability)) / 100)
        return value, probability

    def _given(self, keys: Iterable[str]) -> dict[str, Any]:
        """Pick those of these options that were given."""
        return {key: self._options[key] for key in keys if key in self._options}

    def _refuse(self, keys: Iterable[str], kind: str) -> None:
        """Raise if any of these options was given, since they need another kind of MODEL."""
        for key in self._given(keys):
            raise AspxError(f"{as_flag(key)} applies only when MODEL is {kind}; leave it out")


def _with_exclusions(classifier: Classifier, path: str) -> Classifier:
    """Rule out the combinations that a JSON file lists."""
    observations = classifier.observations
    names_observations = all(_near(name.strip(), observations) in observations for name in path.split(","))
    if names_observations and not Path(path).exists():
        raise AspxError(
            f"--exclusions takes a file of combinations, and there is no file {path!r}; "
            "to keep observations out of prime implicants, use `aspx explain --exclude`"
        )
    with reading(path) as file:
        try:
            return classifier.excluding(json.loads(read_bytes(file, MAX_BYTES)))
        except (ValueError, RecursionError) as error:
            raise AspxError(
                f"this is not valid JSON ({error}); `aspx rare-pairs` writes such a file"
            ) from None


def _example(name: str) -> Classifier:
    check_choice("example", name, examples.__all__)
    classifier: Classifier = getattr(examples, name)()
    return classifier


def split_pair(flag: str, given: str, names: Collection[Label]) -> tuple[str, str]:
    """Split NAME=VALUE after a known name, since either side may hold an equals sign, as `x<=5` does."""
    signs = [at for at, character in enumerate(given) if character == "="]
    if not signs:
        raise AspxError(f"{flag} takes NAME=VALUE, not {given!r}")
    splits = [(given[:at].strip(), given[at + 1 :].strip()) for at in signs]
    for name, value in reversed(splits):  # the longest name first
        if _near(name, names) in names:
            return name, value
    return splits[0]


def _likelihood(text: str, labels: Iterable[Label]) -> Likelihood | None:
    """Read an uncertain finding, or give None if the text is not one.

    It is VALUE:WEIGHT,VALUE:WEIGHT, or two or more of the labels, which then weigh the same.
    """
    values = [value.strip() for value in _VALUE.findall(text)]
    if len(values) > 1 and set(values) <= set(map(str, labels)):
        return Likelihood(dict.fromkeys(values, 1))
    pairs = [value.rpartition(":") for value in values]
    twice = repeated(value for value, _, _ in pairs if value)
    if twice:
        raise AspxError(f"--set gives {twice[0]!r} two weights; keep one")
    with contextlib.suppress(ValueError):
        if pairs and all(value for value, _, _ in pairs):
            return Likelihood({value.strip().strip('"'): float(weight) for value, _, weight in pairs})
    return None


def _with_cost(earlier: Any, text: str) -> Any:
    """Add one more COST or OLD->NEW:COST to what --costs has said of an observation."""
    transition, _, figure = text.rpartition(":")
    old, arrow, new = transition.partition("->")
    with contextlib.suppress(ValueError, ZeroDivisionError):
        cost = Fraction(figure) if "/" in figure else float(figure)
        if arrow and isinstance(earlier, dict | None):
            return (earlier or {}) | {(old.strip(), new.strip()): cost}
        if not transition and earlier is None:
            return cost
    raise AspxError(f"--costs takes one NAME=COST, or any number of NAME=OLD->NEW:COST, not {text!r}")


def _near(name: Label, names: Iterable[Label]) -> Label:
    """Find the one name that differs from this at most in case. Failing that, give this one back."""
    alike = [other for other in names if str(other).casefold() == str(name).casefold()]
    return alike[0] if len(alike) == 1 else name


def _match(kind: str, name: str, names: Iterable[Any]) -> Label:
    """Find the name as `_near` does, or raise an error that lists the names."""
    names = list(names)
    found = _near(name, names)
    if found not in names:
        raise unknown(kind, name, names)
    return found


class AuditInputs(Inputs):
    """An audit's inputs. A column may name the rows, and the options are recorded for the report."""

    def __init__(self, id_column: str | None, model: str, **options: Any) -> None:
        self._id = id_column
        self._columns: list[Any] = []  # of the file that was opened last
        if self._is_id(options["target"]):
            raise AspxError("--id and --target name the same column; name another with --id")
        given: dict[str, Any] = {"model": model} | options | {"id": id_column}
        # A report is passed around, so it names files without their folders.
        for key in ("model", "data"):
            if given[key]:
                given[key] = Path(given[key]).name
        given["exclusions"] = [Path(path).name for path in given["exclusions"]]
        self._shown: dict[str, list[str]] = {}
        for key, value in given.items():
            if value not in (None, (), []):
                values = value if isinstance(value, list | tuple) else [value]
                self._shown[key] = [str(each) for each in values]
        ignored = [name for name in options["ignore"] if not self._is_id(name)]
        super().__init__(model, **options | {"ignore": ignored})

    @property
    def description(self) -> str:
        """The model and the options that were given, as a command would give them."""
        words = []
        for key, values in self._shown.items():
            for value in values:
                words += [value] if key == "model" else [as_flag(key), value]
        return f"Model: {shlex.join(words)}"

    def settings(self) -> dict[str, str]:
        """List the options that were given, under the headings that the report shows."""
        return {key.replace("_", " ").capitalize(): ", ".join(values) for key, values in self._shown.items()}

    def named_cases(self) -> pd.DataFrame:
        """Give the cases, indexed by the column that --id names, if it is given."""
        if self._id is not None and not self._is_id(self.cases.index.name):
            if not self._columns:
                raise AspxError("--id names a column of a file; give one with --data, or leave --id out")
            raise unknown("column for --id", self._id, self._columns)
        return self.cases

    def _open(self, path: str) -> DataFile:
        file = super()._open(path)
        self._columns = file.names
        return file

    def _read(self, path: str, *, has_ignored: bool = True, worded: Collection[Label] = ()) -> pd.DataFrame:
        frame = super()._read(path, has_ignored=has_ignored, worded=worded)
        if self._id in frame:
            id_column: Label = self._id
        else:
            id_column = next(filter(self._is_id, frame), None)
        return frame if id_column is None else frame.set_index(id_column)

    def _is_id(self, name: Any) -> bool:
        return None not in (name, self._id) and str(name).casefold() == str(self._id).casefold()
