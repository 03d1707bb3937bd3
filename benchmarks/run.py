"""Run the benchmarks, on an idle machine: python benchmarks/run.py [NAME]... [--full]"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).parent
    flags = [word for word in sys.argv[1:] if word.startswith("-")]
    names = [word for word in sys.argv[1:] if word not in flags] or [
        script.stem
        for script in sorted(folder.glob("*.py"))
        if script.stem not in ("run", "harness", "recipes", "studies")
    ]
    for name in names:  # a process each, so that none inherits another's memory or threads
        subprocess.run([sys.executable, folder / f"{name}.py", *flags], check=True)
