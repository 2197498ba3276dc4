"""Reading network files, and whole commands."""

import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import aspx
from benchmarks.measure import Case, Work

FINDINGS = {"xray": "yes", "dysp": "yes", "smoke": "yes", "asia": "yes"}
AGRUM_QUERY = f"""
import sys, pyagrum
network = pyagrum.loadBN(sys.argv[1])
posterior = pyagrum.getPosterior(network, target="lung", evs={FINDINGS})
print("lung =", network.variable("lung").label(int(posterior.toarray().argmax())))
"""


def cases(folder: Path) -> Iterator[Case]:
    asia, andes = str(folder / "asia.bif"), folder / "suite" / "andes.net"
    settings = [f"--set={name}={value}" for name, value in FINDINGS.items()]
    yield Case(
        "Asia: `aspx explain`, as a whole process",
        partial(process, ["-m", "aspx", "explain", asia, "--target=lung", *settings], _decision),
        partial(process, ["-c", AGRUM_QUERY, asia], _decision),
        "pyAgrum's load and query",
    )
    yield Case("`aspx demo`, as a whole process", partial(process, ["-m", "aspx", "demo"], _has_both_cases))
    yield Case("Andes: read the NET file", partial(reading, andes), partial(agrum_reading, andes), "pyAgrum")


def process(words: list[str], digest: Callable[[str], Any]) -> Work:
    run = partial(subprocess.check_output, [sys.executable, *words], encoding="utf-8")
    compileall.compile_dir(Path(aspx.__file__).parent, quiet=1)  # as installing does, and did for pyAgrum
    return Work(run, digest)


def _decision(output: str) -> str:
    return output.split("lung = ")[1].split()[0].strip(",.:")


def _has_both_cases(output: str) -> bool:
    return "admit = " in output and "Disease = " in output


def reading(path: Path) -> Work:
    from aspx._classifiers.network.reading import load_network

    return Work(partial(load_network, path), lambda network: _rounded(network.tables))


def agrum_reading(path: Path) -> Work:
    import pyagrum

    def tables(network: Any) -> dict[str, list[float]]:
        return _rounded({name: network.cpt(name).toarray() for name in network.names()})

    return Work(partial(pyagrum.loadBN, str(path)), tables)


def _rounded(tables: Mapping[str, Any]) -> dict[str, list[float]]:
    """pyAgrum reads numbers in single precision."""
    return {name: table.astype("float32").ravel().tolist() for name, table in tables.items()}
