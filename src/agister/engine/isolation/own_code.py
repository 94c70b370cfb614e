"""Require that a fork's checks test the fork's own code, and say how to get there."""

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from agister.common.errors import RunError
from agister.common.text import one_line
from agister.engine.check_start.model import Obstacle, ProbeRunner
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.isolation.outside_code import outside_code
from agister.engine.isolation.python_imports import recording_env


class OwnCode(Struct, frozen=True):
    others: OtherCheckouts
    env: Mapping[str, str]  # of the fork's programs
    users_root: Path
    setup: str | None
    copied: Collection[str]
    bytecode: Path

    @property
    def recording(self) -> dict[str, str]:
        """The variables by which a check leaves a list of the Python modules that it imported."""
        return recording_env(self.bytecode)

    def require(
        self, command: str, declared: Mapping[str, str], run_probe: ProbeRunner, output: str = ""
    ) -> None:
        """Raise if the check loads another checkout's code. `output` is from a run that failed."""
        ways = outside_code(
            "\n".join([command, *declared.values()]),
            {**self.env, **declared},
            self.others,
            run_probe,
            copied=self.copied,
            output=output,
            bytecode=self.bytecode,
        )
        if way := self._from_enclosing() or next(ways, None):
            raise leaves_checkout(way, self.advice(command), "run again")

    def advice(self, command: str) -> str:
        return setup_advice(self.users_root, command, self.setup)

    def _from_enclosing(self) -> str | None:
        """Node looks for a package in every folder above, which may be the user's checkout."""
        root, outer = self.others.root, self.others.enclosing()
        is_lacking = (root / "package.json").is_file() and not (root / "node_modules").exists()
        if outer and is_lacking and (outer / "node_modules").is_dir():
            return f"Node would look in {outer / 'node_modules'}, as the home is in that checkout"
        return None

    def cannot_start(self, command: str, obstacle: Obstacle) -> RunError:
        cause = f"the check `{one_line(command, 100)}` cannot start in a fork: {obstacle.reason}"
        fixes = [f"install what it needs in each new checkout, with {self.advice(command)}"]
        if obstacle.module or not obstacle.in_worktree:
            fixes.insert(0, obstacle.fix)
        return RunError("setup", cause, *fixes)


def leaves_checkout(way: str, advice: str, then: str) -> RunError:
    cause = f"the check would test code from outside its own checkout: {way}"
    fix = (
        f"give each checkout its own dependencies with {advice}, keep"
        " environments out of `copy`, name the check's files by their paths from the root"
    )
    return RunError("setup", cause, f"{fix}, and {then}")


def setup_advice(users_root: Path | None, command: str, setup: str | None) -> str:
    """Name the setting that would prepare a checkout for the check `command`."""
    from agister.engine.project_setup import propose_setup, setup_line  # slow to import

    proposed = users_root and propose_setup(users_root, command)
    if not proposed or proposed == setup:
        return "`setup` in .agister/goals.yaml"
    return f"`{setup_line(proposed)}` in .agister/goals.yaml"
