#!/usr/bin/env bash
# Gets opforge in each way that users can, from outside the checkout, and runs what comes of it. It takes the last
# commit, so that a file that git or a package leaves out is missed. `make check-install` sets OPFORGE_LIBTORCH.
set -euo pipefail
url="file://$(git -C "$(dirname "$0")" rev-parse --show-toplevel)"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$url" clone
commit=$(git -C clone rev-parse HEAD)
# One folder for all the builds, so that other people's crates are compiled once.
export CARGO_TARGET_DIR="$work/target"

# Building must not need libtorch.
cargo() { env -u OPFORGE_LIBTORCH cargo "$@"; }

expect() {
  local wanted=$1 printed
  shift
  printed=$("$@")
  [[ $printed == "$wanted"* ]] || { printf '%s printed:\n%s\n' "$*" "$printed" >&2 && exit 1; }
}

cargo install --quiet --root by-path --path clone
expect 'tensor([21, 42])' by-path/bin/opforge call add '[1, 2]' '[10, 20]' alpha=2
echo "ok: cargo install by path"

cargo install --quiet --root by-git --git "$url" --rev "$commit" opforge
expect 'tensor([21, 42])' by-git/bin/opforge call add '[1, 2]' '[10, 20]' alpha=2
echo "ok: cargo install by git URL"

cargo new --quiet user
cp clone/tests/consumer/src/main.rs user/src
(cd user && cargo add --quiet --git "$url" --rev "$commit" opforge opforge-example-plugin && cargo build --quiet)
expect $'tensor([ 0, -1, -2]) tensor([0, 2, 4])\ntensor([0.8485, 2.2627])' target/debug/user
echo "ok: an op, a declaration and a kernel in a crate that depends on the git URL"

(cd clone && cargo package --quiet --workspace)
echo "ok: cargo package --workspace, which builds each package"
