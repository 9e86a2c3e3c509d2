"""Mutation testing of the planner: one build that holds a random sample of mutants.

It rewrites shared/planner, so run it in a scratch checkout. See docs/testing.md.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from mutants import Mutant, list_mutants, parse_file, render_node

SOURCE = Path("shared/planner/src")
# The test binaries, and the tests of each that may kill a mutant.
SUITES = {
    "addonkeeper_planner": r".*",
    "addonkeeper_tests": r"(scenarios|stored::golden|large_\w+|lease)::.*",
}


@dataclass
class Test:
    executable: str
    name: str
    seconds: float = 0
    reached: set[int] = field(default_factory=set)

    def passes(self, timeout: float, **variables: str) -> bool:
        command = [self.executable, "--exact", self.name]
        environment = {**os.environ, **variables}
        try:
            result = subprocess.run(
                command,
                env=environment,
                capture_output=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return False
        return result.returncode == 0


def run_cargo(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["cargo", *arguments, "--workspace", "--lib"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def instrument_source(mutants: dict[int, Mutant]) -> None:
    """Rewrites the source, and removes from `mutants` those that do not compile."""
    while True:
        subprocess.run(["git", "checkout", "--quiet", SOURCE], check=True)
        shutil.copy(Path(__file__).with_name("switch.rs"), SOURCE / "mutation.rs")
        with (SOURCE / "lib.rs").open("a") as root:
            root.write("mod mutation;\n")
        for path in {mutant.path for mutant in mutants.values()}:
            own = {number: one for number, one in mutants.items() if one.path == path}
            Path(path).write_text(render_node(parse_file(Path(path)), own))
        result = run_cargo("check", "--message-format=short")
        if result.returncode == 0:
            return
        errors = re.findall(r"^(\S+\.rs):(\d+):\d+: error", result.stderr, re.MULTILINE)
        unviable = {
            max(
                (one.line, number)
                for number, one in mutants.items()
                if one.path == path and one.line <= int(line)
            )[1]
            for path, line in errors
        }
        if not unviable:
            raise SystemExit(result.stderr)
        for number in unviable:
            print(f"does not compile: {mutants.pop(number)}", flush=True)


def build_tests() -> list[Test]:
    tests = []
    for line in run_cargo(
        "test", "--no-run", "--message-format=json"
    ).stdout.splitlines():
        artifact = json.loads(line)
        executable = artifact.get("executable")
        pattern = executable and SUITES.get(artifact["target"]["name"])
        if pattern:
            listing = subprocess.check_output([executable, "--list"], text=True)
            names = re.findall(r"^(\S+): test$", listing, re.MULTILINE)
            tests += [
                Test(executable, name) for name in names if re.fullmatch(pattern, name)
            ]
    return tests


def trace_test(test: Test) -> None:
    """Records the duration of `test`, and the mutants that it reaches."""
    with tempfile.NamedTemporaryFile("r") as trace:
        started = time.monotonic()
        if not test.passes(600, MUTATION_TRACE=trace.name):
            print(f"fails without a mutant, and is not used: {test.name}", flush=True)
            return
        test.seconds = time.monotonic() - started
        test.reached = {int(line) for line in trace}


def find_killer(
    number: int, mutants: dict[int, Mutant], tests: list[Test], budget: float
) -> str | None:
    """A test that fails with the mutant, among those that fit in `budget` seconds."""
    reach_counts = Counter(other for test in tests for other in test.reached)
    mutant = mutants[number]

    def rate_test(test: Test) -> float:
        # A test that reaches rarely reached code nearby is likely to be about this code.
        rarity = sum(
            1 / reach_counts[other] / (1 + abs(mutants[other].line - mutant.line) / 20)
            for other in test.reached
            if mutants[other].path == mutant.path
        )
        return rarity / test.seconds

    candidates = [test for test in tests if number in test.reached]
    for test in sorted(candidates, key=rate_test, reverse=True):
        if not test.passes(20 + 10 * test.seconds, MUTANT=str(number)):
            return test.name
        budget -= test.seconds
        if budget < 0:
            break
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--budget", type=float, default=60, help="seconds for each mutant"
    )
    options = parser.parse_args()

    paths = sorted(path for path in SOURCE.rglob("*.rs") if "tests" not in path.parts)
    population = [
        mutant
        for path in paths
        if path.name != "mutation.rs"
        for mutant in list_mutants(path)
    ]
    # The surplus replaces the mutants that do not compile.
    sample = random.Random(options.seed).sample(population, options.count * 11 // 10)
    mutants = dict(enumerate(sample))
    instrument_source(mutants)
    tests, numbers = build_tests(), list(mutants)[: options.count]

    def kill_mutant(number: int) -> bool:
        killer = find_killer(number, mutants, tests, options.budget)
        mutant = mutants[number]
        location = f"{mutant.path}:{mutant.line} {mutant.operator}: {mutant.source}"
        print(
            f"{number} {f'killed by {killer}' if killer else 'SURVIVED'}: {location}",
            flush=True,
        )
        return killer is not None

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(trace_test, tests))
        killed_count = sum(pool.map(kill_mutant, numbers))
    print(f"{killed_count} of {len(numbers)} killed, sampled from {len(population)}")


if __name__ == "__main__":
    main()
