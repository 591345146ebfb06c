#!/usr/bin/env bash
# Runs a command on a copy of this checkout, in a chroot of another release of Debian.
#
#   in_debian.sh SUITE COMMAND...      such as: in_debian.sh trixie make demo
#
# The chroot is build/debian-SUITE, or the folder in CHROOT. It starts as a minimal system, and keeps
# what commands install in it. The copy has the checkout's path, inside the chroot, and is brought up
# to date each time. It leaves out what git ignores, so it has its own .venv and build.
#
# All mounts are in a private namespace, which ends with the command. From outside, the chroot is
# therefore always a plain folder, and `sudo rm -rf` removes it and nothing else.
set -euo pipefail

say() { echo "in_debian: $*" >&2; }
fail() { say "$*"; exit 1; }

[ $# -ge 2 ] || fail "give a release of Debian and a command, such as: sid make demo"
script=$(realpath "$0")
checkout=$(dirname "$(dirname "$script")")
suite=$1
root=$(realpath -m "${CHROOT:-$checkout/build/debian-$suite}")
data=${PARABLOCKS_DATA:+$(realpath -e "$PARABLOCKS_DATA")}

if [ "$(id -u)" -ne 0 ]; then
    command -v sudo >/dev/null || fail "a chroot needs root, and there is no sudo."
    mkdir -p "$checkout/build" # or it would belong to root
    say "a chroot needs root, so this goes on through sudo"
    exec sudo --preserve-env "$script" "$@"
elif [ "${IN_DEBIAN_PROCESS:-}" != $$ ]; then
    IN_DEBIAN_PROCESS=$$ exec unshare --mount --propagation private "$script" "$@"
fi
shift

# Of the caller's variables, only our own and those that lead to the network are passed on.
settings=(HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin "TERM=${TERM:-dumb}")
for name in $(compgen -e | grep -iE '^(PARABLOCKS_.*|PIP_INDEX_URL|(https?|no)_proxy)$'); do
    settings+=("$name=${!name}")
done
settings+=("PARABLOCKS_DATA=$data")

inside() { chroot "$root" env --ignore-environment "${settings[@]}" "$@"; }

# The file "suite" says that the folder is ours, and "ready" that debootstrap has finished.
claim_folder() {
    if [ ! -e "$root/.in_debian/suite" ]; then
        [ -z "$(ls -A "$root" | grep -vx .in_debian)" ] ||
            fail "$root holds other files. Name a new or empty folder in CHROOT."
        mkdir -p "$root/.in_debian"
        echo "$suite" >"$root/.in_debian/suite"
    fi
    [ "$(cat "$root/.in_debian/suite")" = "$suite" ] ||
        fail "$root holds Debian $(cat "$root/.in_debian/suite"). Name another folder in CHROOT."
}

bootstrap() {
    if ! command -v debootstrap >/dev/null; then
        command -v apt-get >/dev/null || fail "install debootstrap first."
        say "installing from apt, on this machine: debootstrap"
        apt-get update -qq && apt-get install -y -qq debootstrap >/dev/null
    fi
    if findmnt --list --noheadings --output TARGET | grep -F "$root/" >&2; then
        fail "these are mounted in $root, which must be made anew. Unmount them first."
    fi
    find "$root" -xdev -mindepth 1 ! -path '*/.in_debian*' -delete # what an interrupted run has left
    say "installing a minimal Debian $suite, with make and rsync, into $root"
    unshare --mount debootstrap --variant=minbase --include=make,rsync "$suite" "$root" \
        >"$root/.in_debian/log" || fail "debootstrap has failed. See $root/.in_debian/log."
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # packages must start no daemons
    chmod +x "$root/usr/sbin/policy-rc.d"
    touch "$root/.in_debian/ready"
}

# The chroot reaches apt and PyPI as this machine does, also through a proxy with its own certificate.
copy_network_settings() {
    local certificates=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
    cp --remove-destination /etc/hosts /etc/resolv.conf "$root/etc"
    if [ -e "$certificates" ]; then
        cp "$certificates" "$root/.in_debian/certificates"
        settings+=(PIP_CERT=/.in_debian/certificates)
    fi
    if command -v apt-config >/dev/null; then
        apt-config dump | sed -nE '/^Acquire::(https?::Proxy|Check-)/p' >"$root/etc/apt/apt.conf.d/99host"
    fi
}

mount_folders() {
    mount --bind "$root" "$root" # a command can then make a mount namespace of its own
    mount --types proc proc "$root/proc"
    mount --rbind /dev "$root/dev"
    mount --rbind /sys "$root/sys"
    if [ -n "$data" ]; then
        mkdir -p "$root$data"
        mount --bind --read-only "$data" "$root$data"
    fi
}

copy_checkout() {
    local original=/.in_debian/checkout
    mkdir -p "$root$original" "$root$checkout"
    mount --bind --read-only "$checkout" "$root$original"
    inside rsync --archive --no-owner --no-group --delete --exclude=/.git \
        --exclude="${root#"$checkout"}" --exclude-from=$original/.gitignore $original/ "$checkout"
    umount "$root$original"
}

# If another command is still installing, dpkg reports that it "has locked the database".
finish_interrupted_apt() {
    local audit
    audit=$(inside dpkg --audit 2>&1) || true
    [ -n "$audit$(ls "$root/var/lib/dpkg/updates")" ] && [[ $audit != *"has locked"* ]] || return 0
    say "finishing an installation that was interrupted"
    inside DEBIAN_FRONTEND=noninteractive sh -c \
        'dpkg --configure --pending; apt-get install -y -qq --fix-broken --no-install-recommends' \
        >"$root/.in_debian/log" 2>&1 || fail "apt has failed. See $root/.in_debian/log."
}

mkdir -p "$root"
{
    flock 3 # another command may be setting up the same chroot
    claim_folder
    [ -e "$root/.in_debian/ready" ] || bootstrap
    copy_network_settings
    copy_checkout
    mount_folders
    finish_interrupted_apt
} 3<"$root"

exec chroot "$root" env --ignore-environment --chdir="$checkout" "${settings[@]}" "$@"
