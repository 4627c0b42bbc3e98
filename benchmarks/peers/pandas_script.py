"""Train on a CSV file the usual way."""

import sys

import pandas as pd
from sklearn.linear_model import Ridge

table = pd.read_csv(sys.argv[1])
price = table.pop("price")
print(Ridge(alpha=1e-9, solver="cholesky").fit(table, price).coef_.tolist())
