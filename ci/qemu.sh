#!/usr/bin/env bash
# Provides a qemu-user that runs the plugin, in BUILD/qemu, where framecheck looks before PATH.
#
#   qemu.sh lacking TARGET...   print those for which the plugin fails its probe
#   qemu.sh provide TARGET...   provide one for each of those; it is only a warning if none can be had
#   qemu.sh build TARBALL TARGET...   build these from QEMU's source
set -uo pipefail

mkdir -p "${BUILD:=build}/deps" || exit 2
BUILD=$(cd "$BUILD" && pwd)
ci=$(dirname "$0")
own=$BUILD/qemu
export BUILD
# The last Debian release whose qemu-user is linked dynamically, as one that loads plugins must be.
DYNAMIC_SUITE=bookworm
# For systems that have neither. It holds the meson that it needs.
RELEASE=10.0.0
: "${QEMU_MIRROR:=https://download.qemu.org}"

say() { echo "setup: $*" >&2; }

lacking() { "$BUILD/framecheck" doctor --engines "$@" | awk '$2 != "plugin" { print $1 }'; }

# Only those that the system lacks: the plugin must get the system's GLib, which it was built for.
add_libraries() {
	local program=$1 unpacked=$2 name found
	while name=$(ldd "$program" | awk '/not found/ { print $1; exit }') && [ -n "$name" ]; do
		found=$(find "$unpacked" -name "$name" -print -quit)
		[ -n "$found" ] && [ ! -e "$own/lib/$name" ] && install -D "$found" "$own/lib/$name" || return
	done
}

from_packages() {
	local unpacked=$BUILD/deps/qemu-packages target
	"$ci/archive.sh" program $DYNAMIC_SUITE "$unpacked" qemu-user && "$ci/packages.sh" patchelf || return
	say "taking qemu-user from Debian $DYNAMIC_SUITE for $*"
	for target; do
		# QEMU is started with an empty environment. Unlike a RUNPATH, an RPATH serves its libraries too.
		# shellcheck disable=SC2016 # the dynamic linker expands it
		install -D "$unpacked/usr/bin/qemu-$target" "$own/bin/qemu-$target" &&
			patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$own/bin/qemu-$target" &&
			add_libraries "$own/bin/qemu-$target" "$unpacked"
	done
	rm -rf "$unpacked"
}

build() {
	local tarball=$1 work=$BUILD/deps/qemu-source version targets
	shift
	rm -rf "$work" && mkdir -p "$work/obj" && tar -xf "$tarball" -C "$work" --strip-components=1 &&
		version=$(cat "$work/VERSION") || return
	[ "${version%%.*}" -ge 9 ] || { say "QEMU $version gives plugins no registers" && return 1; }
	"$ci/packages.sh" ninja-build python3-{venv,pip,wheel,setuptools} 'meson?' 'python3-pycotap?' \
		'python3-qemu-qmp?' 'device-tree-compiler?' || return
	say "building QEMU $version for $* (about four minutes, and half a minute for each target)"
	unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
	targets=$(printf '%s-linux-user,' "$@")
	if ! (cd "$work/obj" && ../configure --target-list="${targets%,}" --without-default-features --enable-plugins \
		--disable-{docs,tools,werror,debug-info,download,install-blobs} && ninja "${@/#/qemu-}") >"$work.log" 2>&1; then
		tail -n 20 "$work.log" >&2
		say "QEMU $version does not build; the whole log is $work.log"
		return 1
	fi
	(cd "$work/obj" && install -D -t "$own/bin" "${@/#/qemu-}") && rm -rf "$work"
}

from_source_package() {
	local tarball
	tarball=$("$ci/archive.sh" source qemu own) && "$ci/packages.sh" xz-utils && build "$tarball" "$@"
}

from_release() {
	local tarball=$BUILD/deps/qemu-$RELEASE.tar.xz
	[ -f "$tarball" ] || { curl --fail --silent --show-error --location --output "$tarball.part" \
		"$QEMU_MIRROR/${tarball##*/}" && mv "$tarball.part" "$tarball"; } || return
	"$ci/packages.sh" xz-utils && build "$tarball" "$@"
}

provide() {
	local wanted=("$@") way
	for way in from_packages from_source_package from_release ""; do
		mapfile -t wanted < <(lacking "${wanted[@]}")
		# What we provided and does not work must not hide the system's.
		(cd "$own/bin" 2>/dev/null && rm -f -- "${wanted[@]/#/qemu-}")
		[ ${#wanted[@]} -eq 0 ] || mapfile -t wanted < <(lacking "${wanted[@]}")
		[ ${#wanted[@]} -gt 0 ] || { say "the plugin runs for $*" && return; }
		[ -z "$way" ] || $way "${wanted[@]}"
	done
	say "warning: no QEMU that takes the plugin could be had for ${wanted[*]}; install a dynamically" \
		"linked qemu-user 7.2, or 9.0 or later built with --enable-plugins, and run 'make setup' again"
}

case ${1-} in
lacking | provide | build) "$@" ;;
*) say "usage: $0 lacking TARGET... | provide TARGET... | build TARBALL TARGET..." && exit 2 ;;
esac
