"""What a pandas and scikit-learn user writes in place of `slopewise predict`.

python -m benchmarks.peers.predict MODEL FILE OUTPUT
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    model_file, file, output = sys.argv[1:]
    pipeline = pickle.loads(Path(model_file).read_bytes())
    pd.DataFrame({"prediction": pipeline.predict(pd.read_csv(file))}).to_csv(output, index=False)
