#!/bin/sh
# install-redis.sh FOLDER: makes sure that there is a Redis server, on PATH or in FOLDER/bin.
# It prefers the ways that need no root and start no system service.
set -eu
folder=$1

if (PATH="$PATH:$folder/bin" && { command -v redis-server || command -v valkey-server; }) >/dev/null; then
    exit 0
fi
echo "Installing Redis."
for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null &&
        "$conda" create --quiet --yes --prefix "$PWD/$folder" --override-channels --channel conda-forge redis-server; then
        exit 0
    fi
done
if command -v brew >/dev/null; then
    exec brew install redis
fi
if command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    # redis-tools holds the server itself, under another name. The redis-server package only adds a link
    # to it and a system service, which would take Ray's port.
    $sudo apt-get update -qq && $sudo apt-get install -qq --yes redis-tools
    mkdir -p "$folder/bin"
    exec ln -sf "$(command -v redis-check-rdb)" "$folder/bin/redis-server"
fi
echo "Install Redis 7.0 or later, or Valkey, so that redis-server or valkey-server is on PATH." >&2
exit 1
