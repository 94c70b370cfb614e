"""The name by which a run of the first release starts its guardian, even after an upgrade."""

import sys

from agister.common.processes.guardian import end_orphans

if __name__ == "__main__":
    end_orphans(sys.argv[1], [])
