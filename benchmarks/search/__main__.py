import tempfile
from pathlib import Path

from webapp.local.installation import Installation
from webapp.local.launcher import connected

with tempfile.TemporaryDirectory() as folder, connected(Installation(Path(folder), demo=True), print):
    from benchmarks.search.measure import main

    main()
