"""Find receipts that were issued and are gone, as after a failure was deleted and tried again."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from agister.common.files import hex_of
from agister.experiments.bundle import RECEIPT, Bundle
from agister.experiments.reading import DamagedBundle, is_digest, read_file, read_receipt
from agister.experiments.receipts.evidence import Evidence


def withdrawn_slots(bundle: Bundle, keys: Collection[str], read: Collection[str]) -> Iterator[str]:
    """Yield the slot's key for each. `read` are digests of receipts that are known to be there."""
    for name in Evidence(bundle).names_in("issued"):
        if (digest := f"sha256:{name}") in read or not is_digest(digest):
            continue
        with suppress(DamagedBundle):  # `verify` names those
            folder = read_file(bundle.issued(digest))[:100].decode(errors="replace")
            key, _, number = folder.partition("-")
            if key in keys and number.isdigit():
                path = bundle.folder / "attempts" / folder / RECEIPT
                if not (path.exists() and hex_of(read_receipt(path).digest) == name):
                    yield key
