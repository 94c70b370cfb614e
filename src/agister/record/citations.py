"""Questions about the citations on a council's record."""

from agister.record.council import Citation, Council, Source


def all_citations(council: Council) -> list[Citation]:
    """List those of the claims, the last draft and other answers, with each quotation once."""
    of_claims = (citation for claim in council.claims for citation in claim.citations)
    of_draft = council.drafts[-1].citations if council.drafts else []
    distinct: dict[object, Citation] = {}
    for each in (*of_claims, *of_draft, *council.citations):
        distinct.setdefault((each.source, each.file, each.quotation, each.found), each)
    return list(distinct.values())


def citations_at(council: Council, *steps: str | None) -> list[Citation]:
    """List the citations in the answers of these calls, apart from those of their claims."""
    return [citation for citation in council.citations if citation.step in steps]


def is_table(source: Source) -> bool:
    """Say whether a comma between two digits of its text may divide two cells."""
    name = source.reference.lower().partition(" (as read on ")[0]
    is_file = source.kind in ("file", "knowledge") and name.endswith(".csv")
    return is_file or source.kind in ("table", "market")
