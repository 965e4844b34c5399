"""`python -m benchmarks [TOPIC...]` runs the modules of these names, or all of them."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import benchmarks
from benchmarks import harness

topics = [
    m.name for m in iter_modules(benchmarks.__path__) if m.name not in ("harness", "__main__")
]
for topic in sys.argv[1:] or topics:
    import_module(f"benchmarks.{topic}").main()
print(f"\nMissed: {'; '.join(harness.misses) or 'nothing'}.")
