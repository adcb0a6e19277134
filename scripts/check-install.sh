#!/usr/bin/env bash
# Installs the last commit from git, from a tarball and with prebuilt addons, then trains and
# rewrites through the CLI, ESM, CommonJS and TypeScript. It builds the addons twice. Run it as a
# non-root user, with the system packages and npm 12 installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
expected_rewrite='会議は三時からです。'

create_project() {
  mkdir "$temp_directory/$1" && cd "$temp_directory/$1"
  echo '{ "private": true }' >package.json
}

test_all_interfaces() {
  npx buntai train node_modules/buntai/sample/polite.tsv --max-steps 20 --out polite --overwrite
  [[ $(echo '会議は三時からだ。' | npx buntai rewrite polite) == "$expected_rewrite" ]]

  local program="
    const pairs = await readPairs('node_modules/buntai/sample/polite.tsv');
    const rewriter = await train({ pairs, maxSteps: 20 });
    console.log(await rewriter.rewrite('会議は三時からだ。'));"
  echo "import { readPairs, train } from 'buntai'; $program" | tee imports.mjs >typed.mts
  echo "const { readPairs, train } = require('buntai'); (async () => { $program })();" >requires.cjs
  npx tsc --strict --exactOptionalPropertyTypes --module node16 --target es2022 --types node typed.mts
  for file in imports.mjs requires.cjs typed.mjs; do [[ $(node $file) == "$expected_rewrite" ]]; done
}

git clone --quiet "$root" "$temp_directory/checkout"
(cd "$temp_directory/checkout" && npm ci --silent && npm pack --silent --pack-destination "$temp_directory")

create_project 'from git'
npm install --silent --allow-git=root "git+file://$temp_directory/checkout" typescript @types/node
rm -rf "$temp_directory/checkout"
[[ ! -e node_modules/buntai/addons ]]
# The metrics need no addon, except for the MeCab tokenizer.
[[ $(node -e "require('buntai').score(['a b c d'], ['a b c d'], { tokenizer: '13a' })
  .then(({ bleu }) => console.log(Math.round(bleu)))") == 100 ]]
npx buntai setup --no-system-packages
test_all_interfaces

# If LIBTORCH is set, setup must not need Python, so replace Python and pip with `false`.
if [[ -n ${LIBTORCH:-} ]]; then
  mkdir "$temp_directory/bin"
  for name in python python3 pip pip3; do ln -s "$(type -P false)" "$temp_directory/bin/$name"; done
  PATH=$temp_directory/bin:$PATH
fi
create_project '文体 の tarball'
npm install --silent "$temp_directory"/buntai-*.tgz typescript @types/node
# From a lock file, npm infers an install script for any package that holds a binding.gyp.
npm ci >npm-ci.log 2>&1
[[ $(<npm-ci.log) != *install-scripts* && ! -e node_modules/buntai/addons ]]
npx buntai setup
test_all_interfaces

# A package with prebuilt addons needs no setup.
cd node_modules/buntai
for addon in addons/{text,engine}; do
  mkdir "$addon/prebuilds"
  mv "$addon/build/Release" "$addon/prebuilds/$(node -p 'process.platform + "-" + process.arch')"
done
npm pack --silent --ignore-scripts --pack-destination "$temp_directory"
create_project prebuilt
npm install --silent --ignore-scripts "$temp_directory"/buntai-*.tgz typescript @types/node
test_all_interfaces
echo 'The package installs and works.'
