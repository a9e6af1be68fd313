#!/bin/sh
# install-redis.sh FOLDER: makes sure that there is a Redis server, on PATH or in FOLDER/bin.
# It prefers the ways that need no root and start no system service.
set -eu
case $1 in /*) folder=$1 ;; *) folder=$PWD/$1 ;; esac

if (PATH="$PATH:$folder/bin" && { command -v redis-server || command -v valkey-server; }) >/dev/null; then
    exit 0
fi
echo "Installing Redis."
for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null &&
        "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge redis-server; then
        exit 0
    fi
done
if command -v brew >/dev/null; then
    exec brew install redis
fi
if command -v apt-get >/dev/null; then
    # redis-tools holds the server itself, under another name. The redis-server package only adds a link
    # to it and a system service, which would take Ray's port.
    sh "$(dirname "$0")/apt-install.sh" redis-tools
    mkdir -p "$folder/bin"
    exec ln -sf "$(command -v redis-check-rdb)" "$folder/bin/redis-server"
fi
echo "Install Redis 7.0 or later, or Valkey, so that redis-server or valkey-server is on PATH." >&2
exit 1
