"""The risk zones that a change touches, and the gates that they require."""

from collections.abc import Sequence

from agister.common.path_patterns import matches
from agister.guards.impact import file_kinds
from agister.guards.impact.model import TouchedZone
from agister.guards.test_names import TEST_PATTERNS
from agister.settings.formats.guards.impact import ImpactRules, Risk, RiskZone

_RISKS: tuple[Risk, ...] = ("low", "medium", "high")
# A file that no zone of guards.yaml holds is in the first of these that fits.
_USUAL = {
    "dependencies": RiskZone(paths=[*file_kinds.DEPENDENCIES], risk="high"),
    "ci": RiskZone(paths=[*file_kinds.CI], risk="high"),
    "instructions": RiskZone(
        paths=[*file_kinds.INSTRUCTIONS], gates=["agister guard instructions"]
    ),
    "skills": RiskZone(paths=[*file_kinds.SKILLS], gates=["agister guard skills"]),
    "test-setup": RiskZone(paths=[*file_kinds.TEST_SETUP]),
    "tests": RiskZone(paths=[*TEST_PATTERNS], risk="low"),
    "docs": RiskZone(paths=[*file_kinds.DOCUMENTS], risk="low"),
    "migrations": RiskZone(paths=["migrations/", "**/db/migrate/", "alembic/"], risk="high"),
    "other": RiskZone(paths=["/"]),
}


def touched_zones(rules: ImpactRules, changed: Sequence[str]) -> list[TouchedZone]:
    """Return the zones that hold a changed file, the riskiest first."""
    touched, placed = [], set[str]()
    for name, zone in rules.zones.items():
        if files := [path for path in changed if matches(zone.paths, path)]:
            touched.append(TouchedZone(name, zone.risk, files, zone.gates))
            placed.update(files)
    for name, zone in _USUAL.items():
        if name in rules.zones and name != "other":
            continue
        if files := [path for path in changed if path not in placed and matches(zone.paths, path)]:
            touched.append(TouchedZone(name, zone.risk, files, zone.gates))
            placed.update(files)
    return sorted(touched, key=lambda zone: -_RISKS.index(zone.risk))
