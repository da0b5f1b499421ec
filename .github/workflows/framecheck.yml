# Written by `make pipelines` from arch/ and ci/pipelines.py. docs/install.md says how to use it.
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
      - run: apt-get update && apt-get install -y --no-install-recommends make git ca-certificates
      - uses: actions/checkout@v5
      - run: make setup check

  conformance:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        arch: ["aarch64", "arm", "i386", "loongarch64", "m68k", "mips", "mips64el", "ppc", "ppc64", "ppc64le", "riscv32", "riscv64", "s390x", "sparc64", "x86_64"]
        elfutils: ["0.194", "0.196"]
    env:
      ARCHES: ${{ matrix.arch }}
      ELFUTILS_VERSION: ${{ matrix.elfutils }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends make git ca-certificates
      - uses: actions/checkout@v5
      - run: make setup ci-conformance
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.arch }}-${{ matrix.elfutils }}
          path: build/reports

  distro:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --privileged
    strategy:
      fail-fast: false
      matrix:
        distro: ["trixie", "testing"]
    env:
      DISTRO: ${{ matrix.distro }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends make git ca-certificates
      - uses: actions/checkout@v5
      - run: make check-distro
