#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. Elsewhere it only lists them.
set -euo pipefail

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
	echo "setup: this system has no apt. Install what these Debian packages provide:"
	printf '  %s\n' "$@"
	exit 0
fi

missing=()
for package; do
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done
if [ ${#missing[@]} -eq 0 ]; then
	echo "setup: all $# packages are installed"
	exit 0
fi

as_root=()
if [ "$(id -u)" -ne 0 ]; then
	if ! command -v sudo >/dev/null; then
		echo "setup: error: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
		exit 2
	fi
	as_root=(sudo)
fi

echo "setup: installing ${missing[*]}"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
"${apt[@]}" update || echo "setup: warning: apt-get update failed; trying the package lists at hand" >&2
# --no-remove: the cross compilers conflict with gcc-multilib, which is the user's to give up.
if ! "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}"; then
	echo "setup: error: apt-get could not install ${missing[*]}; see its message above" >&2
	exit 2
fi
