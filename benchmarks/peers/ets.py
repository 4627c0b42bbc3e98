"""Reads series as JSON, and prints AutoETS's forecast of each with its 90% interval."""

import json
import sys

import numpy as np
from statsforecast.models import AutoETS

forecasts = []
for past, period, ahead in json.load(sys.stdin):
    found = AutoETS(season_length=period).fit(np.array(past)).predict(ahead, level=[90])
    forecasts.append([np.asarray(found[key]).tolist() for key in ("mean", "lo-90", "hi-90")])
print(json.dumps(forecasts))
