"""Every benchmark: python -m benchmarks. Each module also runs alone, and takes the names of its tables."""

import subprocess
import sys
from pathlib import Path

modules = [path.stem for path in sorted(Path(__file__).parent.glob("[!_]*.py")) if '"__main__"' in path.read_text()]
failed = [name for name in modules if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
