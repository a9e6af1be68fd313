#!/bin/bash
# host.sh NAME DISK [FOLDER...]: the first process of a made-up machine, in namespaces of its own.
# It has its own /etc, /run, /tmp, home folder and crontabs; only DISK outlives it. The FOLDERs stay visible.
set -euo pipefail
name=$1 disk=$2
shift 2
hostname "$name"
ip link set lo up
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/{home,sshd,real-tmp,etc/pam.d} "$disk"/{home,cron/crontabs}
mount --bind "$disk/home" /run/home
mount --bind "$disk/cron" /var/spool/cron

cp -a /etc/{alternatives,group,ld.so.cache} /run/etc
printf '%s\n' root:x:0:0::/run/home:/bin/bash sshd:x:100:65534::/run/sshd:/bin/false >/run/etc/passwd
printf '%s\n' "127.0.0.1 localhost" "127.0.1.1 $name" >/run/etc/hosts
printf '%s: files\n' passwd group hosts >/run/etc/nsswitch.conf
printf '%s required pam_permit.so\n' auth account session >/run/etc/pam.d/cron
mount --bind /run/etc /etc

mount --rbind /tmp /run/real-tmp
mount -t tmpfs tmpfs /tmp
for folder; do
    if [[ $folder == /tmp/* ]]; then
        mkdir -p "$folder"
        mount --bind "/run/real-tmp/${folder#/tmp/}" "$folder"
    fi
done
umount --lazy /run/real-tmp

echo ready
read -r _ # until the cable is in
if [ -f /run/home/.ssh/authorized_keys ]; then
    "$(command -v sshd)" -f /dev/null -h /run/home/.ssh/host_key -o StrictModes=no -o "SetEnv PATH=$PATH"
    cron
fi
read -r _ # the machine goes down with the test, however that ends
