#!/usr/bin/env bash
# Fetches from the machine's Debian mirror. A private sources list and state folder leave its apt
# configuration alone, and nothing needs root.
#
#   debian.sh source PACKAGE                 print the path of Debian testing's upstream tarball
#   debian.sh unpack ARCH DIR PACKAGE...     unpack these libraries for ARCH, and theirs, into DIR
set -uo pipefail

mkdir -p "${BUILD:=build}/deps" || exit 2
BUILD=$(cd "$BUILD" && pwd)

die() {
	echo "setup: error: $*" >&2
	exit 2
}

private_apt() {
	env -C "$state" apt-get -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/parts" \
		-o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status" -o Dir::Cache="$state/cache" \
		-o Acquire::Languages=none -o APT::Update::Error-Mode=any "${architecture[@]}" "$@" 2>>"$state/log"
}

apt_failed() {
	tail -n 10 "$state/log" >&2
	die "$1; see apt's message above"
}

# Makes a state that knows one suite. KIND is deb or deb-src.
open_state() {
	local kind=$1 suite=$2 mirror
	# shellcheck disable=SC2016 # apt expands the field
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | head -n 1)
	[ -n "$mirror" ] || die "apt knows no Debian mirror; run 'apt-get update'"
	state=$(mktemp -d "$BUILD/deps/apt.XXXXXX") || exit 2
	trap 'rm -rf "$state"' EXIT
	mkdir -p "$state"/{lists/partial,cache/archives/partial,parts} && : >"$state/status" || exit 2
	echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
	private_apt update >/dev/null || apt_failed "the package list of Debian $suite could not be fetched"
}

tarball_of() { compgen -G "$BUILD/deps/$1_*.orig.tar.*" | grep -v '\.asc$' | sort -V | tail -n 1; }

fetch_source() {
	tarball_of "$1" && return
	echo "setup: downloading Debian testing's $1 source package" >&2
	open_state deb-src testing
	private_apt source --download-only --tar-only "$1" >/dev/null || apt_failed "$1 could not be downloaded"
	mv "$state/$1"_*.orig.tar.* "$BUILD/deps/" && tarball_of "$1"
}

unpack() {
	local arch=$1 dir=$2 suite libraries package link
	shift 2
	[ "$(cat "$dir/packages" 2>/dev/null)" != "$*" ] || return 0
	echo "setup: unpacking Debian's $arch builds of $*" >&2
	# The machine's own release matches the C library of its cross compilers.
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	architecture=(-o APT::Architecture="$arch" -o APT::Architectures="$arch")
	open_state deb "$suite"
	# The C library is the cross compiler's, and the tools that -dev packages depend on are not needed.
	mapfile -t libraries < <(private_apt --simulate --no-install-recommends install "$@" |
		awk '$1 == "Inst" && $2 ~ /^z?lib/ && $2 !~ /^lib(c6|c-|gcc|stdc|crypt|nsl)|python|perl|-bin$/ { print $2 }')
	[ ${#libraries[@]} -gt 0 ] || apt_failed "Debian $suite does not have these packages for $arch"
	private_apt download "${libraries[@]}" >/dev/null || apt_failed "the packages could not be downloaded"
	rm -rf "$dir" && mkdir -p "$dir" || exit 2
	for package in "$state"/*.deb; do
		dpkg-deb -x "$package" "$dir" || die "$package could not be unpacked"
	done
	find "$dir" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
	echo "$*" >"$dir/packages"
}

architecture=()
case ${1-} in
source) fetch_source "$2" ;;
unpack) unpack "${@:2}" ;;
*) die "usage: $0 source PACKAGE | unpack ARCH DIR PACKAGE..." ;;
esac
