#!/usr/bin/env bash
# gpu_suite.sh pack FOLDER   builds the GPU suite into FOLDER, with this script. It needs cargo, and no GPU.
# gpu_suite.sh [PYTHON]      runs a packed suite beside PYTHON's CUDA torch, with NumPy, expecttest and safetensors.
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"

if [[ "${1:-}" == pack ]]; then
  folder="${2:?name a folder}"
  binary="$(cargo test --manifest-path "$here/../Cargo.toml" --release --test gpu --no-run --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\/gpu-[^"]*\)".*/\1/p')"
  install -D --strip "$binary" "$folder/gpu-suite"
  install "$0" "$folder/gpu_suite.sh"
  exit
fi

suite="$here/gpu-suite"
[[ -x "$suite" ]] || { echo "There is no $suite. Make it with: $0 pack FOLDER" >&2; exit 1; }
export OPFORGE_PYTHON="${1:-python3}" OPFORGE_REQUIRE_GPU=1
OPFORGE_LIBTORCH="$("$OPFORGE_PYTHON" -c 'import expecttest, numpy, safetensors, torch; print(torch.__path__[0] + "/lib")')"
export OPFORGE_LIBTORCH

# Every stage runs, since time on a GPU is scarce.
failed=()
"$suite" --test-threads 1 --nocapture || failed+=(tests)
if command -v compute-sanitizer >/dev/null; then
  # Pooled memory would hide overruns, and graphs cannot be captured without it.
  PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1 --target-processes application-only \
    "$suite" --test-threads 1 routines:: matrices:: guards:: || failed+=(compute-sanitizer)
else
  failed+=("compute-sanitizer (it is not on PATH)")
fi
"$suite" --ignored --nocapture bench || failed+=(benchmarks)

((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" >&2; exit 1; }
