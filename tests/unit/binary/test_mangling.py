"""Mangled names, against the compiler's."""

import random

import helpers
from tfop.binary import mangling


def test_the_compilers_symbols_are_parsed_into_the_names_that_were_written(tmp_path):
    chance = random.Random(5)
    words = ["a", "Ex", "N", "I9", "C1", "Tn", "_Z", "tsl", "x" * 12, "St", "S_", "v2"]
    expected, source = {}, []
    for index in range(200):
        outer = chance.choice(["tensorflow", "tsl", "absl", "stream_executor", "google", "mine"])
        inner = [chance.choice(words) + "n" for _ in range(chance.randrange(4))]
        name = f"{chance.choice(words)}f{index}"
        release = ["lts_20230802"] * (chance.random() < 0.3)
        scope = "::".join([outer, *release, *inner])
        arguments = chance.choice(["", "int", "char const*, double"])
        source.append(f"namespace {scope} {{ void {name}({arguments}) {{}} }}")
        parts = tuple(f"{len(part)}{part}" for part in [*inner, name])
        expected[f"{scope}::{name}({arguments})"] = mangling.Name(outer, parts)
    path = helpers.shared_library(tmp_path / "a.so", "\n".join(source))
    symbols = [word for word in helpers.run("nm", "-D", path).stdout.split() if word[:2] == "_Z"]
    assert {mangling.demangle(symbol): mangling.parse(symbol) for symbol in symbols} == expected
    # A symbol that a log cut short keeps its namespace, and gains no name.
    for symbol in symbols:
        whole, cut = mangling.parse(symbol), mangling.parse(symbol[: chance.randrange(len(symbol))])
        assert whole.namespace.startswith(cut.namespace)
        assert cut.parts[:-1] == whole.parts[: len(cut.parts[:-1])]
