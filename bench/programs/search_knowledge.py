"""Print the milliseconds that each query takes, with the file opened anew as a tool opens it."""

import json
import sys
import time
from pathlib import Path

from agister.knowledge.bases import opened

times = []
for query in sys.argv[2:]:
    began = time.perf_counter()
    with opened(Path(sys.argv[1])) as bases:
        passages = bases.search(query, 8)
    times.append((time.perf_counter() - began) * 1000)
    if not passages or not all(set(query.split()) & set(each.text.split()) for each in passages):
        sys.exit(f"the passages do not fit {query!r}")
print(json.dumps(times))
