#!/usr/bin/env bash
# Install the last commit as a user would, outside the checkout, and use it. Needs uv.
#
#     scripts/installs.sh PYTHON...          from a wheel and from a git URL, on each Python
#     scripts/installs.sh --lowest PYTHON    run the tests on the lowest versions that are allowed
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
git clone --quiet "$repository" clone

if [ "$1" = --lowest ]; then
    uv venv --quiet --python "$2" lowest && source lowest/bin/activate && cd clone
    uv pip install --quiet --resolution lowest-direct --all-extras -r pyproject.toml --editable .
    # The tests' own tools may be new, but must not lift what is installed.
    uv pip freeze --exclude-editable | tee ../lowest.txt
    uv pip install --quiet --constraints ../lowest.txt --group test
    pytest --quiet --tb=short
    exit
fi

uv build --quiet --wheel --out-dir . clone
export PYTHONWARNINGS=error
for python in "$@"; do
    for source in slopewise-*.whl "git+file://$repository"; do
        uv venv --quiet --clear --python "$python" user && source user/bin/activate
        uv pip install --quiet "$source"
        slopewise demo >/dev/null
        rm -f penguins.csv && slopewise demo --save penguins.csv >/dev/null
        slopewise fit penguins.csv --target sex -o model.json --report report.html >/dev/null
        slopewise predict model.json penguins.csv --interval 0.95 -o scored.csv
        test -s report.html && test "$(wc -l <scored.csv)" = "$(wc -l <penguins.csv)"
        python - <<'PYTHON'
import sys, numpy, sklearn, slopewise as sw
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

for name in ("LinearRegression", "RidgeCV", "LassoCV", "LogisticRegression", "LogisticRegressionCV"):
    pipeline = make_pipeline(sw.StandardScaler(), sw.PCA(5), getattr(sw, name)())
    cross_val_score(pipeline, *load_wine(return_X_y=True), error_score="raise")
print(f"Python {sys.version.split()[0]}, NumPy {numpy.__version__}, sklearn {sklearn.__version__}")
PYTHON
        echo "  works from $source"
    done
done
