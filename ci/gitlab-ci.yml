# Written by `make pipelines` from arch/ and ci/pipelines.py. docs/install.md says how to use it.
default:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends make git ca-certificates

check:
  script:
    - make setup check

conformance:
  parallel:
    matrix:
      - ARCHES: ["aarch64", "arm", "i386", "loongarch64", "m68k", "mips", "mips64el", "ppc", "ppc64", "ppc64le", "riscv32", "riscv64", "s390x", "sparc64", "x86_64"]
        ELFUTILS_VERSION: ["0.194", "0.196"]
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
      - DISTRO: ["trixie", "testing"]
  script:
    - make check-distro
