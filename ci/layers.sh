#!/usr/bin/env bash
# Includes point one way. Each line below gives a folder and what it may include beside itself, and
# names only folders above it. Code that runs in a guest is no part of that.
set -euo pipefail

core="harness/base arch harness/tables"
# The checker must share no more than the table readers with the library that it judges.
judging="$core harness/modules harness/format harness/checker harness/adapters harness/subject"
running="$judging harness/results harness/known"
suites="$running harness/run harness/scoring harness/report harness/reproducer"

status=0
earlier=" "
while read -r folder allowed; do
	for other in $allowed; do
		[[ $earlier == *" $other "* ]] || { echo "$folder may not include $other, which is not above it"; status=1; }
	done
	earlier+="$folder "
	# Each suite has a line of its own, so their parent's line covers only its own files.
	own=$([ "$folder" = harness/suites ] && echo "$folder/[^/]+" || echo "$folder/.+")
	mapfile -t files < <(find "$folder" -name '*.[ch]' ! -path '*/fixtures/*' | grep -xE "$own" | grep -vxE 'arch/[^/]+/guest\.h')
	if grep -nHE '^#include "[^"]+/' "${files[@]}" | grep -vE "#include \"((${allowed// /|})/[^/]+|$own)\""; then
		echo "$folder may include only: ${allowed:-itself}"
		status=1
	fi
done <<LAYERS
harness/base
arch harness/base
harness/tables harness/base arch
harness/modules $core
harness/format $core harness/modules
harness/unwind $core
harness/adapters $core harness/unwind
generators/random harness/base
generators/transfers $core harness/modules harness/format
generators/recorder/truth $core harness/modules harness/format
generators/recorder/engines $core harness/modules harness/format generators/recorder/truth
harness/checker $core harness/modules harness/format
harness/subject $core harness/modules harness/format harness/checker harness/adapters
harness/export $judging
harness/replicas $judging harness/export generators/recorder/engines
harness/mutants $judging
harness/results $judging
harness/known $judging harness/results
harness/report $running
harness/reproducer $judging
harness/run $running
harness/scoring $running harness/run
harness/audit $running harness/report
harness/suites $suites
$(for suite in harness/suites/*/; do echo "${suite%/} $suites harness/suites"; done)
harness/maintainer $suites harness/suites/probes harness/suites harness/suites/malformed
harness/vectors $suites harness/suites/probes
harness/cli $suites harness/vectors harness/suites/probes harness/suites harness/suites/malformed harness/maintainer harness/audit harness/export harness/unwind generators/random generators/recorder/engines
LAYERS

if grep -rnE --include='*.[ch]' 'tables/(table|row)\.h|module_(find_entry|entry_in)' generators; then
	echo "the recorder must never read unwind tables"
	status=1
fi
if grep -rnE 'child_(start|output)|g_spawn|subject_(create|start)|trials?_run' harness/report --exclude='disassembly.c'; then
	echo "a report starts no process but a disassembler"
	status=1
fi
exit $status
