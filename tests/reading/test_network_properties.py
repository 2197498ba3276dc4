"""Random networks come back from each format as they were written, and damage gives only a refusal."""

import random
import re
from functools import partial

import pytest
from network_files import (
    NAMES,
    STATES,
    UNRULY,
    WORDS,
    bif,
    dne,
    net,
    numbered,
    of_aspx,
    old_xmlbif,
    quoted,
    random_network,
    uai,
    xdsl,
    xmlbif,
)
from test_node_types import NOISY, WITH_INTERVALS

from aspx import AspxError
from aspx._classifiers.network.reading import load_network

IDENTIFIERS = [word for word in WORDS if word.isidentifier()]
FORMATS = {
    "bif": (bif, random_network),
    "bif tables": (partial(bif, style="table"), random_network),
    "bif defaults": (partial(bif, style="default"), random_network),
    "bif without commas": (
        partial(bif, gap=" "),
        partial(random_network, names=WORDS, labels=[*WORDS, "a(1)"]),
    ),
    "bif quoted": (
        partial(bif, spell=quoted, gap=" "),
        partial(random_network, names=NAMES + UNRULY, labels=STATES + UNRULY),
    ),
    "net": (net, partial(random_network, labels=STATES + UNRULY)),
    "xmlbif": (xmlbif, partial(random_network, names=NAMES + UNRULY, labels=STATES + UNRULY)),
    "xmlbif 0.2": (old_xmlbif, partial(random_network, names=NAMES + UNRULY, labels=STATES + UNRULY)),
    "dne": (dne, partial(random_network, names=IDENTIFIERS, labels=IDENTIFIERS)),
    "dne nested": (partial(dne, nested=True), partial(random_network, names=IDENTIFIERS, labels=IDENTIFIERS)),
    "xdsl": (xdsl, partial(random_network, labels=STATES + UNRULY)),
    "uai": (uai, lambda seed: numbered(random_network(seed))),
}
each_format = pytest.mark.parametrize(("write", "make"), FORMATS.values(), ids=FORMATS)
DEBRIS = [
    *'{}()[]<>|,;="\\%#&/-.0 \n\0é',
    "/*",
    "//",
    "nan",
    "inf",
    "1e999",
    "9" * 30,
    "default",
    "node",
    "&a;",
]


@pytest.fixture
def read(tmp_path):
    def save_and_read(text):
        (tmp_path / "network").write_bytes(text.encode())
        return of_aspx(load_network(tmp_path / "network"))

    return save_and_read


@each_format
@pytest.mark.slow
def test_a_network_with_awkward_names_reads_back_exactly(read, write, make):
    for seed in range(100):
        network = make(seed)
        found = read(write(network))
        assert list(found.states.items()) == list(network.states.items()), seed
        assert found.parents == network.parents, seed
        assert found.probabilities() == network.probabilities(), seed


@each_format
def test_a_file_cut_short_is_refused(read, write, make):
    text = write(make(3))
    # UAI has no closing mark, so a cut within its last row may look like rounding.
    last = text.rindex(" ", 0, text.rindex(" ")) if write is uai else len(text)
    for end in [*range(0, last, last // 200 + 1), last - 1]:
        with pytest.raises(AspxError):
            read(text[:end])


@pytest.mark.filterwarnings("error", "ignore:.*no table for.*as in Netica")
@each_format
@pytest.mark.slow
def test_a_damaged_file_is_refused_in_words_or_is_still_a_network(read, write, make):
    assert refusals(read, [write(make(seed % 20)) for seed in range(300)]) > 100


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["CancerMAX.xdsl", "dog.v02.xml", "IRT5.dne", "MiniACEDPM.dne", "faults/v02.xml"]
)
@pytest.mark.slow
def test_a_damaged_public_file_is_refused_in_words_or_is_still_a_network(read, data, name):
    assert refusals(read, [(data / name).read_text("latin-1")] * 200) > 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [*WITH_INTERVALS.values(), NOISY], ids=[*WITH_INTERVALS, "noisy"])
def test_damaged_intervals_and_noisy_nodes_are_refused_in_words_or_are_still_a_network(read, text):
    assert refusals(read, [text] * 300) > 100


def refusals(read, texts):
    """How many of these files are refused, once each is damaged."""
    rng, refused = random.Random(0), 0
    for text in texts:
        pieces = re.findall(r"[\w.]+|\W", text)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(pieces))
            pieces[at : at + rng.randint(0, 3)] = rng.choices(
                rng.choice([DEBRIS, pieces]), k=rng.randint(0, 2)
            )
        try:
            found = read("".join(pieces))
        except AspxError as error:
            assert not re.search("Error|Unexpected|Token|__ANON", str(error))
            refused += 1
        else:
            assert all(abs(table.sum(-1) - 1).max() < 0.011 for table in found.tables.values())
    return refused
