#!/usr/bin/env bash
# Includes point one way. Each line below gives a folder and what it may include beside itself.
# Code that runs in a guest is no part of that.
set -euo pipefail

core="harness/base arch harness/cfi"
# The checker must share no more than the CFI parser with the library that it judges.
judging="$core harness/format harness/adapters harness/judge"

status=0
while read -r folder allowed; do
	[ -d "$folder" ] || continue
	pattern=$(echo "$folder $allowed" | tr ' ' '|')
	if grep -rnE --include='*.[ch]' --exclude-dir={fixtures,workloads} '^#include "[^"]+/' "$folder" |
		grep -vE "#include \"($pattern)/|^arch/[^/]+/guest\.h:"; then
		echo "$folder may include only: ${allowed:-itself}"
		status=1
	fi
done <<LAYERS
harness/base
arch harness/base
harness/cfi harness/base arch
harness/format $core
harness/unwind $core
harness/adapters $core harness/unwind
generators/random harness/base
generators/recorder $core harness/format
generators/plugin $core harness/format generators/recorder
harness/judge $judging harness/malformed
harness/report $judging
harness/export $judging harness/report
harness/malformed $judging harness/report
harness/audit $judging harness/report generators/recorder
LAYERS

if grep -rnE --include='*.[ch]' 'cfi/row\.h|find_fde' generators; then
	echo "the recorder must never read CFI"
	status=1
fi
exit $status
