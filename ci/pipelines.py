"""pipelines.py FOLDER ARCHES VERSIONS: writes the GitHub Actions workflow and the GitLab pipeline."""

import sys
from pathlib import Path

HEADER = "# Written by `make pipelines` from arch/ and ci/pipelines.py. docs/install.md says how to use it.\n"

GITHUB = """\
name: framecheck

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: {bootstrap}
      - uses: actions/checkout@v5
      - run: make setup check

  conformance:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        arch: [{arches}]
        elfutils: [{versions}]
    env:
      ARCHES: ${{{{ matrix.arch }}}}
      ELFUTILS_VERSION: ${{{{ matrix.elfutils }}}}
    steps:
      - run: {bootstrap}
      - uses: actions/checkout@v5
      - run: make setup ci-conformance
      - uses: actions/upload-artifact@v6
        if: ${{{{ !cancelled() }}}}
        with:
          name: reports-${{{{ matrix.arch }}}}-${{{{ matrix.elfutils }}}}
          path: build/reports

  distro:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --privileged
    strategy:
      fail-fast: false
      matrix:
        distro: [{distros}]
    env:
      DISTRO: ${{{{ matrix.distro }}}}
    steps:
      - run: {bootstrap}
      - uses: actions/checkout@v5
      - run: make check-distro
"""

GITLAB = """\
default:
  image: debian:12
  before_script:
    - {bootstrap}

check:
  script:
    - make setup check

conformance:
  parallel:
    matrix:
      - ARCHES: [{arches}]
        ELFUTILS_VERSION: [{versions}]
  script:
    - make setup ci-conformance
  artifacts:
    when: always
    paths:
      - build/reports
    reports:
      junit: build/reports/conformance.xml

# It mounts /proc in a root of its own, for which the runner must be privileged.
distro:
  parallel:
    matrix:
      - DISTRO: [{distros}]
  script:
    - make check-distro
"""

# The images have no make to call yet.
BOOTSTRAP = "apt-get update && apt-get install -y --no-install-recommends make git ca-certificates"


def main(folder: str, arches: str, versions: str) -> None:
    def items(words: str) -> str:
        return ", ".join(f'"{word}"' for word in words.split())

    for name, template in ((".github/workflows/framecheck.yml", GITHUB), ("ci/gitlab-ci.yml", GITLAB)):
        text = template.format(arches=items(arches), versions=items(versions), distros=items("trixie testing"), bootstrap=BOOTSTRAP)
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(HEADER + text)


if __name__ == "__main__":
    main(*sys.argv[1:])
