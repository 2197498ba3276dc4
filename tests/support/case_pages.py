"""Reads a case's page as a person would, and checks each statement against the classifier's predictions.

It knows nothing of how the page is made. A sentence that it does not know fails, so none goes unchecked.
"""

import functools
import itertools
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import pandas as pd
import pytest

import aspx

PERCENT = r"((?:under |over )?[\d.]+%)"
WOULD_BE = r"the decision would be \w+ = (\w+)"
RATES = "Which of the model's numbers it hangs on (for the model's maintainer)"
GRAPH = "The graph of influences (for the model's maintainer)"
NO_CHANGE = r"No change to the (other )?(certain )?findings, alone or together, would change the decision\."
# Each way of writing a range, with what it says of a number x.
RANGES = {
    "N": "x == {}",
    "N to N": "{} <= x <= {}",
    "N or over": "x >= {}",
    "N or under": "x <= {}",
    "over N": "x > {}",
    "under N": "x < {}",
    "over N and up to N": "{} < x <= {}",
    "over N and under N": "{} < x < {}",
    "from N to N": "{} <= x <= {}",
    "from N to under N": "{} <= x < {}",
}


def holds(words, x):
    """Whether a range in words holds a number."""
    number = r"-?[\d.]+(?:e[-+]\d+)?"
    return eval(RANGES[re.sub(number, "N", words)].format(*re.findall(number, words)), {"x": x})


@dataclass
class Line:
    """A heading, paragraph or list item, with any `depth` in a tree, star, and lengths of bars."""

    tag: str
    depth: int = 0
    text: str = ""
    star: bool = False
    bars: dict = field(default_factory=dict)


class Reader(HTMLParser):
    """Gathers a page's lines under their headings. A row of the chart reads "finding: outcome; outcome"."""

    def __init__(self, html):
        super().__init__()
        self.sections = {"": []}
        self.section = self.sections[""]
        self.line = self.span = self.joint = self.outside = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag in ("h1", "h2", "p", "li"):
            depth = int(attributes.get("style", "0").removeprefix("--depth:"))
            self.line, self.joint = Line(tag, depth), None
        elif tag == "ul" and attributes.get("class") == "key":
            self.outside, self.section = self.section, []  # a key says nothing of the case
        elif tag == "span":
            self.span = attributes.get("class")
            self.line.star |= self.span == "star"
            if self.joint:
                self.line.text += self.joint
                self.joint = "; "
            elif self.span == "outcomes":
                self.joint = ": "
        elif tag == "i":
            self.line.bars[self.span] = float(attributes["style"][6:-1])

    def handle_data(self, text):
        if self.line is not None and text != "★" and (text == " " or text.strip()):
            self.line.text += text

    def handle_endtag(self, tag):
        if tag == "h2":
            self.section = self.sections[self.line.text] = []
        elif tag in ("h1", "p", "li"):
            self.section.append(self.line)
        elif tag == "ul" and self.outside is not None:
            self.section, self.outside = self.outside, None
        if tag in ("h1", "h2", "p", "li"):
            self.line = None


class World:
    """A classifier's predictions, for every combination of these `values` with the `uncertain` findings."""

    def __init__(self, clf, values, uncertain=None, threshold=None):
        self.clf, self.values, self.uncertain, self.threshold = clf, values, uncertain or {}, threshold
        self.target = clf.target
        self.why = aspx.Explainer(clf)
        keys = list(itertools.product(*values.values()))
        cases = [dict(zip(values, key, strict=True)) | self.uncertain for key in keys]
        self.table = dict(zip(keys, self.predict(cases), strict=True))

    def predict(self, cases):
        """Each case's decision, and the probability of each value."""
        frame = pd.DataFrame(cases)
        decisions = self.clf.predict(frame)[self.target].map(str)
        shares = self.clf.predict_proba(frame).rename(columns=str).to_dict("records")
        return list(zip(decisions, shares, strict=True))

    @functools.cached_property
    def network(self):
        return self.clf.network

    def rarities(self, x):
        """Each finding's probability, given the others."""
        frame = pd.DataFrame([x | self.uncertain])
        labels = self.clf.evaluate(x | self.uncertain)
        return {
            name: self.clf.predict_proba(frame.drop(columns=name), name).loc[0, labels[name]] for name in x
        }

    def at(self, x):
        return self.table[tuple(x[name] for name in self.values)]

    def read(self, name, text):
        """The values that a printed value or range stands for."""
        values = self.values[name]
        if isinstance(values[0], str):
            assert text in values
            return [text]
        return [x for x in values if holds(text, x)]


def shows(printed, probability):
    """Whether a printed percentage is the probability, to the digits that it has."""
    number = printed.split()[-1][:-1]
    if printed[0] in "uo":
        return (100 * probability < float(number)) == printed.startswith("under")
    return abs(float(number) - 100 * probability) <= 0.5 * 10.0 ** -len(number.partition(".")[2]) + 1e-7


def names_in(text):
    return re.split(", | or | and ", text)


def fits(pattern, text):
    found = re.fullmatch(pattern, text)
    assert found, f"{text!r} is not {pattern!r}"
    return found.groups()


class Page:
    """One page, with what is true of its case."""

    def __init__(self, html, world, x, frozen, tests):
        self.sections = Reader(html).sections
        self.world, self.x, self.frozen, self.tests = world, x, frozen, tests
        self.decision, self.shares = world.at(x)
        self.stated = f"{world.target} = {self.decision}"
        self.subject = world.threshold[0] if world.threshold else self.decision
        self.now = self.shares[self.subject]
        self.flipping = {name for name in x if self.flips([name])}
        self.settled = {}
        for name, likelihood in world.uncertain.items():
            values = [value for value, _ in likelihood.weights]
            outcomes = world.predict([x | world.uncertain | {name: value} for value in values])
            self.settled[name] = dict(zip(values, outcomes, strict=True))
        self.unsettled = {name for name in self.settled if self.overturning(self.settled[name])}

    def overturning(self, outcomes):
        return {value: decision for value, (decision, _) in outcomes.items() if decision != self.decision}

    def flips(self, names):
        """The values of these findings that change the decision, with what it then is."""
        keys = itertools.product(*(self.world.values[name] for name in names))
        return self.overturning(
            {key: self.world.at(self.x | dict(zip(names, key, strict=True))) for key in keys}
        )

    def loss(self, name, value):
        """How far a value moves the probability to the disadvantage of the decision."""
        move = self.world.at(self.x | {name: value})[1][self.subject] - self.now
        return -move if self.subject == self.decision else move

    def finding(self, text):
        """Check a printed finding, and give its name."""
        name, value, extent = fits(r"(\w+) = (\w+)(?: \((.+)\))?", text)
        assert value == str(self.x[name]) and extent != value
        if extent:
            self.check_own_range(name, extent)
        return name

    def check_own_range(self, name, extent):
        """A finding's range holds it, and the classifier treats all of the range alike."""
        alike = self.world.read(name, extent)
        assert self.x[name] in alike and all(self.loss(name, value) == 0 for value in alike)

    def take(self, title, tag=None):
        return [line.text for line in self.sections.get(title, ()) if tag in (None, line.tag)]

    def check(self):
        """Check every section, and that there is no other."""
        unreached = self.subject != self.decision
        checks = {
            "": self.check_headline,
            "Check the record": self.check_surprise,
            "The least expected finding": self.check_surprise,
            f"What speaks for {self.stated}" + f", and against {self.subject}" * unreached: self.check_side,
            f"What speaks against {self.stated}" + f", and for {self.subject}" * unreached: self.check_side,
            f"What speaks both for and against {self.stated}": self.check_side,
            "What makes no difference alone": self.check_side,
            "What is uncertain": self.check_uncertain,
            "What would change it": self.check_advice,
            "What is enough": self.check_enough,
            "What to test next": self.check_tests,
            RATES: self.check_rates,
            GRAPH: self.check_influences,
        }
        self.charted = []
        self.told_extremes = {name: [] for name in self.x}
        for title in self.sections:
            if title != "The model":
                checks[title](title)
        assert sorted(self.charted) == sorted([*self.x, *self.world.uncertain])
        assert {"What would change it", "What is enough", GRAPH} <= self.sections.keys()
        assert ("What to test next" in self.sections) == bool(self.tests)

    def check_headline(self, title):
        _, heading, probability, alone, *settling = self.take(title)
        assert heading == f"{self.world.target}: {self.decision}{self.why_not_the_likeliest()}"
        printed, rest = fits(rf"The probability of \w+ = {self.subject} is {PERCENT}(.*)", probability)
        assert shows(printed, self.now)
        if self.world.threshold:
            side, level, so = fits(r", which (reaches|is below) the (\S+)% needed to decide it\.(.*)", rest)
            assert float(level) == pytest.approx(100 * self.world.threshold[1])
            reaches = float(printed.split()[-1][:-1]) >= float(level)
            assert (side == "reaches") == reaches == (self.decision == self.subject)
            assert so == "" if reaches else so.startswith(f" So the decision is {self.stated}")
        else:
            second, share, tie = fits(rf"\. The runner-up is (\w+), at {PERCENT}\.( A tie goes .*)?", rest)
            assert (
                bool(tie) == (share == printed) == (self.shares[second] == pytest.approx(self.now, abs=1e-12))
            )
            assert self.shares[second] == sorted(self.shares.values())[-2] and second != self.decision
            assert shows(share, self.shares[second])

        if self.flipping:
            (names,) = fits(r"A change to (.+) alone could change the decision\.", alone)
            assert set(names_in(names)) == self.flipping
        elif self.flips(list(self.x)):
            several = "but changes to several together could"
            fits(rf"No change to one (certain )?finding alone would change the decision, {several}\.", alone)
        else:
            assert not fits(NO_CHANGE, alone)[0]
        for name, sentence in zip(self.settled, settling, strict=True):
            verb = (
                "could change the decision"
                if name in self.unsettled
                else "would not change the decision alone"
            )
            assert sentence == f"Settling {name}, which is uncertain, {verb}."

    def why_not_the_likeliest(self):
        """What the heading must add if a threshold keeps the likeliest value from being the decision."""
        likeliest = max(self.shares, key=self.shares.get)
        if self.shares[likeliest] <= self.shares[self.decision] + 1e-12:
            return ""
        value, level = self.world.threshold
        if value == self.decision:
            return f" ({likeliest} is likelier, but {value} needs only {level:.0%})"
        assert likeliest == value and self.now < level
        return f" ({value} is likelier, but is below the {level:.0%} needed)"

    def check_outcome(self, text, outcome):
        """Check what is said to follow from another value."""
        new, verb, printed = fits(
            rf"(?:{WOULD_BE}, and )?the probability of {self.world.target} = {self.subject} "
            rf"would (fall to|rise to|be) {PERCENT}",
            text,
        )
        decision, shares = outcome
        move = shares[self.subject] - self.now
        assert {"fall to": move < 0, "rise to": move > 0, "be": abs(move) < 0.001}[verb]
        assert shows(printed, shares[self.subject])
        assert decision == (new or self.decision) and new != self.decision
        if self.world.threshold:
            assert (float(printed.split()[-1][:-1]) >= 100 * self.world.threshold[1]) == (
                decision == self.subject
            )
        return printed, new

    def check_side(self, title):
        sentence, *lines = self.sections[title]
        side = re.match(r"What (?:speaks|makes) (\w+)", title)[1]
        if side in ("for", "against") and lines:
            way, printed = fits(
                rf"Another value could (\w+) the probability of \w+ = {self.subject} from {PERCENT}\.",
                sentence.text,
            )
            assert (way == "lower") == ((side == "for") == (self.subject == self.decision))
            assert shows(printed, self.now)
        elif side == "both":
            pattern = rf"The probability of \w+ = {self.subject} is {PERCENT}\. Another value could weaken .*"
            assert shows(*fits(pattern, sentence.text), self.now)
        elif lines:
            fits("Changed alone, none of these would .*", sentence.text)
        elif f"What speaks both for and against {self.stated}" in self.sections:
            fits(r"No (certain )?finding speaks only this way\. What speaks both ways is .*", sentence.text)
        else:
            fits(r"No (certain )?finding does\.", sentence.text)

        for line in lines:
            if line.tag == "li":
                names = [self.check_row(line)]
            else:
                names = list(map(self.finding, line.text.removeprefix("More weakly: ").split("; ")))
                assert self.flipping.isdisjoint(names)
            self.charted += names
            for name in names:
                self.check_direction(name, side)

    def check_direction(self, name, side):
        """A move of a tenth of a point must count, and one that rounds to nothing must not."""
        losses = [self.loss(name, value) for value in self.world.values[name]]
        flips = [self.loss(name, value) for (value,) in self.flips([name])]
        if side in ("for", "both"):
            assert max(losses) >= 0.0005 - 1e-9 or flips
        else:
            assert max(losses) < 0.001 and not flips
        if side in ("against", "both"):
            assert min(losses) <= -0.0005 + 1e-9 or min(flips) <= 1e-9
        else:
            assert min(losses) > -0.001

    def check_row(self, line):
        finding, outcomes = line.text.split(": ")
        name = self.finding(finding)
        assert line.star == (name in self.flipping) == ("the decision would be" in outcomes)
        for outcome in outcomes.split("; "):
            value, text, extreme = fits(
                rf"if it were (.+?), (.+?)(?:, the (lowest|highest) that {name} can make it)?", outcome
            )
            assert self.world.read(name, value)
            for each in self.world.read(name, value):
                printed, new = self.check_outcome(text, self.world.at(self.x | {name: each}))
            shares = [self.world.at(self.x | {name: x})[1][self.subject] for x in self.world.values[name]]
            ends = {"lowest": min(shares), "highest": max(shares)}
            assert not extreme or shows(printed, ends[extreme])
            self.told_extremes[name] += [end for end, share in ends.items() if shows(printed, share)]
            assert new or not shows(printed, self.now) or printed[0] in "uo"
        losses = [self.loss(name, value) for value in self.world.values[name]]
        for side, most in (("for", max(losses)), ("against", -min(losses))):
            assert most > 0 if side in line.bars else most < 0.001
        return name

    def check_uncertain(self, title):
        sentence, *lines = self.sections[title]
        pattern = rf"The probability of \w+ = {self.subject} is {PERCENT} while this is unsettled\."
        pattern += r" The weights are the examination's own: .*\. They are not the chances .*"
        assert shows(*fits(pattern, sentence.text), self.now)
        for line in lines:
            name, values, weights, outcomes = fits(r"(\w+) = (.+), weighted (.+?): (.+)", line.text)
            given = dict(self.world.uncertain[name].weights)
            ratios = [given[value] / min(given.values()) for value in names_in(values)]
            assert list(map(float, weights.split(" to "))) == pytest.approx(ratios, rel=1e-3)
            assert line.star == (name in self.unsettled)
            for value, outcome in zip(names_in(values), outcomes.split("; "), strict=True):
                (text,) = fits(f"if it proved to be {value}, (.+)", outcome)
                self.check_outcome(text, self.settled[name][value])
            self.charted.append(name)

    def check_advice(self, title):
        sentence, *remarks = self.take(title, "p")
        if self.frozen:
            verb, names, sentence = fits(
                r"The model (does use|is still given) (.+?)\. As asked, .*? not offered here .*?\. (.+)",
                sentence,
            )
            assert set(names_in(names)) == set(self.frozen)
            for name in self.frozen if verb == "does use" else ():
                assert name in self.flipping or any(self.loss(name, x) for x in self.world.values[name])
        free = [name for name in self.x if name not in self.frozen]
        smallest = []
        if self.flips(free):
            for size in range(1, len(free) + 1):
                smallest = smallest or [set(s) for s in itertools.combinations(free, size) if self.flips(s)]
        if not smallest:
            assert bool(fits(NO_CHANGE, sentence)[0]) == bool(self.frozen)
        elif len(smallest[0]) == 1:
            assert sentence == "One change is enough, and each such change is listed."
        else:
            size = len(smallest[0])
            fits(
                rf"It takes {size} changes together, and no fewer\. Each set of {size} .* is listed\.",
                sentence,
            )
        listed = {frozenset(self.check_change(point)) for point in self.take(title, "li")}
        assert listed == set(map(frozenset, smallest))

        if remarks and remarks[0].startswith("For "):
            (names,) = fits(
                r"For (.+), an earlier section gives the value that moves the probability most\. "
                r"This list starts from the nearest value that changes the decision\.",
                remarks.pop(0),
            )
            for name in names_in(names):
                self.check_nearest_first(name, self.take(title, "li"))
        if held := self.flipping & set(self.frozen):
            (names,) = fits(
                r"As shown earlier, a change to (.+) alone could change the decision\.",
                remarks.pop(0),
            )
            assert set(names_in(names)) == held
        told = {name: {} for name in self.settled}
        for remark in remarks:
            name, values, new = fits(rf"If (\w+) proved to be (.+), {WOULD_BE}\.", remark)
            told[name] |= dict.fromkeys(names_in(values), new)
        assert told == {name: self.overturning(outcomes) for name, outcomes in self.settled.items()}

    def check_nearest_first(self, name, points):
        """The chart has a number's extreme, and the advice on it starts from the nearest that flips."""
        first = next(point for point in points if point.startswith(f"With {name} = "))
        (extent,) = fits(r"With \w+ = (.+?)(?:, or .+)? \(now .*", first)
        nearest = min(abs(x - self.x[name]) for x in self.world.read(name, extent))
        assert nearest == min(abs(x - self.x[name]) for (x,) in self.flips([name]))
        assert self.told_extremes[name]

    def check_change(self, point):
        """Check every way of following one piece of advice, and give the findings that it changes."""
        steps, new = fits(rf"With (.+), {WOULD_BE}\.", point)
        options = {}
        for step in re.split(r"(?: and|,| or) (?=\w+ = )", steps):
            name, text, old = fits(r"(\w+) = (.+) \(now (\w+)\)", step)
            assert old == str(self.x[name])
            for value in names_in(text) if isinstance(self.x[name], str) else text.split(", or "):
                assert self.world.read(name, value)
                options.setdefault(name, []).extend(self.world.read(name, value))
        for key in itertools.product(*options.values()):
            assert self.world.at(self.x | dict(zip(options, key, strict=True)))[0] == new != self.decision
        if len(options) == 1:
            (name,) = options
            assert {value for (value,), to in self.flips([name]).items() if to == new} == set(options[name])
        return set(options)

    def check_enough(self, title):
        sentence, *remarks = self.take(title, "p")
        kept = list(map(self.finding, self.take(title, "li")))
        if kept:
            opening = f"With the findings below, {self.stated} stands whatever the other [a-z ]+ are"
            ending = r" A different choice of findings might be enough too\."
        else:
            opening = "No other values of these (?:certain )?findings would change the decision"
            ending = ""
            if self.world.threshold:
                way = "down below" if self.subject == self.decision else "up to"
                level = f"{self.world.threshold[1]:.0%}"
                ending = rf" None would bring the probability of {self.subject} {way} the {level} needed\."
        (proviso,) = fits(rf"{opening}(, so long as [a-z ]+)?\.{ending}", sentence)
        assert proviso or not (self.tests or self.settled)
        free = [name for name in self.x if name not in kept]
        assert not self.flips(free) and all(self.flips([*free, name]) for name in kept)
        expected = [f"Settling {name} could still change the decision." for name in self.unsettled]
        if self.take("What to test next", "li"):
            expected.append("A new test result could still change the decision.")
        assert remarks == expected

    def check_tests(self, title):
        world = self.world
        results = [(name, value) for name in self.tests for value in world.clf.domains[name]]
        outcomes = world.predict([self.x | world.uncertain | {name: value} for name, value in results])
        expected = self.overturning(dict(zip(results, outcomes, strict=True)))
        told, chances = {}, []
        for point in self.take(title, "li"):
            name, printed, ways = fits(
                rf"(\w+): {PERCENT} likely to change the decision\. It would be (.+)\.", point
            )
            for way in ways.split("; or "):
                new, values = fits(r"\w+ = (\w+) if the result is (.+)", way)
                told |= {(name, value): new for value in names_in(values)}
            if not chances:  # each test needs an inference of its own, so only the first is checked
                shares = world.clf.predict_proba(pd.DataFrame([self.x | world.uncertain]), name).iloc[0]
                assert shows(printed, sum(shares[value] for _, value in told))
            chances.append(float(printed.split()[-1][:-1]))
        assert told == expected and chances == sorted(chances, reverse=True)
        (sentence,) = self.take(title, "p")
        fits(
            rf"Of the {len(self.tests)} tests considered, {len(chances) or 'none'} could change the .*",
            sentence,
        )

    def check_surprise(self, title):
        lines = self.take(title)
        if title == "Check the record":
            fits(
                r"What is recorded for .+ is rare enough to be a slip\. .*least expected finding.*",
                lines.pop(0),
            )
        else:
            fits(
                rf"In a case with {len(self.x)} .*, that is not rare enough to suggest a slip .*", lines.pop()
            )
        chances = self.world.rarities(self.x)
        for at, line in enumerate(lines):
            finding, printed, turns = fits(
                rf"Given the other findings, the probability of (.+) is {PERCENT}\. The decision (\w+) .*",
                line,
            )
            name, extent, number = fits(r"(\w+) = (.+?)(?: \(here (\d+)\))?", finding)
            self.check_own_range(name, extent)
            assert number in (None, str(self.x[name])) and number != extent
            assert shows(printed, chances[name]) and (turns == "turns") == (name in self.flipping)
            assert at or chances[name] == pytest.approx(min(chances.values()))

    def check_rates(self, title):
        for point in self.take(title, "li"):
            given, name, value, printed, new = fits(
                rf"(?:Among cases with (.+), the|The base) rate of (\w+) = (.+?)(?:, before any finding,)? "
                rf"is {PERCENT}\. If it were \w+ \S+%, {WOULD_BE}\.",
                point,
            )
            parents = dict(re.findall(r"(\w+) = (\w+)", given or ""))
            table = self.world.network.get_cpds(name)
            if value not in table.state_names[name]:  # a range in words
                cases = [self.x | {name: x} for x in self.world.read(name, value)]
                (value,) = {self.world.clf.evaluate(x | self.world.uncertain)[name] for x in cases}
            assert set(parents) == set(table.variables[1:]) and new != self.decision
            cell = [table.state_names[x].index((parents | {name: value})[x]) for x in table.variables]
            assert shows(printed, table.values[*cell])

    def check_influences(self, title):
        """Wherever critical and flipping the decision alone differ, a sentence must say so."""
        lines = self.take(title, "li")
        explained = set()
        for line in lines:
            if line.startswith("The graph calls"):
                offset = re.match(r'The graph calls (?!a finding)(.+?) "critical"', line)
                found = offset or re.search(
                    r", and (?:for |a change to )?(.+?) (?:only|can flip|it may not|moves) ?", line
                )
                names = set(names_in(found[1]))
                assert offset or names <= self.flipping
                assert explained.isdisjoint(names)
                explained |= names
                if "only some do" in line:
                    assert all(len(self.flips([x])) < len(self.world.values[x]) - 1 for x in names)
        direct = [line.text for line in self.sections[title] if line.depth == 1]
        critical = {line.split()[0] for line in direct if "(critical)" in line} & set(self.x)
        for line in direct:
            if line.split()[0] in self.x:
                self.finding(fits(r"(.+) \((?:critical|potential)\).*", line)[0])
        assert self.flipping - critical == explained - critical and critical - self.flipping <= explained
