#!/usr/bin/env bash
# Provides the libdw builds under test. Each ends up as BUILD/elfutils/NAME, a link to a prefix
# whose lib/ holds libdw and libelf from one build; framecheck offers it as elfutils@NAME.
#
#   elfutils.sh find            every release that can be had; an error if there is none
#   elfutils.sh require         only that error, without fetching anything
#   elfutils.sh prefix DIR      the user's installed build, as elfutils@prefix
#   elfutils.sh src PATH        the user's tarball or checkout, as elfutils@src
#   elfutils.sh fetch           print the path of the distribution's source tarball, downloading it once
#   elfutils.sh cross HOST TRIPLE EMULATOR [PATH]   that tarball, or PATH, for BUILD/hosts/HOST; prints NAME
#   elfutils.sh build PATH DIR [CONFIGURE_ARG...]   build a tarball or checkout into DIR/prefix
set -uo pipefail

mkdir -p "${BUILD:=build}/elfutils" "$BUILD/deps" || exit 2
BUILD=$(cd "$BUILD" && pwd)
# The release that the tests name, and the older one that conda-forge gives for comparison.
TESTED_VERSION=0.196
CONDA_VERSION=0.194
SHIMS=$BUILD/deps/include
make_variables=()

say() { echo "setup: $*" >&2; }

die() {
	say "error: $*"
	exit 2
}

has_sample_api() { grep -qs dwflst_sample_getframes "$1"; }

publish() { ln -sfnr "$2" "$BUILD/elfutils/$1"; }

# Runs a command with its output in LOG, and shows the end of the log if it fails.
logged() {
	local log=$1
	shift
	"$@" >>"$log" 2>&1 && return
	tail -n 20 "$log" >&2
	say "'$1' failed; the whole log is $log"
	return 1
}

forget_callers_flags() { unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS CPPFLAGS LDFLAGS CC DESTDIR V; }

# Copies by content, not by time, so that make rebuilds just the files that changed.
sync_tree() {
	local from=$1 work=$2
	if [ -f "$from" ]; then
		rm -rf "$work/unpacked" && mkdir "$work/unpacked" &&
			tar -xf "$from" -C "$work/unpacked" --strip-components=1 || return
		from=$work/unpacked
	fi
	[ -f "$from/libdw/libdw.h" ] || {
		say "$1 is not an elfutils source tree: it has no libdw/libdw.h"
		return 1
	}
	if [ -e "$from/.git" ]; then
		git -C "$from" ls-files -z --cached --others --exclude-standard
	else
		(cd "$from" && find . ! -type d -printf '%P\0')
	fi | while IFS= read -r -d '' file; do
		[ ! -e "$from/$file" ] || printf '%s\0' "$file"
	done | sort -z >"$work/files.new" || return
	local keep_times=()
	if [ -f "$work/files" ]; then
		comm -z -23 "$work/files" "$work/files.new" | (cd "$work/tree" && xargs -0 rm -f --)
	else
		keep_times=(--times) # a release's generated files must stay newer than their sources
	fi
	rsync --links --perms --checksum "${keep_times[@]}" --from0 --files-from="$work/files.new" \
		"$from/" "$work/tree/" && mv "$work/files.new" "$work/files" && rm -rf "$work/unpacked"
}

# On aarch64, 0.196 includes <linux/uio.h> after glibc 2.36's <fcntl.h>, and both define struct iovec.
write_shims() {
	[ -f "$SHIMS/linux/uio.h" ] || { mkdir -p "$SHIMS/linux" && echo '#include <sys/uio.h>' >"$SHIMS/linux/uio.h"; }
}

build_tree() {
	local from=$1 work=$2 log=$2/log dir
	shift 2
	local options=(--prefix="$work/prefix" --libdir="$work/prefix/lib" --disable-debuginfod
		--disable-libdebuginfod --disable-nls --disable-demangler "$@")
	# Objects of another tree or configuration must not be mixed in.
	local origin
	origin="$(realpath "$from") ${options[*]}"
	[ "$(cat "$work/origin" 2>/dev/null)" = "$origin" ] || rm -rf "$work"
	mkdir -p "$work/obj" && echo "$origin" >"$work/origin" && : >"$log" || return
	write_shims && sync_tree "$from" "$work" || return
	forget_callers_flags
	if [ ! -f "$work/obj/Makefile" ]; then
		if ! grep -qzx configure "$work/files"; then
			logged "$log" autoreconf -if "$work/tree" || return
			options+=(--enable-maintainer-mode)
		fi
		logged "$log" env -C "$work/obj" CPPFLAGS="-I$SHIMS" ../tree/configure "${options[@]}" || return
	fi
	for dir in lib libelf libcpu backends libebl libdwelf libdwfl libdwfl_stacktrace libdw; do
		[ ! -d "$work/obj/$dir" ] || logged "$log" make -j"$(nproc)" -C "$work/obj/$dir" "${make_variables[@]}" || return
	done
	for dir in libelf libdwelf libdwfl libdwfl_stacktrace libdw; do
		[ ! -d "$work/obj/$dir" ] || logged "$log" make -C "$work/obj/$dir" install || return
	done
}

fetch_source() { BUILD=$BUILD "$(dirname "$0")/archive.sh" source "$1"; }

release_of() {
	local version=${1##*/elfutils_}
	echo "${version%.orig.*}"
}

system_libdw() { echo "$(pkg-config --variable=libdir libdw 2>/dev/null)/libdw.so.1"; }

is_ready() { has_sample_api "$BUILD/elfutils/$1/lib/libdw.so.1"; }

# The system may have been upgraded since.
forget_system() {
	local link
	for link in "$BUILD"/elfutils/*; do
		[ ! "$link" -ef "$BUILD/deps/system" ] || rm "$link"
	done
}

# It gets a prefix like the others, so that whatever looks for a release by its number finds it.
find_system() {
	local library version prefix=$BUILD/deps/system
	library=$(system_libdw)
	has_sample_api "$library" && version=$(pkg-config --modversion libdw) || return
	say "the system's libdw $version has dwflst_sample_getframes"
	! is_ready "$version" || return 0
	rm -rf "$prefix" && mkdir -p "$prefix/lib" && ln -s "${library%/*}"/lib{dw,elf}.so{,.1} "$prefix/lib" &&
		ln -s "$(pkg-config --variable=includedir libdw)" "$prefix/include" && publish "$version" "$prefix"
}

find_in_archive() {
	local tarball version
	tarball=$(fetch_source elfutils) || return
	version=$(release_of "$tarball")
	if ! is_ready "$version"; then
		say "building elfutils $version (about two minutes)"
		build_tree "$tarball" "$BUILD/deps/archive-$version" && has_sample_api "$BUILD/deps/archive-$version/prefix/lib/libdw.so.1" &&
			publish "$version" "$BUILD/deps/archive-$version/prefix" || return
	fi
	say "elfutils@$version is ready"
}

find_conda() {
	command -v micromamba >/dev/null || return
	if ! is_ready "$1"; then
		say "installing conda-forge's elfutils $1"
		rm -rf "$BUILD/deps/conda-$1"
		logged "$BUILD/deps/conda.log" micromamba create -y -r "$BUILD/deps/mamba" -p "$BUILD/deps/conda-$1" \
			--override-channels -c conda-forge "elfutils=$1" && publish "$1" "$BUILD/deps/conda-$1" || return
	fi
	say "elfutils@$1 is ready"
}

require_any() {
	local library
	for library in "$BUILD"/elfutils/*/lib/libdw.so.1 "$(system_libdw)"; do
		! has_sample_api "$library" || return 0
	done
	die "no libdw has dwflst_sample_getframes; $1"
}

find_all() {
	forget_system
	# The source comes first: the system's build is stripped, so a crash in it has no backtrace.
	is_ready $TESTED_VERSION || find_in_archive || say "warning: the distribution's elfutils source package could not be had"
	find_system
	is_ready $TESTED_VERSION || find_conda $TESTED_VERSION || BUILD=$BUILD "$(dirname "$0")/elfutils-release.sh" $TESTED_VERSION ||
		say "warning: elfutils $TESTED_VERSION could not be had, and 'make check' fails without it"
	! command -v micromamba >/dev/null || find_conda $CONDA_VERSION ||
		say "warning: conda-forge's elfutils $CONDA_VERSION could not be installed"
	require_any "set ELFUTILS_PREFIX or ELFUTILS_SRC to elfutils 0.194 or later"
}

use_prefix() {
	local libdir
	rm -f "$BUILD/elfutils/prefix"
	for libdir in "$1"/lib "$1"/lib64 "$1"/lib/*-linux-*; do
		has_sample_api "$libdir/libdw.so.1" || continue
		mkdir -p "$BUILD/deps/prefix" && ln -sfn "$(realpath "$libdir")" "$BUILD/deps/prefix/lib" &&
			publish prefix "$BUILD/deps/prefix" && say "elfutils@prefix is $libdir" && return
	done
	die "ELFUTILS_PREFIX: $1 has no lib/libdw.so.1 with dwflst_sample_getframes; name an installed 0.194 or later"
}

use_source() {
	# A build that fails must not leave yesterday's library to be tested in its place.
	rm -f "$BUILD/elfutils/src"
	[ -e "$1" ] || die "ELFUTILS_SRC: $1 does not exist; name an elfutils tarball or git checkout"
	say "building $1 as elfutils@src"
	build_tree "$1" "$BUILD/deps/src" || die "ELFUTILS_SRC: $1 does not build"
	has_sample_api "$BUILD/deps/src/prefix/lib/libdw.so.1" ||
		die "ELFUTILS_SRC: $1 has no dwflst_sample_getframes; use 0.194 or later"
	publish src "$BUILD/deps/src/prefix"
}

# zlib is libdw's only dependency. A static one leaves nothing to be found at run time.
build_zlib() {
	local triple=$1 work=$2 tarball options=(--static --prefix="$2")
	[ ! -f "$work/lib/libz.a" ] || return 0
	tarball=$(fetch_source zlib) && rm -rf "$work" && mkdir -p "$work/tree" &&
		tar -xf "$tarball" -C "$work/tree" --strip-components=1 || return
	say "building zlib for $triple"
	forget_callers_flags
	# Debian's tarball leaves out contrib/, where the vector CRC for s390x is.
	! grep -q -e --disable-crcvx "$work/tree/configure" || options+=(--disable-crcvx)
	logged "$work/log" env -C "$work/tree" CHOST="$triple" CFLAGS='-O1 -fPIC' ./configure "${options[@]}" &&
		logged "$work/log" make -j"$(nproc)" -C "$work/tree" libz.a &&
		logged "$work/log" make -C "$work/tree" install
}

cross_build() {
	local home=$BUILD/hosts/$1 triple=$2 from=${4-} name=src
	# In a git checkout, the build runs a generator that it has compiled for the host.
	make_variables=(GENDIS_ENV="$3")
	if [ -z "$from" ]; then
		from=$(fetch_source elfutils) || die "the distribution's elfutils source package could not be downloaded; set ELFUTILS_SRC"
		name=$(release_of "$from")
	fi
	if [ "$name" = src ] || ! has_sample_api "$home/elfutils/$name/lib/libdw.so.1"; then
		rm -f "$home/elfutils/$name"
		[ -e "$from" ] || die "ELFUTILS_SRC: $from does not exist; name an elfutils tarball or git checkout"
		build_zlib "$triple" "$home/deps/zlib" || die "zlib does not build for $1"
		say "building $from for $1 as elfutils@$name:$1"
		build_tree "$from" "$home/deps/$name" --host="$triple" --without-{bzlib,lzma,zstd} CFLAGS=-O1 \
			CPPFLAGS="-I$SHIMS -I$home/deps/zlib/include" LDFLAGS="-L$home/deps/zlib/lib" \
			PKG_CONFIG_LIBDIR="$home/deps/zlib/lib/pkgconfig" || die "$from does not build for $1"
		has_sample_api "$home/deps/$name/prefix/lib/libdw.so.1" ||
			die "ELFUTILS_SRC: $from has no dwflst_sample_getframes; use 0.194 or later"
		mkdir -p "$home/elfutils" && ln -sfnr "$home/deps/$name/prefix" "$home/elfutils/$name" || exit 2
	fi
	echo "$name"
}

case ${1-} in
find) find_all ;;
require) require_any "run 'make setup'" ;;
prefix) use_prefix "$2" ;;
src) use_source "$2" ;;
fetch) fetch_source elfutils || die "the distribution's elfutils source package could not be downloaded" ;;
cross) cross_build "${@:2}" ;;
build) build_tree "$2" "$(realpath -m "$3")" "${@:4}" || die "$2 does not build" ;;
*) die "usage: $0 find | require | prefix DIR | src PATH | fetch | cross HOST TRIPLE EMULATOR [PATH] | build PATH DIR [CONFIGURE_ARG...]" ;;
esac
