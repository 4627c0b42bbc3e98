"""`slopewise serve`, with the counting of predictions taken out. It ignores their options."""

from types import SimpleNamespace

from app.cli import run
from app.core.options import PredictOptions
from app.services.answers import Priced
from app.services.traffic import Traffic

if __name__ == "__main__":
    nothing = SimpleNamespace(options=PredictOptions())
    Priced.of, Traffic.add = lambda *_: nothing, lambda *_: None
    run()
