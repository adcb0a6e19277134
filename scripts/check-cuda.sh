#!/usr/bin/env bash
# Builds a copy of the package against a CUDA build of LibTorch, and runs it on the CPU, so no GPU
# is needed. `buntai setup --cuda` finds or downloads LibTorch.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
package_copy=${1:-$(mktemp -d)}
[[ $# -gt 0 ]] || trap 'rm -rf "$package_copy"' EXIT

mkdir -p "$package_copy"
cp -a "$root"/{CMakeLists.txt,package.json,native,dist} "$package_copy"
ln -sfn "$root/node_modules" "$package_copy/node_modules"
cd "$package_copy"
buntai() { node dist/lib/cli/main.js "$@"; }

BUNTAI_WERROR=1 buntai setup --cuda
buntai train "$root/sample/polite.tsv" --device cpu --max-steps 20 --out model --overwrite
[[ $(echo '会議は三時からだ。' | buntai rewrite model --device cpu) == '会議は三時からです。' ]]

# With no visible GPU, this message proves that the CUDA module loaded.
export CUDA_VISIBLE_DEVICES=
[[ $(echo '雨だ。' | buntai rewrite model --device cuda 2>&1) == *'CUDA finds no GPU'* ]]
[[ $(echo '雨だ。' | buntai rewrite model) == '雨です。' ]]
echo 'The CUDA build compiles, links and loads, and runs on the CPU.'
