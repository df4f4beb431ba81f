#!/bin/sh
# Installs the development tools if they are missing, with npm or else with Deno, then runs one task.
set -eu
cd "$(dirname "$0")/.."
task=$1
shift

tools() { sed -n '/"devDependencies"/,$p' "$1" 2>/dev/null; }
if [ "$(tools package.json)" != "$(tools node_modules/.installed-for)" ]; then
  if command -v npm >/dev/null; then npm ci --no-audit --no-fund --loglevel=error; else deno install --allow-scripts; fi
  cp package.json node_modules/.installed-for
fi
bun=node_modules/bun/bin/bun.exe
deno=node_modules/deno/deno

case $task in
check)
  $deno fmt --check
  $deno lint
  $deno check --quiet install.ts cli.ts hooks/gate.ts hooks/stop.ts hooks/watcher.ts lib/core/mod.ts
  exec $bun test/check_mod.ts
  ;;
test) exec $bun test/run.ts "$@" ;;
*) exec $bun "test/$task.ts" "$@" ;;
esac
