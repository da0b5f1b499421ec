#!/usr/bin/env bash
# elfutils-release.sh VERSION: provides that release as elfutils@VERSION, unless it is at hand.
set -euo pipefail

version=$1
: "${BUILD:=build}" "${ELFUTILS_MIRROR:=https://sourceware.org/elfutils/ftp}"
work=$BUILD/deps/release-$version

die() {
	echo "setup: $*" >&2
	exit 2
}

[[ $version =~ ^[0-9]+\.[0-9]+$ ]] || die "ELFUTILS_VERSION: '$version' is not a release; write it like 0.194"
[ ! -f "$BUILD/elfutils/$version/lib/libdw.so.1" ] || exit 0

mkdir -p "$BUILD/deps" "$BUILD/elfutils"
if [ ! -f "$work.tar.bz2" ]; then
	curl --fail --silent --show-error --location --output "$work.part" \
		"$ELFUTILS_MIRROR/$version/elfutils-$version.tar.bz2" ||
		die "elfutils $version could not be downloaded; check the version, or set ELFUTILS_MIRROR"
	mv "$work.part" "$work.tar.bz2"
fi
echo "setup: building elfutils $version (about two minutes)" >&2
BUILD=$BUILD "$(dirname "$0")/elfutils.sh" build "$work.tar.bz2" "$work"
ln -sfnr "$work/prefix" "$BUILD/elfutils/$version"
