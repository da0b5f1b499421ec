"""Guards the evidence checker, whose bugs would excuse everyone. As a program, it rewrites the pins."""

import json
import sys

from support import CORPUS, FRAMECHECK, ROOT, run

sys.path.append(str(ROOT / "generators/matrix"))
from gate import explains, read_entries


def reference_report(arch, program=FRAMECHECK, **options):
    return json.loads(run(program, "check", "--format=json", "--unwinder=reference", "--layout=all", CORPUS / arch,
                          status=None, **options).stdout)


def evidence_text(report):
    lines = ["# Evidence in this folder's recordings. `make expectations` rewrites it."]
    for result in report["results"]:
        for subject, key in (("samples", "evidence"), ("registers", "register_evidence")):
            counts = " ".join(f"{kind}={count}" for kind, count in result[key].items())
            lines.append(f"{result['layout']} {subject}: {counts}")
    return "\n".join(lines) + "\n"


def listed_gaps(*names):
    return [entry for name in names for entry in read_entries(CORPUS / name)]


def problems(arch, report):
    found = [f"the reference has the finding {finding}" for finding in report["findings"] if finding["unexpected"]]
    if evidence_text(report) != (CORPUS / arch / "evidence.txt").read_text():
        found.append(f"the evidence is not as pinned:\n{evidence_text(report)}")
    entries = listed_gaps("cfi-gaps.ini")
    return found + [f"not in cfi-gaps.ini: {gap}" for gap in report["cfi_gaps"] if not any(explains(e, gap) for e in entries)]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (CORPUS / name / "evidence.txt").write_text(evidence_text(reference_report(name)))
