# The build is not recursive: each folder's *.mk is included here. `make help-all` lists the
# targets, which are the rules with a `##` comment. Only $(BUILD) is written to.

VERSION := 0.3.0
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# One job for each processor, unless -j is given.
ifeq ($(MAKELEVEL),0)
ifeq ($(findstring -j,$(shell echo "$$MAKEFLAGS") $(MAKEFLAGS)),)
JOBS ?= $(shell nproc)
MAKEFLAGS += -j$(JOBS)
endif
endif

# $(call say,VERB,FILE) starts a recipe line; V=1 shows the command itself.
say = $(if $(filter 1,$(V)),,@printf '  %-7s %s\n' $1 $2;) mkdir -p $(@D) &&

# $(call need,PROGRAM,REMEDY) stops with one line if PROGRAM is not installed.
need = $(if $(shell command -v $1)$(wildcard $(BUILD)/bin/$1),,$(error $1 is not installed; $2))

include arch/arches.mk

# Goals that change the machine or the build folder must finish before the others start.
SEQUENTIAL := $(and $(filter setup clean,$(MAKECMDGOALS)),$(word 2,$(MAKECMDGOALS)))
ifdef SEQUENTIAL
.PHONY: $(MAKECMDGOALS) in-order
$(MAKECMDGOALS): in-order
	@:
in-order:
	@set -e; for goal in $(MAKECMDGOALS); do $(MAKE) $$goal; done
else

include harness/harness.mk generators/generators.mk
include $(filter-out harness/harness.mk generators/generators.mk,\
	$(sort $(wildcard ci/*.mk corpus/*.mk generators/*.mk generators/*/*.mk harness/*.mk harness/*/*.mk harness/suites/*/*.mk)))

.PHONY: all clean help help-all
all: $(PROGRAMS) ## Build build/framecheck, its plugin and its adapters

clean: ## Remove what was built, but keep what `make setup` provided
	find $(BUILD) -mindepth 1 -maxdepth 1 ! -name deps ! -name elfutils ! -name qemu ! -name bin ! -name setup-findings -exec rm -rf {} + 2>/dev/null || true

USER_TARGETS := setup all conformance edit-test lock-in port subject-scores field-scores check install clean help-all
list_targets = @sed -n 's/^\($1\):.*\#\# /\1\t/p' $(MAKEFILE_LIST) | sort -u | expand -t 24

help-all: ## List every target
	$(call list_targets,[a-z-]*)

help: ## List the targets that users need
	$(call list_targets,$(subst $() ,\|,$(USER_TARGETS)))
	@echo 'Variables: ARCHES="aarch64 s390x" or all, ELFUTILS_SRC, ELFUTILS_PREFIX, CC, CFLAGS, V=1'
endif
