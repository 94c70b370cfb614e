"""Read which tests passed from the JUnit XML that a grader wrote."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from agister.common.errors import BadValue, reason
from agister.common.files import MIB
from agister.common.size_limits import read_limited

Result = Literal["passed", "skipped", "failed"]

VARIABLE = "AGISTER_JUNIT"
REPORT = "junit.xml"  # in an attempt's folder
MAX_REPORT = 32 * MIB
_ATTRIBUTES = ("classname", "name", "time", "status")
_WORST_LAST: list[Result] = ["passed", "skipped", "failed"]


def read_junit(path: Path) -> dict[str, Result]:
    """Return each test's result by `classname::name`, or by `name` if it has no class.

    A name that is there twice gets its worst result. Raises BadValue.
    """
    return results_in(report_bytes(path))


def report_bytes(path: Path) -> bytes:
    try:
        if path.is_symlink() or not path.is_file():
            raise BadValue("was not written", f"have the grader write JUnit XML to ${VARIABLE}")
        return read_limited(path, MAX_REPORT)
    except OSError as error:
        raise BadValue(f"cannot be read ({reason(error)})", "check its permissions") from None


def _parsed(data: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # or an unknown encoding
        raise BadValue(f"is not XML ({error})", "have the grader write JUnit XML") from None


def redacted(data: bytes, redact: Callable[[str], str]) -> bytes:
    """Return a report's test cases, with their names as they are and their messages redacted."""
    suite = ElementTree.Element("testsuite")
    for case in _parsed(data).iter("testcase"):
        kept = {key: case.attrib[key] for key in _ATTRIBUTES if key in case.attrib}
        copy = ElementTree.SubElement(suite, "testcase", kept)
        for child in case:
            if child.tag in ("failure", "error", "skipped"):
                message = redact(child.get("message", ""))
                ElementTree.SubElement(copy, child.tag, message=message).text = redact(
                    child.text or ""
                )
    return bytes(ElementTree.tostring(suite, encoding="utf-8"))


def results_in(data: bytes) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for case in _parsed(data).iter("testcase"):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        results[name] = max(_result(case), results.get(name, "passed"), key=_WORST_LAST.index)
    return results


def _result(case: ElementTree.Element) -> Result:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    is_skipped = "skipped" in tags or case.get("status") in ("notrun", "disabled", "skipped")
    return "skipped" if is_skipped else "passed"


def not_passed(wanted: Iterable[str], results: Mapping[str, Result]) -> dict[str, str]:
    """Return `failed`, `skipped` or `missing` for each wanted test that did not pass.

    A test is named as in `results`, by pytest's id, or without its class.
    """
    by_name: dict[str, Result] = {}
    for full, result in results.items():
        name = full.partition("::")[2]
        by_name[name] = max(result, by_name.get(name, "passed"), key=_WORST_LAST.index)
    found = {
        test: results.get(test) or results.get(_from_pytest_id(test)) or by_name.get(test)
        for test in wanted
    }
    return {test: result or "missing" for test, result in found.items() if result != "passed"}


def _from_pytest_id(test: str) -> str:
    address, bracket, parameters = test.partition("[")
    file, *names = address.split("::")
    classes = ".".join([file.removesuffix(".py").replace("/", "."), *names[:-1]])
    return f"{classes}::{''.join(names[-1:])}{bracket}{parameters}"
