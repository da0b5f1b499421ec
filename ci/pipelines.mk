# The pipelines for GitHub and GitLab, and what their jobs call.

PACKAGES += python3-yaml

# The releases that have pins.
PIPELINE_VERSIONS := $(sort $(basename $(basename $(patsubst corpus/expectations/elfutils@%,%,\
	$(wildcard corpus/expectations/elfutils@[0-9]*.pins)))))
PIPELINES_TO ?= .
ACTIONLINT := $(or $(shell command -v actionlint),$(BUILD)/deps/actionlint/bin/actionlint)

.PHONY: pipelines check-pipelines ci-conformance elfutils-release
pipelines: ## Write the GitHub and GitLab pipelines again, after adding a target or a release
	@$(PYTHON) ci/pipelines.py '$(PIPELINES_TO)' '$(ALL_ARCHES)' '$(PIPELINE_VERSIONS)'

# Debian 12 has no actionlint.
$(BUILD)/deps/actionlint/bin/actionlint:
	$(call need,micromamba,install it or put actionlint on PATH)
	@micromamba create -q -y -r $(abspath $(BUILD))/deps/mamba -p $(abspath $(BUILD))/deps/actionlint \
		--override-channels -c conda-forge actionlint

check-pipelines: $(ACTIONLINT) ## Check the GitHub workflow with actionlint
	@$(ACTIONLINT) .github/workflows/framecheck.yml

elfutils-release:
	@BUILD=$(BUILD) ci/elfutils-release.sh '$(ELFUTILS_VERSION)'

# The release that was asked for, and the user's own builds; or else every unwinder at hand.
ci_builds = $(ELFUTILS_VERSION) $(if $(ELFUTILS_SRC),src) $(if $(ELFUTILS_PREFIX),prefix)
ci_unwinders = $(if $(ELFUTILS_VERSION),--unwinder reference $(ci_builds:%=--libdw %),--installed $(UNWINDERS))

ci-conformance: all libdw $(RECORDINGS) $(if $(ELFUTILS_VERSION),elfutils-release) ## As conformance, for every libdw at hand or for ELFUTILS_VERSION
	@rm -rf $(REPORTS)
	@$(GATE) $(ci_unwinders) --reports $(REPORTS) $(CHECK_FLAGS) $(RECORDINGS)
