# Small live programs that show the catalogues' defects without framecheck.

.PHONY: confirm
# One program needs libunwind for i386, which is no main target.
confirm: subjects ## Show each catalogued defect in a live program; SUBJECTS narrows it, and NEWEST=1 adds Debian testing's releases
	@$(MAKE) -s ARCHES=i386 $(foreach s,own $(if $(NEWEST),testing),$(BUILD)/deps/$s/i386/packages)
	@PYTHONDONTWRITEBYTECODE=1 FRAMECHECK_BUILD=$(abspath $(BUILD)) SUBJECTS='$(SUBJECTS)' NEWEST=$(NEWEST) CLANG='$(CLANG)' \
		$(PYTHON) -m pytest -q -p no:cacheprovider harness/confirm
