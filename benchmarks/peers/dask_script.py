"""Train on a folder of Parquet files with dask-ml."""

import sys

import dask.dataframe as dd
from dask.distributed import Client
from dask_ml.linear_model import LinearRegression

with Client(sys.argv[1]):
    # Kept in the workers' memory, and by Newton's method, which is its fastest for this loss.
    table = dd.read_parquet(sys.argv[2]).persist().to_dask_array(lengths=True)
    x, y = table[:, :-1].persist(), table[:, -1].persist()
    del table
    print(LinearRegression(solver="newton").fit(x, y).coef_.tolist())
