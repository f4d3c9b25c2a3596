#!/usr/bin/env bash
# Checks and times PyTorch models on a GPU. It needs a build with the Python package, and a Python of
# the same version with a CUDA build of PyTorch, pytest, scikit-learn and h5py; PYTHON names it.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
export PYTHONPATH=$PWD/build/python
"$python" -c 'import sys, torch
sys.exit(print(torch.cuda.get_device_name()) if torch.cuda.is_available() else "PyTorch sees no GPU.")'
"$python" -m pytest -q -rs tests/python/test_devices.py -k cuda
"$python" -m bench.speed.step_module --device cuda --steps 200
if [[ -d /usr/share/datasets/fashion-mnist ]]; then
  "$python" -m bench.quality.clean_module --device cuda --methods "nestgrad, defaults" "plain training"
fi
