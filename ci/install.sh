#!/usr/bin/env bash
# Copies framecheck below ROOT, which is DESTDIR and PREFIX, and lists each file in a manifest, so
# that uninstalling removes those and nothing else.
#
#   install.sh install ROOT BUILD PROGRAM...
#   install.sh uninstall ROOT
set -euo pipefail
shopt -s nullglob
umask 022

verb=$1
root=$2
home=lib/framecheck
manifest=$root/$home/manifest

die() {
	echo "$verb: $*" >&2
	exit 2
}

# put MODE FILE TARGET
put() {
	echo "$3" >>"$manifest"
	install -D -m "$1" -- "$2" "$root/$3"
}

# put_tree FOLDER TARGET
put_tree() {
	find "$1" -type f ! -name '*.mk' ! -name '*.pyc' -printf '%P\n' | LC_ALL=C sort >"$manifest.part"
	sed "s,^,$2/," "$manifest.part" >>"$manifest"
	mkdir -p -- "$root/$2"
	tar -C "$1" -c --mode=u+w,go=rX --verbatim-files-from -T "$manifest.part" |
		tar -C "$root/$2" -x --no-same-owner --touch
	rm -- "$manifest.part"
}

# A libdw from conda-forge finds its compression libraries beside itself; they come along.
put_libdw() {
	local libdir target=$home/elfutils/${1##*/}/lib name
	libdir=$(realpath "$1/lib")
	for name in libdw.so.1 libelf.so.1; do
		put 644 "$libdir/$name" "$target/$name"
	done
	# shellcheck disable=SC2016 # the dynamic linker expands it
	grep -qF '$ORIGIN' "$libdir/libdw.so.1" || return 0
	for name in $(ldd "$libdir/libdw.so.1" | grep -F "=> $libdir/" | awk '{print $1}'); do
		put 644 "$libdir/$name" "$target/$name"
	done
}

remove_listed() {
	local own
	(cd "$root" && xargs --delimiter='\n' rm -f --) <"$manifest"
	rm -f -- "$manifest"
	for own in "$home" share/framecheck share/doc/framecheck; do
		[ ! -d "$root/$own" ] || find "$root/$own" -type d -empty -delete
	done
}

install_all() {
	local build=$1 file
	shift
	[ ! -f "$manifest" ] || remove_listed # an older version's files must not linger
	{ mkdir -p -- "$root/$home" "$root/bin" && : >"$manifest"; } 2>/dev/null ||
		die "cannot write to $root; use sudo, or choose a folder of your own with PREFIX="
	for file in "$@" "$build"/adapters/*; do
		[ ! -f "$file" ] || put "$([ -x "$file" ] && echo 755 || echo 644)" "$file" "$home/${file#"$build"/}"
	done
	echo bin/framecheck >>"$manifest"
	ln -sfn "../$home/framecheck" "$root/bin/framecheck"
	for file in "$build"/elfutils/*; do
		[ ! -f "$file/lib/libdw.so.1" ] || [ "$file" -ef "$build/deps/system" ] || put_libdw "$file"
	done
	for file in "$build"/qemu/{bin,lib}/*; do
		put 755 "$file" "$home/${file#"$build"/}"
	done
	for file in "$build"/man/*.1; do
		put 644 "$file" "share/man/man1/${file##*/}"
	done
	put 644 harness/cli/completion.bash share/bash-completion/completions/framecheck
	put 644 README.md share/doc/framecheck/README.md
	put 644 LICENSE share/doc/framecheck/LICENSE
	put_tree docs share/doc/framecheck/docs
	[ ! -d examples ] || put_tree examples share/doc/framecheck/examples
	put_tree corpus share/framecheck/corpus
	echo "installed $root/bin/framecheck"
}

[[ $root == /* ]] || root=$PWD/$root manifest=$PWD/$manifest
case $verb in
install) install_all "${@:3}" ;;
uninstall)
	[ -f "$manifest" ] || die "framecheck is not installed in $root; give the PREFIX and DESTDIR of 'make install'"
	remove_listed
	;;
*) die "usage: $0 install ROOT BUILD PROGRAM... | uninstall ROOT" ;;
esac
