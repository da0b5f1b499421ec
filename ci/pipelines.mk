# The pipelines for GitHub and GitLab, and what their jobs call.

PACKAGES += python3-yaml

# The releases that have pins.
PIPELINE_VERSIONS := $(sort $(basename $(basename $(patsubst corpus/expectations/elfutils@%,%,\
	$(wildcard corpus/expectations/elfutils@[0-9]*.pins)))))
PIPELINES_TO ?= .
REPORTS := $(BUILD)/reports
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

CI_UNWINDERS = $(if $(ELFUTILS_VERSION),--unwinder reference \
	$(patsubst %,--unwinder %@$(ELFUTILS_VERSION),$(LIBDW_UNWINDERS)),$(UNWINDERS))

# One run, as a single shard, gives every format. Findings must not stop the reports from being written.
ci-conformance: all libdw $(RECORDINGS) $(if $(ELFUTILS_VERSION),elfutils-release) ## As conformance, for ELFUTILS_VERSION if set, with every report in build/reports
	@rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	@$(FRAMECHECK) check $(EXPECT) --allow-unlisted $(CI_UNWINDERS) $(CHECK_FLAGS) --shard 1/1 --format json \
		$(CORPUS_FOLDERS) $(RECORDINGS) >$(REPORTS)/conformance.json || [ $$? = 1 ]
	@for format in tap:tap junit:xml html:html; do \
		$(FRAMECHECK) merge --format $${format%:*} $(REPORTS)/conformance.json >$(REPORTS)/conformance.$${format#*:} || \
			[ $$? = 1 ] || exit; done
	@$(FRAMECHECK) merge $(REPORTS)/conformance.json
