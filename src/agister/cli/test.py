"""`agister test`."""

from argparse import Namespace
from pathlib import Path

from agister.cli.check import launch_of
from agister.cli.output import emit, emit_json, tell
from agister.common.errors import EXIT_USAGE, AgisterError
from agister.common.home import find_home
from agister.common.text import count, suggest
from agister.engine.launch import Launch
from agister.plan.resolver import Resolver
from agister.record.store import Store
from agister.rehearsal.coverage import Coverage
from agister.rehearsal.rehearse import rehearse
from agister.settings.files import Ref
from agister.settings.layers import FOLDER


def test(args: Namespace) -> int:
    launch = launch_of(args)
    if args.from_run is not None:
        return _record_test(args, launch)
    if launch.settings.problems:
        raise AgisterError("\n".join(map(str, launch.settings.problems)))
    resolver = Resolver(launch.settings)
    coverage = Coverage(resolver)
    verdicts = []
    for name in _chosen(resolver, args.names):
        verdicts.append(verdict := rehearse(resolver, name, coverage))
        if not args.json:
            emit(
                "\n".join(
                    [
                        f"{verdict.status:6}  {name}",
                        *(f"          {line}" for line in verdict.failures),
                    ]
                )
            )
    passed = sum(verdict.status == "passed" for verdict in verdicts)
    untested = (
        [] if args.names else sorted({*launch.settings.names("workflow")} - coverage.workflows)
    )
    if args.json:
        emit_json(
            {
                "ok": passed == len(verdicts),
                "tests": verdicts,
                "not_taken": coverage.not_taken(),
                "untested": untested,
            }
        )
    else:
        for branch in coverage.not_taken():
            emit(f"no test took {branch.workflow}: {branch.step}, {branch.branch}")
        if untested:
            emit(f"no test runs {', '.join(untested)}")
        emit(f"{passed} of {count(len(verdicts), 'test')} passed")
    if any(verdict.status == "broken" for verdict in verdicts):
        return EXIT_USAGE
    return 0 if passed == len(verdicts) else 1


def _chosen(resolver: Resolver, names: list[str]) -> list[str]:
    """A name is a test's, or a workflow's, which means all of its tests."""
    tests = resolver.settings.names("test")
    if not tests:
        raise AgisterError(
            f"there is no test; write {FOLDER}/tests/<name>.yaml, or make one with --from <run>"
        )
    chosen: dict[str, None] = {}
    for name in names:
        documents = ((test, resolver.settings.get(Ref("test", test))) for test in tests)
        fitting = [
            t for t, d in documents if t == name or (d and d.value and d.value.workflow == name)
        ]
        if not fitting:
            raise AgisterError(
                f"there is no test of that name or workflow, {name!r}; {suggest(name, tests)}"
            )
        chosen |= dict.fromkeys(fitting)
    return list(chosen) or tests


def _record_test(args: Namespace, launch: Launch) -> int:
    from agister.rehearsal.recording import test_from

    if len(args.names) > 1 or any("/" in name or name.startswith(".") for name in args.names):
        raise AgisterError("with --from, give one plain name for the new test, or none")
    home = find_home(args.home)
    made = test_from(Store(home), args.from_run)
    layer = launch.root / FOLDER if launch.repository else home
    if len(launch.settings.layers) > 2:
        layer = Path(str(launch.settings.layers[-1].folder))
    name = args.names[0] if args.names else made.name
    path = layer / "tests" / f"{name}.yaml"
    if launch.settings.get(Ref("test", name)):
        raise AgisterError(
            f"there is a test named {name} already; give another name after --from {args.from_run}"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(made.text, encoding="utf-8")
    for note in made.notes:
        tell(f"warning: {note}")
    if args.json:
        emit_json({"name": name, "path": str(path), "warnings": made.notes})
    else:
        emit(f"wrote {path}; run it with `agister test {name}`")
    return 0
