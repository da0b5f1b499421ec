"""Guards the evidence checker, whose bugs would excuse everyone. As a program, it rewrites the pins."""

import json
import sys

from support import CORPUS, FRAMECHECK, run

CORPUS_GAPS = f"--known-gaps={CORPUS / 'cfi-gaps.ini'}"
TOOLCHAIN_GAPS = f"--known-gaps={CORPUS / 'toolchain-findings.ini'}"
NEWER_TOOLCHAIN_GAPS = f"--known-gaps={CORPUS / 'newer-toolchain-findings.ini'}"


def reference_report(arch, program=FRAMECHECK, **options):
    return json.loads(run(program, "check", "--format=json", "--unwinder=reference", "--no-probes", "--layout=all", CORPUS_GAPS, CORPUS / arch,
                          status=None, **options).stdout)


def evidence_text(report):
    lines = ["# Evidence in this folder's recordings. `make expectations` rewrites it."]
    for result in report["results"]:
        for subject, key in (("samples", "evidence"), ("registers", "register_evidence")):
            counts = " ".join(f"{kind}={count}" for kind, count in result[key].items())
            lines.append(f"{result['layout']} {subject}: {counts}")
    return "\n".join(lines) + "\n"


def problems(arch, report):
    found = [f"the reference has the finding {finding}" for finding in report["findings"] if finding["unexpected"]]
    if evidence_text(report) != (CORPUS / arch / "evidence.txt").read_text():
        found.append(f"the evidence is not as pinned:\n{evidence_text(report)}")
    return found + [f"not in cfi-gaps.ini: {gap}" for gap in report["cfi_gaps"] if not gap["entry"]]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (CORPUS / name / "evidence.txt").write_text(evidence_text(reference_report(name)))
