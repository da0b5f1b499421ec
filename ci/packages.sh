#!/usr/bin/env bash
# packages.sh PACKAGE...: installs those that are missing, with apt, dnf or pacman.
#
# The names are Debian's, and package-names.tsv gives the other systems'. Of A/B the first that the
# system offers is taken. One that ends in ? is left out, and named, if the system does not offer it.
set -euo pipefail

names=${0%/*}/package-names.tsv

if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
	column=1
	refresh=(apt-get -q -o DPkg::Lock::Timeout=300 update)
	# --no-remove: the cross compilers conflict with gcc-multilib, which is the user's to give up.
	install=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install -y --no-install-recommends --no-remove)
	by_hand="apt-get install"
	is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }
	offered() { LC_ALL=C apt-cache policy "$@" | awk '/^[^ ]/ { sub(/:.*/, ""); name = $0 } /^  Candidate: [^(]/ { print name }'; }
elif command -v dnf >/dev/null; then
	column=2
	refresh=(dnf -q makecache)
	install=(dnf install -y --setopt=install_weak_deps=False)
	by_hand="dnf install"
	is_installed() { rpm -q --whatprovides "$1" >/dev/null 2>&1; }
	offered() { dnf -q repoquery --queryformat '%{name}\n' "$@"; }
elif command -v pacman >/dev/null; then
	column=3
	# Arch does not support new lists without a whole upgrade, which is the user's to start.
	refresh=(true)
	install=(pacman -S --needed --noconfirm)
	by_hand="pacman -Syu"
	is_installed() { pacman -T "$1" >/dev/null; }
	offered() { pacman -Slq; }
else
	echo "setup: this system has none of apt, dnf and pacman. Install what these Debian packages provide:"
	printf '  %s\n' "${@%\?}"
	exit 0
fi

# The table's first column holds patterns. A name that matches none is the same everywhere.
translate() {
	local name=${1%\?} optional=${1//[^?]/} row own
	while [ "$column" -gt 1 ] && IFS=$'\t' read -ra row; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $name == ${row[0]} ]] || continue
		read -ra own <<<"${row[column - 1]}"
		[ "${own[0]}" = - ] || printf '%s\n' "${own[@]/%/$optional}"
		return
	done <"$names"
	echo "$1"
}

# first_that TEST A/B?
first_that() {
	local choices choice
	IFS=/ read -ra choices <<<"${2%\?}"
	for choice in "${choices[@]}"; do
		! "$1" "$choice" || { echo "$choice" && return; }
	done
	return 1
}

is_offered() { grep -qxF -e "$1" <<<"$on_offer"; }

# Only the first choice will do before the lists are known: a later one may be there but too old.
wanted=()
while read -r package; do
	is_installed "${package%%[/?]*}" || wanted+=("$package")
done < <(for package; do translate "$package"; done | sort -u)
if [ ${#wanted[@]} -eq 0 ]; then
	echo "setup: all $# packages are installed"
	exit 0
fi

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
can_install() { [ ${#as_root[@]} -eq 0 ] || command -v sudo >/dev/null; }

# Sorts what is wanted into missing, left_out and unknown.
choose() {
	local package choice every
	missing=() left_out=() unknown=()
	IFS='/ ' read -ra every <<<"${wanted[*]%\?}"
	on_offer=$(offered "${every[@]}" || true)
	for package in "${wanted[@]}"; do
		if choice=$(first_that is_offered "$package" || first_that is_installed "$package"); then
			is_installed "$choice" || missing+=("$choice")
		elif [[ $package == *\? ]]; then
			left_out+=("${package%\?}")
		else
			unknown+=("${package%%/*}")
		fi
	done
}

choose
if [ $((${#missing[@]} + ${#unknown[@]})) -gt 0 ] && can_install; then
	"${as_root[@]}" "${refresh[@]}" || echo "setup: warning: ${refresh[0]} could not renew its lists; trying those at hand" >&2
	choose
fi
[ ${#left_out[@]} -eq 0 ] || echo "setup: this system does not offer ${left_out[*]}"
missing+=("${unknown[@]}")
[ ${#missing[@]} -gt 0 ] || exit 0

if ! can_install; then
	echo "setup: error: there is no sudo; as root, run: $by_hand ${missing[*]}" >&2
	exit 2
fi
echo "setup: installing ${missing[*]}"
if ! "${as_root[@]}" "${install[@]}" "${missing[@]}"; then
	echo "setup: error: the packages could not be installed; see the message above, then run as root: $by_hand ${missing[*]}" >&2
	exit 2
fi
