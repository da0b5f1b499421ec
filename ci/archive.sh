#!/usr/bin/env bash
# Fetches from the Debian or Ubuntu mirror that apt already uses. A private sources list and state
# folder leave the machine's apt configuration alone, nothing needs root, and apt checks signatures
# and dates as it always does.
#
#   archive.sh mirror                        print the mirror's address
#   archive.sh source PACKAGE [SUITE...]     print the path of the upstream tarball, from the first
#                                            of these suites that gives it; by default the newest
#   archive.sh unpack ARCH DIR PACKAGE...    unpack these libraries for ARCH, and theirs, into DIR
#   archive.sh program SUITE DIR PACKAGE     unpack SUITE's package and its libraries into DIR
#   archive.sh root SUITE DIR PACKAGE...     the same with all that they depend on, the C library too
#   archive.sh each SUITE ARCH DIR NAME=PACKAGE...
#                                            unpack each package alone into DIR/NAME, if ARCH has it
#
# SUITE may be `own`, the machine's release. In the last two, % in a package's name is its highest number.
set -uo pipefail

mkdir -p "${BUILD:=build}/deps" || exit 2
BUILD=$(cd "$BUILD" && pwd)
: "${KEYRINGS:=/usr/share/keyrings}"

die() {
	echo "setup: error: $*" >&2
	exit 2
}

private_apt() {
	env -C "$state" "${apt_program:-apt-get}" -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/parts" \
		-o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status" -o Dir::Cache="$state/cache" \
		-o Acquire::Languages=none -o APT::Update::Error-Mode=any "${architecture[@]}" "$@" 2>>"$state/log"
}

# Passes on apt's own reason. The caller may have another place to try.
apt_failed() {
	grep '^E:' "$state/log" | head -n 3 >&2
	echo "setup: $1" >&2
	return 1
}

# Sets vendor, mirror and release.
find_mirror() {
	for vendor in Debian Ubuntu; do
		# shellcheck disable=SC2016 # apt expands the fields
		read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' "Label: $vendor" 2>/dev/null |
			grep -v -e '-[a-z]*$') && return
	done
	echo "setup: apt knows no Debian or Ubuntu mirror" >&2
	exit 2
}

# Makes a state that knows one suite. KIND is deb or deb-src.
open_state() {
	local kind=$1 suite=$2 components=main
	[ "$vendor" != Ubuntu ] || components="main universe"
	rm -rf "$state" && mkdir -p "$state"/{lists/partial,cache/archives/partial,parts} && : >"$state/status" || exit 2
	echo "$kind [signed-by=$KEYRINGS/${vendor,,}-archive-keyring.gpg] $mirror $suite $components" >"$state/sources.list"
	private_apt update >/dev/null || apt_failed "the package list of $vendor $suite could not be fetched"
}

tarball_of() { compgen -G "$BUILD/deps/$1_*.orig.tar.*" | grep -v '\.asc$' | sort -V | tail -n 1; }

# apt does not ask again for a file that is there with the right digest.
has_whole_tarball() {
	private_apt source --print-uris --tar-only "$1" >"$state/missing" && ! grep -q '\.orig\.tar\.[a-z0-9]* ' "$state/missing"
}

fetch_source() {
	local package=$1 suite suites=("${@:2}")
	tarball_of "$package" && return
	find_mirror
	if [ ${#suites[@]} -eq 0 ]; then
		suites=(devel)
		[ "$vendor" != Debian ] || suites=(testing stable-backports unstable)
	fi
	for suite in "${suites[@]/#own/$release}"; do
		echo "setup: downloading the $package source package of $vendor $suite" >&2
		open_state deb-src "$suite" || continue
		# It also fetches Debian's own changes, which are not needed.
		private_apt source --download-only --tar-only "$package" >/dev/null || has_whole_tarball "$package" ||
			apt_failed "$package could not be downloaded" || continue
		mv "$state/$package"_*.orig.tar.* "$BUILD/deps/" && tarball_of "$package" && return
	done
	return 2
}

# extract DIR PACKAGE...
extract() {
	local dir=$1 package link
	private_apt download "${@:2}" >/dev/null || apt_failed "the packages could not be downloaded" || return
	rm -rf "$dir" && mkdir -p "$dir" || exit 2
	for package in "$state"/*.deb; do
		dpkg-deb -x "$package" "$dir" || die "$package could not be unpacked"
		rm "$package"
	done
	find "$dir" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
}

with_dependencies() { private_apt --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'; }

# unpack_matching SUITE DIR PATTERN PACKAGE...: of these and what they depend on, those that match.
unpack_matching() {
	local suite=$1 dir=$2 pattern=$3 wanted
	shift 3
	open_state deb "$suite" || return
	# The C and C++ libraries are the machine's or its cross compiler's.
	mapfile -t wanted < <(with_dependencies "$@" | grep -E "$pattern" | grep -vE '^lib(c6|c-|gcc|stdc|crypt|nsl)|python|perl|-bin$')
	[ ${#wanted[@]} -gt 0 ] || apt_failed "$vendor $suite does not have $*" || return
	extract "$dir" "${wanted[@]}"
}

# Prints the newest package of the open suite that has this name, or fails.
newest_package() { apt_program=apt-cache private_apt pkgnames "${1%%%*}" | grep -xE "${1/\%/[0-9]+}" | sort -V | tail -n 1 | grep .; }

unpack_root() {
	local suite=${1/#own/$release} dir=$2 name names=() wanted
	echo "setup: unpacking ${*:3} of $vendor $suite" >&2
	open_state deb "$suite" || return
	for name in "${@:3}"; do
		names+=("$(newest_package "$name")") || apt_failed "$vendor $suite does not have $name" || return
	done
	mapfile -t wanted < <(with_dependencies "${names[@]}")
	[ ${#wanted[@]} -gt 0 ] || apt_failed "$vendor $suite cannot install ${names[*]}" || return
	extract "$dir" "${wanted[@]}" && echo "${names[*]}" >"$dir/packages"
}

unpack_each() {
	local suite=${1/#own/$release} arch=$2 dir=$3 pair package
	echo "setup: unpacking the $arch libraries of $vendor $suite" >&2
	architecture=(-o APT::Architecture="$arch" -o APT::Architectures="$arch")
	open_state deb "$suite" || return
	mkdir -p "$dir" || exit 2
	for pair in "${@:4}"; do
		package=$(newest_package "${pair#*=}") || continue
		extract "$dir/${pair%%=*}" "$package" && echo "$package" >"$dir/${pair%%=*}/packages" || return
	done
	echo "${*:4}" >"$dir/packages"
}

unpack() {
	local arch=$1 dir=$2
	shift 2
	[ "$(cat "$dir/packages" 2>/dev/null)" != "$*" ] || return 0
	echo "setup: unpacking the $arch builds of $*" >&2
	find_mirror
	architecture=(-o APT::Architecture="$arch" -o APT::Architectures="$arch")
	# The machine's own release matches the C library of its cross compilers.
	unpack_matching "$release" "$dir" '^z?lib' "$@" || die "the $arch libraries could not be had; see above"
	echo "$*" >"$dir/packages"
}

architecture=()
state=$BUILD/deps/apt.$$
trap 'rm -rf "$state"' EXIT
case ${1-} in
mirror) find_mirror && echo "$mirror" ;;
source) fetch_source "${@:2}" ;;
unpack) unpack "${@:2}" ;;
program) find_mirror && [ "$vendor" = Debian ] && unpack_matching "$2" "$3" "^z?lib|^$4\$" "$4" ;;
root) find_mirror && unpack_root "${@:2}" ;;
each) find_mirror && unpack_each "${@:2}" ;;
*) die "usage: $0 mirror|source|unpack|program|root|each ...; the head of that file says more" ;;
esac
