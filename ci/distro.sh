#!/usr/bin/env bash
# distro.sh SUITE ROOT [VARIABLE=VALUE...]: runs the README's two commands, on the committed sources,
# in a new root of that Debian suite which holds only git and make. ROOT is kept, for a look afterwards.
set -euo pipefail

suite=$1
root=$(realpath -m "$2")
shift 2

die() {
	echo "check-distro: $*" >&2
	exit 2
}

# The mounts are in a namespace of their own, and end with the command.
inside() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount sh -ec 'for folder in dev proc sys; do mount --rbind /$folder "$0/$folder"; done; exec chroot "$0" "$@"' \
		"$root" env -i -C /root/framecheck HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin \
		${ELFUTILS_MIRROR:+"ELFUTILS_MIRROR=$ELFUTILS_MIRROR"} ${QEMU_MIRROR:+"QEMU_MIRROR=$QEMU_MIRROR"} "$@"
}

[ "$(id -u)" -eq 0 ] || die "making and entering a root needs root; use sudo"
"$(dirname "$0")/packages.sh" debootstrap debian-archive-keyring git
mirror=${DEBIAN_MIRROR:-$("$(dirname "$0")/archive.sh" mirror)} || die "set DEBIAN_MIRROR"

echo "check-distro: making a root of $suite in $root"
rm -rf --one-file-system "$root" && mkdir -p "$root"
debootstrap --force-check-gpg --variant=minbase --include=git,make "$suite" "$root" "$mirror" >"$root.log" 2>&1 ||
	die "debootstrap failed; see $root.log"
# The root reaches the mirror in the way that this machine does.
apt-config dump --no-empty Acquire | grep -vE '^Acquire::(IndexTargets|CompressionTypes)' >"$root/etc/apt/apt.conf.d/50machine"
cp /etc/hosts "$root/etc/"

SECONDS=0
git clone --quiet --no-local --depth 1 . "$root/root/framecheck"
inside make setup conformance "$@" || die "'make setup conformance' failed on $suite"
echo "check-distro: $SECONDS s from the clone to the table"
! grep '^NO_PLUGIN := .' "$root/root/framecheck/build/setup-findings" || die "$suite got no QEMU that takes the plugin"
inside make setup check "$@" || die "'make setup check' failed on $suite"
echo "check-distro: $suite passed, $SECONDS s after the clone"
