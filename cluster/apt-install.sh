#!/bin/sh
# apt-install.sh PACKAGE...
set -eu
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo

# A machine that has just booted may be updating itself. `install` can wait for that lock; `update` cannot.
for _ in 1 2 3 4 5 6; do
    $sudo apt-get update -qq && break
    sleep 10
done
$sudo apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=600 "$@"
