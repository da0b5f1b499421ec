# The targets, from the folders under arch/. An arch.mk sets NAME.triple, and may set:
#   NAME.debian        Debian's name for it, from which NAME.packages is derived
#   NAME.main          yes, to be used when ARCHES is not given
#   NAME.cc, NAME.cxx  its compilers, if not TRIPLE-gcc; NAME.libc is no if it has no libc
#   NAME.clang         clang's flags for it, if not --target=TRIPLE; empty if clang cannot be used
#   NAME.flags         for every guest; NAME.freestanding and NAME.flags.VARIANT for some
#   NAME.libs.VARIANT  libraries that some guests need
#   NAME.variants      the freestanding variants that it supports, if not all
#   NAME.linkers       those of bfd, gold and lld that link for it, if not all
#   NAME.page_size     if not 4096

# Some shells export HOST; only the command line may choose another host.
ifeq ($(origin HOST),environment)
HOST :=
endif

ALL_ARCHES := $(sort $(patsubst arch/%/arch.mk,%,$(wildcard arch/*/arch.mk)))
include $(ALL_ARCHES:%=arch/%/arch.mk)
MAIN_ARCHES := $(foreach a,$(ALL_ARCHES),$(if $($a.main),$a))

ARCHES ?= $(MAIN_ARCHES)
override ARCHES := $(if $(filter all,$(ARCHES)),$(ALL_ARCHES),$(ARCHES))
ifneq ($(filter-out $(ALL_ARCHES),$(ARCHES)),)
$(error unknown architecture $(filter-out $(ALL_ARCHES),$(ARCHES)); set ARCHES to some of $(ALL_ARCHES), or all)
endif

# What `make setup` found: NO_COMPILER, NO_PLUGIN and HAS_SFRAME, each a list of targets.
ifeq ($(filter setup,$(MAKECMDGOALS)),)
$(eval $(file <$(BUILD)/setup-findings))
endif
LEFT_OUT := $(filter $(NO_COMPILER),$(ARCHES))
override ARCHES := $(filter-out $(LEFT_OUT),$(ARCHES))
ifeq ($(ARCHES),)
$(error this system has no compiler for $(LEFT_OUT); install one and run 'make setup' again, or check the committed corpus)
endif

NATIVE_ARCH := $(patsubst i%86,i386,$(patsubst armv%,arm,$(shell uname -m)))

# The newest clang, since loongarch64 needs 19. The other LLVM tools are taken from beside it.
CLANG ?= $(notdir $(lastword clang $(sort $(wildcard /usr/bin/clang-[0-9][0-9]))))
LLVM_BIN = $(patsubst %/,%,$(dir $(realpath $(firstword $(wildcard /usr/bin/$(CLANG) $(CLANG))))))
LLVM_PACKAGES := clang-19/clang lld-19/lld llvm-19/llvm

define arch_defaults
$1.cc ?= $($1.triple)-gcc
$1.qemu ?= qemu-$1
$1.packages ?= $(if $(filter $(NATIVE_ARCH),$1),gcc libc6-dev,gcc-$(subst _,-,$($1.triple))? libc6-dev-$($1.debian)-cross?)
endef
$(foreach a,$(ALL_ARCHES),$(eval $(call arch_defaults,$a)))

# $(call package_names,ARCH), for a message: without the marks that ci/packages.sh reads.
package_names = $(foreach p,$(subst ?,,$($1.packages)),$(firstword $(subst /, ,$p)))
